"""An export as its callers see it, whether it runs in this process or behind a URL."""

from collections.abc import Collection, Sequence
from typing import Protocol

import numpy as np

from data_pipelines.base.errors import CadanError

# A signature's inputs or outputs by name, batch first. Strings are bytes in an object array.
Columns = dict[str, np.ndarray]


class BadInput(CadanError):
    """The model is well, and refuses what it was given. Other input may still be answered."""


class Model(Protocol):
    @property
    def labels(self) -> Sequence[str]:
        """The labels, in the order of the `probabilities` output."""

    @property
    def signatures(self) -> Collection[str]:
        """The names of the signatures."""

    @property
    def lengths(self) -> Sequence[int]:
        """How many tokens of a premise, and of a hypothesis, it reads."""

    def run(self, signature: str, inputs: Columns) -> Columns:
        """Runs one signature, or raises BadInput."""

    def close(self) -> None:
        """Frees the weights or the connections."""


def uses_images(model: Model) -> bool:
    """Whether the model was trained with photos or their features. If not, it ignores them."""
    return "features" in model.signatures
