"""Files and folders that appear by rename, only once they are whole."""

import contextlib
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

import filelock

from data_pipelines.base.errors import CadanError


@contextlib.contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yields a scratch path with the same suffix, which replaces `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".partial.{os.getpid()}.{path.name}")
    try:
        yield scratch
        _flush(scratch)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextlib.contextmanager
def whole_folder(path: Path) -> Iterator[Path]:
    """Yields an empty scratch folder, which replaces `path` if the block succeeds.

    The caller holds the `sole_writer` lock, so leftovers of a killed writer are safe to clear.
    """
    path = path.resolve()
    scratch = path.with_name(f".{path.name}.partial")
    earlier = path.with_name(f".{path.name}.earlier")
    if earlier.exists() and not path.exists():  # Killed between the two renames below.
        earlier.rename(path)
    for leftover in (scratch, earlier):
        shutil.rmtree(leftover, ignore_errors=True)
    scratch.mkdir(parents=True)
    try:
        yield scratch
        for file in scratch.rglob("*"):
            if file.is_file():
                _flush(file)
        if path.exists():
            path.rename(earlier)
        scratch.rename(path)
        shutil.rmtree(earlier, ignore_errors=True)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


@contextlib.contextmanager
def sole_writer(path: Path) -> Iterator[None]:
    """Refuses a second writer to `path`. The system frees the lock when its process dies."""
    if re.match(r"\w\w+:/", str(path)):
        raise CadanError(f"{path}: --out must be a local folder. Copy it there afterwards.")
    resolved = path.resolve()
    resolved.parent.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(resolved.with_name(f".{resolved.name}.lock"))
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise CadanError(
            f"{path}: another process is writing here. Wait for it, or choose another --out."
        ) from None
    try:
        yield
    finally:
        lock.release()


def _flush(file: Path) -> None:
    with file.open("rb") as opened:
        os.fsync(opened.fileno())
