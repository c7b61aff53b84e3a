"""From what a user names to what answers. TensorFlow is imported only for a local model."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from cadan_tf.presets import BASE, NAME
from data_pipelines.base.paths import Place, expanded
from export.predicting import predictor
from export.predicting.model import Model
from export.store import versions

if TYPE_CHECKING:
    from cadan_tf.runs.bundle import Bundle


def find_base(source: Place | None) -> str:
    """A URL or a folder. A user's own model called `cadan_en` goes before the shipped one."""
    if source is None:
        return str(BASE)
    path = Path(expanded(source))
    own = is_run(path) or versions.versions(path) or (path / versions.GRAPH_FILE).exists()
    return str(BASE) if os.fspath(source) == NAME and not own else expanded(source)


def open_model(source: Place | None, timeout: float = predictor.TIMEOUT) -> Model:
    """The shipped model, a run, an export or a server."""
    if not is_run(base := find_base(source)):
        return predictor.open_model(base, timeout)
    from cadan_tf.runs.answerer import UnsavedModel

    return UnsavedModel(open_bundle(base))


def open_bundle(source: Place) -> "Bundle":
    """A run, or the shipped model."""
    from cadan_tf.presets.preset import Preset
    from cadan_tf.runs.run import Run

    shipped = os.fspath(source) == NAME and not is_run(source)
    return Preset(NAME, versions.locate(BASE)) if shipped else Run(expanded(source))


def is_run(source: Place) -> bool:
    return Path(expanded(source), "run.json").is_file()
