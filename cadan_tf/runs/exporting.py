"""Hands a trained model to the exporter, and checks what comes back."""

import contextlib
import importlib.metadata
from collections.abc import Callable
from pathlib import Path

import numpy as np
import tensorflow as tf

from cadan_tf.layers import unpadded
from cadan_tf.runs.answerer import Answerer
from cadan_tf.runs.bundle import Bundle
from data_pipelines.base import console, hub
from data_pipelines.base.errors import CadanError
from export.predicting.local import LocalModel
from export.saving import writer
from export.saving.signatures import Servable

TOLERANCE = 1e-4


def export_run(
    run: Bundle,
    base: Path,
    *,
    xla: bool = False,
    with_encoder: bool = True,
    gate: Callable[[Path, Path | None], None] | None = None,
) -> Path:
    """Adds the best model as the next version under `base`, and gives its folder.

    `gate` gets the new version's folder and the live one's, and may refuse the new by raising.
    """
    try:
        servable = run.servable(xla, with_encoder)
    except hub.HubUnreachable as error:
        raise hub.HubUnreachable(f"{error} Or export with --without_encoder.") from None

    def check(new: Path, live: Path | None) -> None:
        _check_against_run(new, run, servable)
        if gate:
            gate(new, live)

    if set("[*?") & set(str(base.resolve())):
        console.notice(f"warning: {base}: TF Serving cannot load from a path with [, * or ?.")
    card = run.card() | {"made_by": f"cadan {importlib.metadata.version('cadan')}"}
    with unpadded.allow(not xla):
        return writer.publish(servable, base, card, check)


def _check_against_run(folder: Path, run: Bundle, servable: Servable) -> None:
    """The reloaded export must answer as the run does, and every signature must work."""
    batch = run.sample()
    logits = Answerer(servable.model).outputs(batch)["logits"]
    request = {
        "premise": batch["premise_text"].numpy(),
        "hypothesis": batch["hypothesis_text"].numpy(),
        "image_features": batch["image_features"].numpy()[batch["premise_row"]],
        "has_image": batch["has_image"].numpy()[batch["premise_row"]],
    }
    with contextlib.closing(LocalModel(folder)) as exported:
        exported.warm_up()
        served = exported.run("features" if servable.feature_size else "text", request)
    worst = np.abs(served["probabilities"] - tf.nn.softmax(logits / servable.temperature)).max()
    if not worst <= TOLERANCE:
        raise CadanError(
            f"{run.name}: the export's answers differ from the run's by {worst:.2g}, so it was not "
            "put live. A model's answer must depend only on its pair, not on chance or padding."
        )
