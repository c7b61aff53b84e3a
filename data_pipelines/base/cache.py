"""Where downloads and image features are kept between commands."""

import os
from pathlib import Path


def cache_folder(name: str) -> Path:
    """The named folder under `CADAN_CACHE`, or else under the user's cache folder."""
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = Path(os.environ.get("CADAN_CACHE") or user_cache / "cadan") / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder
