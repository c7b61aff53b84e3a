"""An export, asked which pairs it is unsure of."""

import hashlib
from pathlib import Path

import numpy as np

from export.predicting.predictor import load
from export.store import versions


class Student:
    """A `Judge`. It reads the text alone, as the teacher does."""

    def __init__(self, base: Path):
        folder = versions.locate(base)
        self._predictor = load(folder, batch_size=256)
        self.name, self.labels = str(base), self._predictor.labels
        checksums = (folder / "variables" / "variables.index").read_bytes()
        self.fingerprint = hashlib.sha256(checksums).hexdigest()

    def probabilities(self, premises: list[str], hypotheses: list[str]) -> np.ndarray:
        answers = self._predictor.predict(premises, hypotheses)
        return np.array([[a["probabilities"][label] for label in self.labels] for a in answers])
