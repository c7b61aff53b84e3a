"""Keeps the newest sound version of an export loaded, and swaps it without dropping a request."""

import collections
import contextlib
import ctypes
import dataclasses
import gc
import threading
from collections.abc import Iterator
from pathlib import Path

from data_pipelines.base import console
from data_pipelines.base.errors import CadanError
from export.predicting.local import LocalModel
from export.store import versions

POLL_SECONDS = 1.0

# Every file's name, size and time. It changes while a folder is copied in, and when it is replaced.
Stamp = frozenset[tuple[Path, int, int]]


@dataclasses.dataclass(frozen=True, eq=False)
class Version:
    number: int
    stamp: Stamp
    model: LocalModel


@dataclasses.dataclass(frozen=True)
class Failure:
    stamp: Stamp
    message: str


class LiveModel:
    """The highest version under `base` that loads. `failures` has the higher ones that do not."""

    def __init__(self, base: Path) -> None:
        self.failures: dict[int, Failure] = {}
        self._base = base
        self._live: Version | None = None
        self._users: collections.Counter[Version] = collections.Counter()
        self._released = threading.Condition()
        self.refresh()
        if self._live is None:
            raise CadanError(f"{base}: no version here can be loaded. Run `cadan export` again.")

    @property
    def number(self) -> int:
        with self.lease() as version:
            return version.number

    @contextlib.contextmanager
    def lease(self) -> Iterator[Version]:
        """The live version, which stays loaded until the block ends."""
        with self._released:
            version = self._live
            assert version is not None
            self._users[version] += 1
        try:
            yield version
        finally:
            with self._released:
                self._users[version] -= 1
                self._released.notify_all()

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        """Follows the base folder from a thread of its own until the block ends."""
        stop = threading.Event()

        def watch() -> None:
            while not stop.wait(POLL_SECONDS):
                with contextlib.suppress(OSError):  # A folder went while we looked. Look again.
                    self.refresh()

        thread = threading.Thread(target=watch, name="version watcher")
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def refresh(self) -> None:
        """Moves to the highest sound version, up or down. With none, the live one stays."""
        failures = {}
        for number, folder in reversed(versions.version_folders(self._base).items()):
            stamp = _stamp(folder)
            if self._live and self._live.stamp == stamp:
                break
            if number in self.failures and self.failures[number].stamp == stamp:
                failures[number] = self.failures[number]
                continue
            try:
                model = self._load(folder)
            except Exception as error:  # Whatever is wrong with a new version, the old one serves.
                console.notice(f"warning: version {number} is not served. {error}")
                failures[number] = Failure(stamp, str(error))
                continue
            self._swap(Version(number, stamp, model))
            break
        self.failures = failures

    def _load(self, folder: Path) -> LocalModel:
        model = LocalModel(folder)
        try:
            if self._live and model.labels != self._live.model.labels:
                raise CadanError(
                    f"{folder}: its labels differ from the live version's, and clients would "
                    "misread its answers. Restart the server to serve it."
                )
            model.warm_up()
        except BaseException:
            model.close()
            raise
        return model

    def _swap(self, new: Version) -> None:
        with self._released:
            old, self._live = self._live, new
            if old is None:
                return
            while self._users[old]:
                self._released.wait()
            del self._users[old]
        console.notice(f"Version {new.number} is live.")
        old.model.close()
        del old
        _release_memory()


def _stamp(folder: Path) -> Stamp:
    files = {path: path.stat() for path in (folder, *folder.rglob("*"))}
    return frozenset((path, stat.st_size, stat.st_mtime_ns) for path, stat in files.items())


def _release_memory() -> None:
    """A graph is full of cycles, and glibc keeps what is freed until it is told not to."""
    gc.collect()
    with contextlib.suppress(AttributeError, OSError, TypeError):
        ctypes.CDLL(None).malloc_trim(0)
