"""`cadan demo`: the whole job, on generated scenes."""

from pathlib import Path
from typing import Any

from cadan_tf.evaluation.evaluate import answer_split
from cadan_tf.exporting import export_run
from cadan_tf.runs.recipes import Recipe
from cadan_tf.runs.run import Run
from cadan_tf.runs.settings import Settings
from cadan_tf.training.train import train
from data_pipelines.base import console, manifest
from data_pipelines.base.errors import CadanError
from data_pipelines.corpora import scenes
from data_pipelines.preparing.prepare import Sources, prepare
from export.predicting.predictor import load

# The corpus has a few dozen words, so a small copy of the paper's network does.
RECIPE = Recipe(
    state_size=64,
    context_size=64,
    character_filters=8,
    mlp_size=64,
    dropout=0.0,
    image_dropout=0.05,
    learning_rate=2e-3,
    epochs=10,
    shapes=1,
)

_MARK = ".cadan-demo"


def run_demo(out: Path, scene_count: int) -> dict[str, Any]:
    if not manifest.is_vacant(out) and not (out / _MARK).exists():
        taken = [name for name in ("corpus", "data", "run", "model") if (out / name).exists()]
        if taken:
            raise CadanError(f"{out / taken[0]}: the demo would replace it. Choose another --out.")
    out.mkdir(parents=True, exist_ok=True)
    (out / _MARK).touch()

    console.notice(f"[1/6] Drawing {scene_count:,} scenes")
    corpus = scenes.generate(out / "corpus", scene_count)

    console.notice("[2/6] cadan prepare")
    splits = {"train": str(corpus.train), "dev": str(corpus.dev), "test": str(corpus.test)}
    prepare(Sources(splits=splits, vectors="none", image_encoder="tiny"), out / "data")

    console.notice("[3/6] cadan train")
    train(out / "data", out / "run", Settings(model="cadan", recipe=RECIPE), overwrite=True)

    console.notice("[4/6] cadan evaluate")
    run = Run(out / "run")
    real, shuffled = (answer_split(run, "test", control) for control in ("real", "shuffled"))

    console.notice("[5/6] cadan export")
    export_run(run, out / "model")

    console.notice("[6/6] cadan predict")
    flip = corpus.flip
    images = [str(flip.entailment_image), str(flip.contradiction_image)]
    with load(out / "model") as model:
        answers = model.predict(flip.premise, flip.hypothesis, images)
    return {
        "accuracy": float(real.correct.mean()),
        "accuracy_shuffled": float(shuffled.correct.mean()),
        "flip": {
            "premise": flip.premise,
            "hypothesis": flip.hypothesis,
            "answers": [{"image": i, **answer} for i, answer in zip(images, answers, strict=True)],
        },
    }
