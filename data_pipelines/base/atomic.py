"""Files and folders that appear by rename, only once they are whole."""

import contextlib
import errno
import os
import re
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path

import filelock

from data_pipelines.base.errors import CadanError


@contextlib.contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yields a scratch path with the same suffix, which replaces `path` if the block succeeds.

    A link to the file stays a link, and the file keeps its permissions.
    """
    target = path.resolve()
    if target.is_dir():
        raise CadanError(f"{path}: this is a folder. Give the name of a file to write.")
    if path.exists() and not path.is_file():  # A pipe or a device, which must stay one.
        yield path
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".partial.{os.getpid()}.{path.name}")
    try:
        if target.exists():
            scratch.touch(0o600)  # Until it is whole, it is no more open than the file may be.
        with _naming(path):
            yield scratch
            _flush(scratch)
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


@contextlib.contextmanager
def whole_folder(path: Path, ours: Collection[Path] | None = None) -> Iterator[Path]:
    """Yields an empty scratch folder, which replaces `path` if the block succeeds.

    Of the files that `path` held, only `ours` go, or by default those that the block wrote anew.
    The caller holds the `sole_writer` lock, so leftovers of a killed writer are safe to clear.
    """
    listed = None if ours is None else {file.relative_to(path) for file in ours}
    path = path.resolve()
    scratch = path.with_name(f".{path.name}.partial")
    earlier = _earlier(path)
    for leftover in (scratch, earlier):
        shutil.rmtree(leftover, ignore_errors=True)
    scratch.mkdir(parents=True)
    try:
        with _naming(path):
            yield scratch
        written = {file.relative_to(scratch) for file in scratch.rglob("*") if file.is_file()}
        for name in written:
            _flush(scratch / name)
        if path.exists():
            _carry_over(path, scratch, written if listed is None else listed)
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
        if _earlier(resolved).exists() and not resolved.exists():
            _earlier(resolved).rename(resolved)  # `whole_folder` was killed between its renames.
        yield
    finally:
        lock.release()


def _earlier(folder: Path) -> Path:
    return folder.with_name(f".{folder.name}.earlier")


def _carry_over(old: Path, new: Path, ours: Collection[Path]) -> None:
    """Links the user's own files into `new`, so that they exist whenever a kill may come."""
    emptied = {parent for name in ours for parent in name.parents}
    for entry in old.rglob("*"):
        name = entry.relative_to(old)
        folder = entry.is_dir() and not entry.is_symlink()
        if name in (emptied if folder else ours) or (folder and (new / name).is_dir()):
            continue
        if os.path.lexists(new / name):
            raise CadanError(
                f"{entry}: CADAN did not write this, and needs its name. "
                "Move it, or choose another --out."
            )
        (new / name).parent.mkdir(parents=True, exist_ok=True)
        if folder:
            (new / name).mkdir(entry.stat().st_mode | 0o700)
            continue
        try:
            os.link(entry, new / name, follow_symlinks=False)
        except OSError:  # Not every file system has hard links.
            shutil.copy2(entry, new / name, follow_symlinks=False)
    shutil.copymode(old, new)


@contextlib.contextmanager
def _naming(path: Path) -> Iterator[None]:
    """A write that finds no room does not say which file it was for."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EFBIG, errno.EDQUOT) and not error.filename:
            error.filename = str(path)
        raise


def _flush(file: Path) -> None:
    with file.open("rb") as opened:
        os.fsync(opened.fileno())
