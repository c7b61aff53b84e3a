"""Keeps the newest sound version of an export loaded, and swaps it without dropping a request."""

import contextlib
import dataclasses
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from data_pipelines.base import console
from data_pipelines.base.errors import CadanError
from export.predicting.local import LocalModel
from export.serving import memory, stamps
from export.serving.version import Version
from export.store import versions

POLL_SECONDS = 1.0
ENDED_VERSIONS_LISTED = 16


@dataclasses.dataclass(frozen=True)
class Failure:
    stamp: stamps.Stamp
    message: str


class Status(NamedTuple):
    state: str  # One of TF Serving's: LOADING, AVAILABLE, UNLOADING or END.
    error: str = ""


class LiveModel:
    """The highest version under `base` that loads. `failures` has the higher ones that do not.

    One thread calls `start` and then `watch`. Any thread may read, and take a `lease`.
    """

    def __init__(self, base: Path) -> None:
        self.failures: dict[int, Failure] = {}
        self.number: int | None = None
        self.settled = threading.Event()  # Clear while a version loads beside the live one.
        self.settled.set()
        self._base = base
        self._live: Version | None = None
        self._loading = max(versions.versions(base), default=None)
        self._former: dict[int, Status] = {}
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def lease(self) -> Iterator[Version]:
        """The live version, which stays loaded until the block ends."""
        with self._lock:
            assert self._live is not None
            version = self._live.__enter__()
        try:
            yield version
        finally:
            version.__exit__()

    def statuses(self) -> dict[int, Status]:
        """Every version that there is something to say of, with the live one first."""
        with self._lock:
            known = self._former | {n: Status("END", f.message) for n, f in self.failures.items()}
            if self._loading is not None:
                known[self._loading] = Status("LOADING")
            if self.number is not None:
                known[self.number] = Status("AVAILABLE")
            return {n: known[n] for n in sorted(known, key=lambda n: (n != self.number, -n))}

    def start(self) -> None:
        """Loads a first version, and warms only its `text` signature, so as to answer soon."""
        self.refresh()
        self._loading = None
        if self._live is None:
            raise CadanError(
                f"{self._base}: no version here can be loaded. Run `cadan export` again."
            )

    def finish_warming(self) -> None:
        """Gives the first version the check that later ones pass before they go live."""
        with self.lease() as version:
            try:
                version.model.warm_up()
            except Exception as error:
                _say(f"warning: version {version.number} fails its warmup requests. {error}")
                self._note_failure(version.number, Failure(version.stamp, str(error)))

    def watch(self, stop: threading.Event) -> None:
        """Follows the base folder until `stop` is set. Nothing that it finds there ends it."""
        self.finish_warming()
        said = ""
        while not stop.wait(POLL_SECONDS):
            try:
                self.refresh()
                said = ""
            except Exception as error:
                if str(error) != said:
                    said = str(error)
                    _say(
                        f"warning: {self._base} cannot be read ({error}). "
                        f"Version {self.number} stays live until that is put right."
                    )

    def refresh(self) -> None:
        """Moves to the highest sound version, up or down. With none, the live one stays."""
        passed_over = set()
        for number, folder in reversed(versions.version_folders(self._base).items()):
            stamp = stamps.stamp_of(folder)
            failed_before = number in self.failures and self.failures[number].stamp == stamp
            is_live = self._live is not None and self._live.stamp == stamp
            if not failed_before and (is_live or self._go_live(number, folder, stamp)):
                break
            passed_over.add(number)
        with self._lock:
            self.failures = {n: f for n, f in self.failures.items() if n in passed_over}

    def _go_live(self, number: int, folder: Path, stamp: stamps.Stamp) -> bool:
        self._loading = number
        self.settled.clear()
        try:
            new = self._load(number, folder, stamp)
            with self._lock:
                old, self._live, self.number = self._live, new, number
                if old:
                    self._note_former(old.number, "UNLOADING")
        except Exception as error:  # Whatever is wrong with a new version, the old one serves.
            _say(f"warning: version {number} is not served. {error}")
            self._note_failure(number, Failure(stamp, str(error)))
            return False
        finally:
            self._loading = None
            self.settled.set()
        if old:
            _say(f"Version {number} is live.")
            old.retire()
            with self._lock:
                self._note_former(old.number, "END")
            del old
            memory.release(cycles=True)
        return True

    def _load(self, number: int, folder: Path, stamp: stamps.Stamp) -> Version:
        for pipe in stamps.pipes(stamp):
            raise CadanError(f"{pipe}: this is a pipe, not a file. Remove it.")
        model = LocalModel(folder, wait_for_encoder=False)
        try:
            if self._live is None:
                sentences = np.array([b"A dog runs across a field."], object)
                model.run("text", {"premise": sentences, "hypothesis": sentences})
            elif model.labels != self._live.model.labels:
                raise CadanError(
                    f"{folder}: its labels differ from the live version's, and clients would "
                    "misread its answers. Restart the server to serve it."
                )
            else:
                model.warm_up()
            return Version(number, stamp, model)
        except BaseException:
            model.close()
            raise

    def _note_failure(self, number: int, failure: Failure) -> None:
        with self._lock:
            self.failures = self.failures | {number: failure}

    def _note_former(self, number: int, state: str) -> None:
        self._former.pop(number, None)
        self._former[number] = Status(state)
        if len(self._former) > ENDED_VERSIONS_LISTED:
            del self._former[next(iter(self._former))]


def _say(message: str) -> None:
    with contextlib.suppress(OSError):  # A full or closed log is no reason to stop swapping.
        console.notice(message)
