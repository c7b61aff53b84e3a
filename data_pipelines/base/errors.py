"""The error that a user can do something about."""


class CadanError(Exception):
    """A fault in input or settings. The message names the place, the cause and the remedy."""
