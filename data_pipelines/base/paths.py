"""A path as a user typed it, made plain once, where it enters."""

import os
import sys
from pathlib import Path
from typing import TypeAlias

from data_pipelines.base.errors import CadanError

Place: TypeAlias = str | os.PathLike[str]


def expanded(path: Place) -> str:
    """With `~` spelled out, which a shell leaves alone in `--flag=~/x`. A URL is unchanged."""
    return os.path.expanduser(os.fspath(path))  # noqa: PTH111  Path would merge a URL's slashes.


def expanded_if_given(path: Place | None) -> str | None:
    return expanded(path) if path else None


def check_output(path: Path, source: Place | None, flag: str) -> None:
    """Refuses, before any work, to write over a folder or the input. "-" is standard input."""
    if path.is_dir():
        raise CadanError(f"{flag} {path}: this is a folder. Give the name of a file to write.")
    if not (source and path.exists()):
        return
    given = Path(expanded(source))  # A sheet, or an archive's member, is inside a parent of it.
    files = [place.stat() for place in (given, *given.parents) if place.is_file()]
    if source == "-":
        files = [os.fstat(sys.stdin.fileno())]
    if any(os.path.samestat(path.stat(), file) for file in files):
        raise CadanError(f"{flag} {path} would replace the input. Give it another name.")
