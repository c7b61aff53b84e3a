"""An export, asked which pairs it is unsure of."""

import hashlib
from pathlib import Path

import numpy as np

from export.predicting.predictor import Predictor, open_model
from export.store import versions
from export.store.packed import WEIGHTS


class Student:
    """A `Judge`. It reads the text alone, as the teacher does."""

    def __init__(self, base: Path):
        folder = versions.locate(base)
        self._predictor = Predictor(open_model(folder), batch_size=256)
        self.name, self.labels = str(base), self._predictor.labels
        weights = (
            folder / WEIGHTS
            if (folder / WEIGHTS).exists()
            else folder / "variables/variables.index"
        )
        self.fingerprint = hashlib.sha256(weights.read_bytes()).hexdigest()

    def probabilities(self, premises: list[str], hypotheses: list[str]) -> np.ndarray:
        answers = self._predictor.predict(premises, hypotheses)
        return np.array([[a["probabilities"][label] for label in self.labels] for a in answers])
