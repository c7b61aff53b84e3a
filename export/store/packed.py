"""Weights small enough to ship: the word table in 8 bits, and what was learned in 16.

A version folder that has this file in place of `variables/` opens in CADAN, not in TF Serving.
"""

from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np

WEIGHTS = "weights.npz"
_STEP = ":step"


def write_weights(folder: Path, weights: Mapping[str, np.ndarray], tables: Collection[str]) -> None:
    """Each row of the named `tables` gets a step of its own. Whole numbers are kept exactly."""
    stored = {}
    for name, value in weights.items():
        if name in tables:
            step = (np.abs(value).max(axis=1, keepdims=True) / 127).astype(np.float16)
            stored[name] = np.round(value / np.where(step, step, 1)).clip(-127, 127).astype(np.int8)
            stored[name + _STEP] = step
        else:
            stored[name] = value.astype(np.int32 if (value == value.round()).all() else np.float16)
    np.savez_compressed(folder / WEIGHTS, allow_pickle=False, **stored)


def read_weights(folder: Path) -> dict[str, np.ndarray]:
    """In float32, by name."""
    with np.load(folder / WEIGHTS) as stored:
        weights = {name: stored[name].astype(np.float32) for name in stored}
    for name in [name for name in weights if name.endswith(_STEP)]:
        weights[name.removesuffix(_STEP)] *= weights.pop(name)
    return weights
