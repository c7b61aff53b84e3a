"""CADAN: natural language inference from a premise, a hypothesis and an optional photo.

    import cadan_tf
    cadan_tf.load("build/demo/model").predict("A dog runs.", "An animal moves.")

Importing this package is instant: each name below is imported when it is first used.
"""

import importlib
from typing import TYPE_CHECKING, Any

from cadan_tf import shadowing

if TYPE_CHECKING:
    from cadan_tf import layers, models
    from data_pipelines.base.errors import CadanError
    from export.predicting.predictor import Predictor, load

__all__ = ["CadanError", "Predictor", "layers", "load", "models"]

_HOMES = {
    "CadanError": "data_pipelines.base.errors",
    "Predictor": "export.predicting.predictor",
    "load": "export.predicting.predictor",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name not in _HOMES:
        return importlib.import_module(f"{__name__}.{name}")
    if problem := shadowing.find():
        raise ImportError(problem)
    return getattr(importlib.import_module(_HOMES[name]), name)
