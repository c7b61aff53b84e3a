"""The pairs that `cadan_en` learns from, and the dev split that is held out of them."""

import functools
import itertools
import json
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from benchmarks import photo_cases, real_data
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
from recipes.cadan_en import imagined

WRITTEN = Path(__file__).with_name("written")
PROSE, CAPTIONS = ("mnli", "lingnli", "new_protocols"), ("snli", "cf_snli", "mpe")
# The teacher's time grows with a pair's length, so it gets the premises of at most so many words.
TAUGHT = {"mnli": 31, "snli": 7}
DEV_SHARE = 0.025


def split(folder: Path) -> None:
    """Writes each source's training pairs under its name, and all their dev pairs as `dev`.

    Those that are for the teacher go apart, as NAME_short.
    """
    tests, dev = test_premises(), []
    for name in (*PROSE, *CAPTIONS, "written", "vague"):
        short, others = [], []
        for group, example in _source(name):
            if bare(example.premise) in tests:
                continue
            if _is_dev(group):
                dev.append(example._asdict() | {"genre": name})
            elif _is_dev(example.premise):
                continue  # Another source may have this premise in dev.
            elif len(example.premise.split()) <= TAUGHT.get(name, 0):
                short.append(example._asdict())
            else:
                others.append(example._asdict())
        _write(folder / f"{name}.jsonl", others)
        if short:
            _write(folder / f"{name}_short.jsonl", short)
    _write(folder / "dev.jsonl", dev)


def write_sample(file: Path, out: Path, share: float) -> None:
    """A share of a file's premises, each with all its pairs."""
    rows = map(json.loads, file.read_bytes().splitlines())
    drawn = (row for row in rows if zlib.crc32(row["premise"].encode()) < share * 2**32)
    _write(out, (row for row in drawn if bare(row["premise"]) not in test_premises()))


def write_taught(file: Path, out: Path, new: bool) -> None:
    """The new pairs in what `cadan teach` wrote, or else the others."""
    rows = map(json.loads, file.read_bytes().splitlines())
    _write(out, (row for row in rows if ("labelled_by" in row) == new))


def write_generated(
    folder: Path, out: Path, counts: Mapping[str, int], wordnet: Path, seed: int
) -> None:
    """Edits the training pairs that `split` left in `folder`."""
    prose, captions, strict = (
        [x for name in names for file in parts(folder, name) for x in _examples(file)]
        for names in ((*PROSE, "written"), CAPTIONS, ("written",))
    )
    corpus = Corpus(prose, captions, strict, WordNet(wordnet), _test_words())
    barred = test_premises() | {bare(x.premise) for x in _examples(folder / "dev.jsonl")}
    rows = (
        example._asdict() | {"genre": kind}
        for kind, count in counts.items()
        for example in itertools.islice(generate(kind, corpus, seed), count)
        if bare(example.premise) not in barred
    )
    _write(out, rows)


def parts(folder: Path, name: str) -> list[Path]:
    return [folder / f"{name}{part}.jsonl" for part in ("", "_short")[: 1 + (name in TAUGHT)]]


def _source(name: str) -> Iterator[tuple[str, Example]]:
    """Each pair, after the sentence by which it goes to dev or to training."""
    if name == "written":
        return _written_lines()
    if name == "vague":
        return _left_open()
    # The protocol "contrast" has no neutral label, and calls such pairs contradictions.
    pairs = (x for x in read(real_data.nli_training(name)) if not str(x.id).startswith("contrast"))
    return ((pair.premise, _example(pair)) for pair in pairs)


def written() -> list[Example]:
    return [example for _, example in _written_lines()]


def _written_lines() -> Iterator[tuple[str, Example]]:
    """A line holds a premise and its hypotheses, or a claim and its premises, in threes."""
    for file in sorted(WRITTEN.glob("*.txt")):
        for line in file.read_text("utf-8").splitlines():
            first, *others = line.split(" | ")
            labels = (ENTAILMENT, NEUTRAL, CONTRADICTION) * (len(others) // 3)
            for other, label in zip(others, labels, strict=True):
                premise, claim = (other, first) if ".claims" in file.name else (first, other)
                yield first, Example(premise, claim, label)


def _left_open() -> Iterator[tuple[str, Example]]:
    """What only a photo could settle, and what its caption does settle."""
    for couple in imagined.couples():
        for claim in (*couple.claims[0], *couple.claims[1], couple.unseen):
            yield couple.premise, Example(couple.premise, claim, NEUTRAL)
        caption, (own, other) = couple.captions[0], couple.claims
        for claim, label in (
            (own[1], ENTAILMENT),
            (other[0], CONTRADICTION),
            (couple.unseen, NEUTRAL),
        ):
            yield couple.premise, Example(f"{caption.capitalize()}.", claim, label)


@functools.cache
def test_premises() -> set[str]:
    files = [*real_data.nli_tests(), *real_data.SUITES.glob("*.tsv")]
    of_photos = {case["premise"] for file in photo_cases.files() for case in photo_cases.rows(file)}
    return set(map(bare, of_photos | {pair.premise for file in files for pair in read(file)}))


def _test_words() -> set[str]:
    """The behavioural suite's opposites and sisters, and every word of its sentences on roles."""
    lines = (real_data.SUITES / "behaviour.tsv").read_text("utf-8").splitlines()
    rows = (line.split("\t") for line in lines[1:])
    texts = (f"{a} {b}" if kind == "roles" else words for kind, a, b, _, words in rows)
    return set(WORD.findall(" ".join(texts)))


def _is_dev(text: str) -> bool:
    return zlib.crc32(bare(text).encode()) < DEV_SHARE * 2**32


def read(file: Path) -> Iterator[Pair]:
    return (row for row in read_pairs(str(file), ReadOptions()) if isinstance(row, Pair))


def _example(pair: Pair) -> Example:
    return Example(pair.premise, pair.hypothesis, pair.label)


def _examples(file: Path) -> Iterator[Example]:
    return map(_example, read(file))


def _write(file: Path, rows: Iterable[dict[str, str]]) -> None:
    with atomic.whole_file(file) as scratch, scratch.open("w", encoding="utf-8") as lines:
        lines.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
