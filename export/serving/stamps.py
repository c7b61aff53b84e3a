"""Tells whether a version's folder has changed, whatever is in it."""

import os
import stat
from pathlib import Path
from typing import NamedTuple


class Entry(NamedTuple):
    path: Path
    mode: int = 0  # 0 for what cannot be looked at, such as a link to nothing.
    size: int = 0
    modified: int = 0


# It changes while a folder is copied in, when it is replaced, and when a file becomes readable.
Stamp = frozenset[Entry]


def stamp_of(folder: Path) -> Stamp:
    inside = (Path(at, name) for at, folders, files in os.walk(folder) for name in folders + files)
    return frozenset(map(_entry, (folder, *inside)))


def pipes(stamp: Stamp) -> list[Path]:
    """Opening one of these would wait for ever."""
    return sorted(entry.path for entry in stamp if stat.S_ISFIFO(entry.mode))


def _entry(path: Path) -> Entry:
    try:
        found = path.stat()
    except OSError:
        return Entry(path)
    return Entry(path, found.st_mode, found.st_size, found.st_mtime_ns)
