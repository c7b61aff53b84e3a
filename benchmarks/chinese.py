"""Accuracy on OCNLI's dev file with learned, autoencoder and hub vectors.

A tenth of the training file is held out to choose the epoch, so OCNLI's dev file is the test split.
"""

import json
from pathlib import Path

from benchmarks import real_data
from benchmarks.real_data import cadan, prepared
from cadan_tf.startup import quiet
from data_pipelines.vectors.word_vectors import default_source

OUT = Path("build/chinese")
BUDGET = ("--model=cadan", "--epochs=4", "--set=shapes=2")


def main() -> None:
    quiet.silence_libraries()
    folder = real_data.folder() / "ocnli"
    files = [f"--train={folder / 'train.10k.json.gz'}", f"--test={folder / 'dev.json.gz'}"]
    learned = prepared(OUT / "data_learned", *files, "--vectors=none")
    sources = {"learned": "none", "autoencoder": _autoencode(learned), "hub": default_source(True)}
    for name, source in sources.items():
        data = prepared(OUT / f"data_{name}", *files, f"--vectors={source}")
        flags = [f"--data={data}", f"--out={OUT / name}", *BUDGET, "--json"]
        held_out = json.loads(cadan("train", *flags))["best_dev_accuracy"]
        scores = json.loads(cadan("evaluate", f"--run={OUT / name}", "--json"))
        print(name, {"held_out": held_out, **{k: scores[k] for k in ("accuracy", "ci95", "pairs")}})


def _autoencode(data: Path) -> Path:
    """Vectors from the training split's sentences alone."""
    import tensorflow_datasets as tfds  # Only now that TensorFlow is silenced.

    text, vectors = OUT / "sentences.txt", OUT / "autoencoder.txt"
    if not vectors.exists():
        records = tfds.as_numpy(tfds.builder_from_directory(data).as_dataset(split="train"))
        sentences = (
            line for record in records for line in (record["premise"], *record["hypotheses"])
        )
        text.write_bytes(b"\n".join(sentences))
        cadan("train_vectors", f"--text={text}", f"--out={vectors}")
    return vectors


if __name__ == "__main__":
    main()
