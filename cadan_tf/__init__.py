"""CADAN: natural language inference from a premise, a hypothesis and an optional photo.

    import cadan_tf
    cadan_tf.load().predict("The invoice has not been paid.", "The invoice was paid.")

Importing this package is instant: each name below is imported when it is first used.
"""

import importlib
from typing import TYPE_CHECKING, Any

from cadan_tf.startup import shadowing

if TYPE_CHECKING:
    from cadan_tf import layers, models
    from cadan_tf.api import evaluate, export, finetune, load, prepare, train
    from data_pipelines.base.errors import CadanError
    from export.predicting.predictor import Predictor

__all__ = [
    "CadanError",
    "Predictor",
    "evaluate",
    "export",
    "finetune",
    "layers",
    "load",
    "models",
    "prepare",
    "train",
]

_HOMES = {"CadanError": "data_pipelines.base.errors", "Predictor": "export.predicting.predictor"}


def __dir__() -> list[str]:
    return list(__all__)


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name in ("layers", "models"):
        return importlib.import_module(f"{__name__}.{name}")
    if problem := shadowing.find():
        raise ImportError(problem)
    return getattr(importlib.import_module(_HOMES.get(name, "cadan_tf.api")), name)
