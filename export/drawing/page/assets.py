"""The HTML, CSS and JavaScript files that lie beside this one."""

from importlib import resources
from string import Template


def read(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")


def fill(name: str, /, **html: str) -> str:
    """A template with its `$names` replaced. The caller escapes them."""
    return Template(read(name)).substitute(html)
