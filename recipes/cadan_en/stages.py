"""Trains `cadan_en` in stages, each from the one before. A stage that is done is not done again."""

import dataclasses
from pathlib import Path
from typing import NamedTuple

from benchmarks import real_data
from benchmarks.real_data import cadan
from cadan_tf.teaching.student import Student
from cadan_tf.teaching.teach import Lesson, teach
from recipes.cadan_en import pairs

NETWORK = ("--model=cadan_lexical", "--set=state_size=192", "--set=mlp_size=256")


@dataclasses.dataclass(frozen=True)
class Stage:
    shares: dict[str, float]  # How much it takes of each file that `pairs.split` writes.
    generated: dict[str, int]  # Pairs of each kind, which are drawn afresh for each stage.
    settings: dict[str, float]


_ALL = dict.fromkeys(("mnli", "lingnli", "new_protocols", "snli", "cf_snli", "written"), 1.0)
_RULES = {
    **{"unrelated": 14_000, "distracted": 5_000, "negation": 11_000, "numbers": 10_000},
    **{"quantifiers": 7_000, "words": 12_000, "events": 13_000, "word_order": 4_000},
}
_SHORT = {"premise_length": 64, "hypothesis_length": 32, "shapes": 7, "batch_size": 128}
_LONG = _SHORT | {"premise_length": 160, "hypothesis_length": 48}
STAGES = (
    Stage(  # The labels alone, while the teacher works on another core.
        _ALL | {"mnli_short": 1, "snli_short": 1},
        _RULES,
        {"epochs": 2, "learning_rate": 2.5e-3, "dropout": 0.1, **_SHORT},
    ),
    Stage(
        _ALL | {"mnli_taught": 1, "snli_taught": 1},
        _RULES,
        {"epochs": 3, "learning_rate": 2e-3, "dropout": 0.15, **_SHORT},
    ),
    Stage(  # More everyday sentences than captions, and long premises.
        _ALL
        | {"mnli_taught": 0.7, "snli_taught": 0.4, "mpe": 0.5}
        | {"snli": 0.45, "lingnli": 0.25, "new_protocols": 0.25},
        {kind: count // 2 for kind, count in _RULES.items()}
        | {"implied": 40_000, "details": 6_000},
        {"epochs": 2, "learning_rate": 1.3e-3, "dropout": 0.15, **_LONG},
    ),
    Stage(  # Grammar, reports, and claims that only a photo settles. It rehearses the rest.
        {"mnli_recalled": 0.8, "snli_recalled": 0.6, "cf_snli": 1, "written": 1}
        | {"lingnli": 0.4, "new_protocols": 0.25, "vague": 0.75},
        {kind: count // 2 for kind, count in _RULES.items()}
        | {"implied": 20_000, "details": 4_000, "unrelated": 14_000},
        {"epochs": 2, "learning_rate": 9e-4, "dropout": 0.15, **_LONG},
    ),
    Stage(  # The teacher's answers for the noisier sets, and for new pairs that it found hard.
        {"snli_widened": 1, "lingnli_taught": 1, "new_protocols_taught": 1}
        | {"mnli_recalled": 0.9, "snli_recalled": 0.5, "cf_snli": 1, "written": 1, "vague": 0.75},
        {kind: count // 2 for kind, count in _RULES.items()}
        | {"implied": 20_000, "details": 4_000, "unrelated": 16_000},
        {"epochs": 3, "learning_rate": 1.3e-3, "dropout": 0.15, **_LONG},
    ),
    Stage(  # The same for prose and captions, with more written pairs.
        {"mnli_revised": 1, "mnli_added": 1, "snli_revised": 0.7, "snli_added": 1}
        | {"lingnli_retained": 0.6, "new_protocols_retained": 0.5}
        | {"cf_snli": 1, "written": 1, "vague": 0.75},
        {kind: count // 3 for kind, count in _RULES.items()}
        | {"implied": 12_000, "details": 3_000, "unrelated": 14_000},
        {"epochs": 3, "learning_rate": 1.2e-3, "dropout": 0.15, **_LONG},
    ),
)


class Doubts(NamedTuple):
    stage: int  # Whose doubts choose what the teacher is asked.
    own_pairs: int
    new_pairs: int


REHEARSED = {"recalled": 3, "retained": 5}  # The stage whose answers these are.
ASKED = {"widened": Doubts(3, 0, 100_000)}
ASKED |= dict.fromkeys(("revised", "added"), Doubts(5, 25_000, 80_000))


def prepared(out: Path, number: int, wordnet: Path) -> Path:
    """The data set of a stage, counted from 1."""
    folder, data = out / "pairs", out / str(number) / "data"
    if data.exists():
        return data
    if not (folder / "dev.jsonl").exists():
        pairs.split(folder)
    stage, files = STAGES[number - 1], []
    for name, share in stage.shares.items():
        file = _taught(out, name, wordnet)
        files.append(data.with_name(file.name))
        pairs.write_sample(file, files[-1], share)
    generated = data.with_name("generated.jsonl")
    if not generated.exists():
        pairs.write_generated(folder, generated, stage.generated, wordnet, seed=number - 1)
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


def student(out: Path, number: int, wordnet: Path) -> Path:
    base = out / str(number) / "model"
    if not base.exists():
        cadan("export", f"--run={trained(out, number, wordnet)}", f"--out={base}")
    return base


def _taught(out: Path, name: str, wordnet: Path) -> Path:
    """A source's pairs, with probabilities in the way that their name says.

    NAME_taught has the teacher's, and NAME_recalled and NAME_retained a student's. NAME_revised is
    NAME_retained with the teacher's for the hardest. NAME_widened and NAME_added are new pairs.
    """
    file = out / "pairs" / f"{name}.jsonl"
    if file.exists():
        return file
    source, _, kind = name.rpartition("_")
    parts, whole = pairs.parts(file.parent, source), file.with_stem(f"{source}_whole")
    if kind == "taught":
        cadan("teach", f"--train={parts[-1]}", f"--out={file}")
        return file
    whole.write_bytes(b"".join(part.read_bytes() for part in parts))
    if kind in REHEARSED:
        teach(Lesson(train=str(whole)), file, Student(student(out, REHEARSED[kind], wordnet)), None)
        return file
    asked = ASKED[kind]
    answered = file.with_stem(f"{source}_asked_by_{asked.stage}")
    if not answered.exists():
        own = _taught(out, f"{source}_retained", wordnet) if asked.own_pairs else whole
        cadan(
            *("teach", f"--train={own}", f"--out={answered}", f"--dev={file.with_stem('dev')}"),
            *(f"--own_pairs={asked.own_pairs}", f"--new_pairs={asked.new_pairs}"),
            f"--student={student(out, asked.stage, wordnet)}",
            *(f"--test={test}" for test in real_data.nli_tests()),
        )
    pairs.write_taught(answered, file, new=kind != "revised")
    return file
