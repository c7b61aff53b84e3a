"""Trains `cadan_en` in stages, each from the one before. A stage that is done is not done again."""

import dataclasses
from pathlib import Path

from benchmarks import real_data
from benchmarks.real_data import cadan
from recipes.cadan_en import pairs

NETWORK = ("--model=cadan_lexical", "--set=state_size=192", "--set=mlp_size=256")


@dataclasses.dataclass(frozen=True)
class Stage:
    """Each stage also gets generated pairs of its own."""

    files: tuple[str, ...]
    settings: dict[str, float]


_SHORT = {"premise_length": 64, "hypothesis_length": 32, "shapes": 7, "batch_size": 128}
_GOLD = ("mnli", "lingnli", "new_protocols", "snli", "cf_snli", "written")
_TAUGHT = (*_GOLD, "mnli_taught", "snli_taught")
STAGES = (
    Stage(_TAUGHT, {"epochs": 2, "learning_rate": 2.5e-3, "dropout": 0.1, **_SHORT}),
    Stage(_TAUGHT, {"epochs": 3, "learning_rate": 2e-3, "dropout": 0.15, **_SHORT}),
)


def prepared(out: Path, number: int, wordnet: Path) -> Path:
    """The data set of a stage, counted from 1."""
    folder, data = out / "pairs", out / str(number) / "data"
    if data.exists():
        return data
    if not (folder / "dev.jsonl").exists():
        pairs.split(folder)
    files = [folder / f"{name}.jsonl" for name in STAGES[number - 1].files]
    for file in files:
        if not file.exists():
            cadan("teach", f"--train={str(file).replace('_taught', '_short')}", f"--out={file}")
    generated = folder / f"generated_{number}.jsonl"
    if not generated.exists():
        pairs.write_generated(folder, generated, wordnet, seed=number - 1)
    return real_data.prepared(
        data,
        *(f"--train={file}" for file in (*files, generated)),
        *(f"--dev={folder / 'dev.jsonl'}", "--holdout=0", "--image_encoder=none"),
        *(f"--vectors={real_data.wide_vectors()}", "--extra_words=100000", "--min_count=40"),
    )


def trained(out: Path, number: int, wordnet: Path) -> Path:
    run = out / str(number) / "run"
    if (run / "metrics.json").exists():
        return run
    start = [*NETWORK, f"--wordnet={wordnet}"]
    if number > 1:
        start = [f"--init_from={trained(out, number - 1, wordnet)}", f"--seed={number - 1}"]
    settings = (f"--set={key}={value}" for key, value in STAGES[number - 1].settings.items())
    data = prepared(out, number, wordnet)
    cadan("train", f"--data={data}", f"--out={run}", "--recipe=tuned", *start, *settings)
    return run
