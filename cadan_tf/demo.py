"""`cadan demo`: the whole job, on generated scenes."""

from pathlib import Path
from typing import Any

from cadan_tf import api
from data_pipelines.base import console, manifest
from data_pipelines.base.errors import CadanError
from data_pipelines.corpora import scenes

# The corpus has a few dozen words, so a small copy of the paper's network does.
SETTINGS = {
    "state_size": 64,
    "context_size": 64,
    "character_filters": 8,
    "mlp_size": 64,
    "dropout": 0.0,
    "image_dropout": 0.0,  # It would hide a picture, and keep the label that the picture gave.
    "learning_rate": 2e-3,
    "epochs": 10,
    "shapes": 1,
}

_MARK = ".cadan-demo"


def run_demo(out: Path, scene_count: int) -> dict[str, Any]:
    if not manifest.is_vacant(out) and not (out / _MARK).exists():
        taken = [name for name in ("corpus", "data", "run", "model") if (out / name).exists()]
        if taken:
            raise CadanError(f"{out / taken[0]}: the demo would replace it. Choose another --out.")
    out.mkdir(parents=True, exist_ok=True)
    (out / _MARK).touch()

    console.notice(f"[1/6] Drawing {scene_count:,} scenes")
    corpus = scenes.generate(out / "corpus", scene_count, pictureless=True)

    console.notice("[2/6] cadan prepare")
    splits: dict[str, Any] = {"dev": corpus.dev, "test": corpus.test}
    data = api.prepare(corpus.train, out / "data", vectors="none", image_encoder="tiny", **splits)

    console.notice("[3/6] cadan train")
    run = api.train(data, out / "run", model="cadan", set=SETTINGS, overwrite=True)

    console.notice("[4/6] cadan evaluate")
    real, shuffled = (api.evaluate(run, image_control=control) for control in ("real", "shuffled"))

    console.notice("[5/6] cadan export")
    api.export(run, out / "model")

    console.notice("[6/6] cadan predict")
    flip = corpus.flip
    images = [str(flip.entailment_image), str(flip.contradiction_image)]
    with api.load(out / "model") as model:
        answers = model.predict(flip.premise, flip.hypothesis, images)
    return {
        "accuracy": real["accuracy"],
        "accuracy_shuffled": shuffled["accuracy"],
        "flip": {
            "premise": flip.premise,
            "hypothesis": flip.hypothesis,
            "answers": [{"image": i, **answer} for i, answer in zip(images, answers, strict=True)],
        },
    }
