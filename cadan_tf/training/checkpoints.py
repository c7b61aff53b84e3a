"""Checkpoints that hold all that a run needs to go on as if it had never stopped."""

import dataclasses
import json
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np

from cadan_tf.runs.weights import by_name
from data_pipelines.base import atomic, console

KEPT = 2


@dataclasses.dataclass
class Progress:
    """Where training stands. The batches are a function of the seed and this position."""

    step: int = 0
    epoch: int = 0
    step_in_epoch: int = 0
    pairs: int = 0
    best_score: float = -1.0
    best_epoch: int = 0
    xla: bool = True
    history: list[dict[str, Any]] = dataclasses.field(default_factory=list)


class Checkpoints:
    """An .npz file a checkpoint, whose checksums show any damage."""

    def __init__(self, folder: Path, variables: Sequence[keras.Variable]):
        self._folder = folder
        self._variables = variables
        self._named = by_name(variables)

    def save(self, progress: Progress) -> None:
        values = {name: variable.numpy() for name, variable in self._named.items()}
        path = self._folder / f"step-{progress.step:09d}.npz"
        with atomic.whole_file(path) as scratch:
            np.savez(scratch, **values, progress=json.dumps(dataclasses.asdict(progress)))
        # One after this step is left from before a fall back, and is damaged.
        kept = [file for file in self._files() if file <= path][-KEPT:]
        for file in (*self._files(), *self._folder.glob(".partial.*")):
            if file not in kept:
                file.unlink()

    def restore(self) -> Progress:
        """Loads the newest whole checkpoint. Without one, training starts at the beginning."""
        for file in reversed(self._files()):
            try:
                with np.load(file) as stored:
                    # Format 1 has them in the order of the variables, without names.
                    numbered = {f"arr_{n}": variable for n, variable in enumerate(self._variables)}
                    variables = numbered if "arr_0" in stored else self._named
                    values = [(variable, stored[name]) for name, variable in variables.items()]
                    progress = Progress(**json.loads(stored["progress"].item()))
            except (zipfile.BadZipFile, ValueError, KeyError, EOFError, OSError):
                console.notice(f"warning: {file} is damaged. Falling back to what came before it.")
                continue
            for variable, value in values:
                variable.assign(value)
            return progress
        return Progress()

    def _files(self) -> list[Path]:
        return sorted(self._folder.glob("step-*.npz"))
