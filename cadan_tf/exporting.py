"""`cadan export`: hands a run's model to the exporter, and checks what comes back."""

import contextlib
import dataclasses
import importlib.metadata
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from cadan_tf.evaluation.answers import Answerer
from cadan_tf.evaluation.export_score import score_export
from cadan_tf.layers import unpadded
from cadan_tf.runs.run import Best, Run
from data_pipelines.base import console
from data_pipelines.base.errors import CadanError
from data_pipelines.readers import ReadOptions
from data_pipelines.text.vocabulary import Vocabulary
from export.predicting.local import LocalModel
from export.saving import writer
from export.saving.signatures import Servable

TOLERANCE = 1e-4


@dataclasses.dataclass(frozen=True)
class Gate:
    """A labelled pair file on which a new version must do as well as the live one."""

    source: str
    options: ReadOptions = dataclasses.field(default_factory=ReadOptions)
    image_features: str | None = None


def export_run(run: Run, base: Path, *, xla: bool = False, gate: Gate | None = None) -> Path:
    """Adds the run's best model as the next version under `base`, and gives its folder."""
    servable, best = servable_of(run, xla)
    run.warn_if_unfinished()

    def check(new: Path, live: Path | None) -> None:
        _check_against_run(new, run, servable)
        if gate and live:
            _check_not_worse(new, live, gate, run.settings.recipe.select_by)
        elif gate:
            console.notice(f"{base} has no live version yet for --not_worse_on to compare with.")

    with unpadded.allow(not xla):
        return writer.publish(servable, base, _description(run, best), check)


def servable_of(run: Run, xla: bool = False) -> tuple[Servable, Best]:
    model, best = run.load_best()
    sees_images = run.settings.image_control != "none"
    servable = Servable(
        model=model,
        tokenizer=run.data.tokenizer,
        vocabulary=Vocabulary(run.words),
        labels=run.data.labels,
        lengths=run.settings.lengths,
        feature_size=run.data.feature_size if sees_images else 0,
        encoder=run.data.encoder() if sees_images and run.data.image_encoder else None,
        temperature=best.temperature,
        no_premise=run.data.no_premise,
        xla=xla,
    )
    return servable, best


def _check_against_run(folder: Path, run: Run, servable: Servable) -> None:
    """The reloaded export must answer dev pairs as the run does, and every signature must work."""
    batcher = run.batcher("real" if servable.feature_size else "none")
    batch = next(iter(batcher.for_answering(run.shards("dev"))))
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
            f"{run.path}: the export's answers differ from the run's by {worst:.2g}, so it was not "
            "put live. A model's answer must depend only on its pair, not on chance or padding."
        )


def _check_not_worse(new: Path, live: Path, gate: Gate, measure: str) -> None:
    before, after = (
        score_export(folder, gate.source, gate.options, gate.image_features)[measure]
        for folder in (live, new)
    )
    summary = f"{gate.source}: {measure} is {after:.4f}, against {before:.4f} for {live}."
    if after < before:
        raise CadanError(f"{summary} The new model is worse, so it was not put live.")
    console.notice(summary)


def _description(run: Run, best: Best) -> dict[str, Any]:
    data = run.data
    return {
        "model": run.settings.model,
        "recipe": run.settings.recipe_name,
        "trainable_parameters": best.trainable_parameters,
        "made_by": f"cadan {importlib.metadata.version('cadan')}",
        "data": {
            "fingerprint": data.fingerprint,
            "training_pairs": data.splits["train"].pairs,
            "training_pairs_with_image": data.splits["train"].with_image,
            "training_pairs_taught": data.splits["train"].taught,
            "dev_pairs": data.splits["dev"].pairs,
            "vectors": data.vectors_source,
            "words": len(run.words),
        },
        "scores": {f"dev_{name}": value for name, value in best.dev.items()},
    }
