"""The pairs that `cadan_en` learns from, and the dev split that is held out of them."""

import itertools
import json
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from benchmarks import real_data
from cadan_tf.teaching.generators import generate
from cadan_tf.teaching.generators.corpus import (
    CONTRADICTION,
    ENTAILMENT,
    NEUTRAL,
    WORD,
    Corpus,
    Example,
)
from cadan_tf.teaching.held_out import bare
from data_pipelines.base import atomic
from data_pipelines.readers import Pair, ReadOptions, read_pairs
from data_pipelines.text.wordnet import WordNet

WRITTEN = Path(__file__).with_name("written")
PROSE, CAPTIONS = ("mnli", "lingnli", "new_protocols"), ("snli", "cf_snli", "mpe")
# The teacher's time grows with a pair's length, so it gets the premises of at most so many words.
TAUGHT = {"mnli": 31, "snli": 7}
DEV_SHARE = 0.025
GENERATED = {
    "unrelated": 14_000,
    "distracted": 5_000,
    "negation": 11_000,
    "numbers": 10_000,
    "quantifiers": 7_000,
    "words": 12_000,
    "events": 13_000,
    "word_order": 4_000,
}


def split(folder: Path) -> None:
    """Writes each source's training pairs under its name, and all their dev pairs as `dev`.

    Those that are for the teacher go apart, as NAME_short.
    """
    tests, dev = _test_premises(), []
    for name in (*PROSE, *CAPTIONS, "written"):
        examples = [x for x in _source(name) if bare(x.premise) not in tests]
        # A written claim is one line's first sentence, and its three premises go with it.
        held = {x.hypothesis for x in examples if name == "written" and _is_dev(x.hypothesis)}
        short, others = [], []
        for example in examples:
            if _is_dev(example.premise) or example.hypothesis in held:
                dev.append(example._asdict() | {"genre": name})
            elif len(example.premise.split()) <= TAUGHT.get(name, 0):
                short.append(example._asdict())
            else:
                others.append(example._asdict())
        _write(folder / f"{name}.jsonl", others)
        if short:
            _write(folder / f"{name}_short.jsonl", short)
    _write(folder / "dev.jsonl", dev)


def write_generated(folder: Path, out: Path, wordnet: Path, seed: int) -> None:
    """Edits the training pairs that `split` left in `folder`."""
    prose, captions, strict = (
        [x for name in names for file in _parts(folder, name) for x in _examples(file)]
        for names in ((*PROSE, "written"), CAPTIONS, ("written",))
    )
    corpus = Corpus(prose, captions, strict, WordNet(wordnet), _test_words())
    barred = _test_premises() | {bare(x.premise) for x in _examples(folder / "dev.jsonl")}
    rows = (
        example._asdict() | {"genre": kind}
        for kind, count in GENERATED.items()
        for example in itertools.islice(generate(kind, corpus, seed), count)
        if bare(example.premise) not in barred
    )
    _write(out, rows)


def _parts(folder: Path, name: str) -> list[Path]:
    return [folder / f"{name}{part}.jsonl" for part in ("", "_short")[: 1 + (name in TAUGHT)]]


def _source(name: str) -> Iterator[Example]:
    if name == "written":
        return written()
    pairs = _read(real_data.nli_training(name))
    # The protocol "contrast" has no neutral label, and calls such pairs contradictions.
    return (_example(pair) for pair in pairs if not str(pair.id).startswith("contrast"))


def written() -> Iterator[Example]:
    """A line holds a premise and its three hypotheses, or a claim and its three premises."""
    for file in sorted(WRITTEN.glob("*.txt")):
        for line in file.read_text("utf-8").splitlines():
            first, *others = line.split(" | ")
            for other, label in zip(others, (ENTAILMENT, NEUTRAL, CONTRADICTION), strict=True):
                pair = (other, first) if file.name.endswith(".claims.txt") else (first, other)
                yield Example(*pair, label)


def _test_premises() -> set[str]:
    files = [*real_data.nli_tests(), *real_data.SUITES.glob("*.tsv")]
    return {bare(pair.premise) for file in files for pair in _read(file)}


def _test_words() -> set[str]:
    """The behavioural suite's opposites and sisters, and every word of its sentences on roles."""
    lines = (real_data.SUITES / "behaviour.tsv").read_text("utf-8").splitlines()
    rows = (line.split("\t") for line in lines[1:])
    texts = (f"{a} {b}" if kind == "roles" else words for kind, a, b, _, words in rows)
    return set(WORD.findall(" ".join(texts)))


def _is_dev(text: str) -> bool:
    return zlib.crc32(bare(text).encode()) < DEV_SHARE * 2**32


def _read(file: Path) -> Iterator[Pair]:
    return (row for row in read_pairs(str(file), ReadOptions()) if isinstance(row, Pair))


def _example(pair: Pair) -> Example:
    return Example(pair.premise, pair.hypothesis, pair.label)


def _examples(file: Path) -> Iterator[Example]:
    return map(_example, _read(file))


def _write(file: Path, rows: Iterable[dict[str, str]]) -> None:
    with atomic.whole_file(file) as scratch, scratch.open("w", encoding="utf-8") as lines:
        lines.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
