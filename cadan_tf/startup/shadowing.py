"""Notices when a user's own module hides one of the packages that CADAN installs."""

import importlib.util
from pathlib import Path

_SIBLINGS = {"export": "predicting", "data_pipelines": "batching"}


def find() -> str | None:
    """What is wrong and how to mend it, or None if our packages are the ones that import."""
    for package, landmark in _SIBLINGS.items():
        spec = importlib.util.find_spec(package)
        if spec and spec.origin and not Path(spec.origin).with_name(landmark).exists():
            return (
                f"{spec.origin} hides CADAN's own `{package}` package. "
                "Rename it, or run Python from another folder."
            )
    return None
