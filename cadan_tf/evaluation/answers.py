"""A model's answers to labelled pairs, whatever gave them."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Self

import numpy as np


@dataclasses.dataclass(frozen=True)
class Answers:
    """Columns with an entry for each pair, in the order of its file."""

    label: np.ndarray
    logits: np.ndarray
    premise: np.ndarray  # Tokenized bytes.
    hypothesis: np.ndarray
    has_image: np.ndarray
    row: np.ndarray

    @functools.cached_property
    def probabilities(self) -> np.ndarray:
        logits = self.logits.astype(np.float64)
        return np.exp(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))

    @functools.cached_property
    def predicted(self) -> np.ndarray:
        return self.logits.argmax(axis=1)

    @property
    def correct(self) -> np.ndarray:
        return self.predicted == self.label

    def at_temperature(self, temperature: float) -> Self:
        return dataclasses.replace(self, logits=self.logits / temperature)

    def merged(self, names: Sequence[str], labels: Sequence[str]) -> Self:
        """With a column for each of `labels`, which sums the columns that `names` gives it."""
        shares = self.probabilities @ np.equal.outer(names, labels)
        return dataclasses.replace(self, logits=np.log(np.maximum(shares, 1e-30)))
