"""`cadan teach`: a training file with a teacher's probabilities, and with new pairs."""

import dataclasses
import functools
import itertools
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cadan_tf.teaching.held_out import HeldOut
from cadan_tf.teaching.judges import Judge, ask
from cadan_tf.teaching.new_pairs import new_pairs
from data_pipelines.base import atomic, console
from data_pipelines.base.errors import CadanError
from data_pipelines.readers import BadRow, Pair, ReadOptions, Tally, read_pairs
from data_pipelines.readers.captions import read_captions
from data_pipelines.readers.labels import Labels

CANDIDATES = 3  # New pairs that a student looks at, for each that the teacher labels.


@dataclasses.dataclass(frozen=True, kw_only=True)
class Lesson:
    """What is to be taught. The flags of `cadan teach` describe each field."""

    train: str
    held_out: Sequence[str] = ()
    captions: str | None = None
    own_pairs: int | None = None
    new_pairs: int = 0
    seed: int = 0
    read: ReadOptions = dataclasses.field(default_factory=ReadOptions)

    def check(self, out: Path) -> None:
        """Finds what can be found before a model is loaded."""
        if out.suffix != ".jsonl":
            raise CadanError(f"--out {out}: the output is JSON Lines. End its name with .jsonl.")
        for source in filter(None, (self.train, self.captions, *self.held_out)):
            if out.resolve() == Path(source).expanduser().resolve():
                raise CadanError(f"--out {out} would replace an input. Give it another name.")
        if self.read.no_premise:
            raise CadanError("a teacher reads a premise and sees no photo. Drop --no_premise.")
        if self.new_pairs and not self.held_out:
            raise CadanError(
                "--new_pairs needs --dev, and --test if you have one, so that no new pair uses "
                "their premises. Give `cadan prepare` the same files."
            )
        # Reading the files finds their faults, and `teach` gets the cached result.
        _ = self.other_premises if self.new_pairs else self.own

    @functools.cached_property
    def own(self) -> list[Pair]:
        return _read(self.train, self.read)

    @functools.cached_property
    def other_premises(self) -> tuple[list[Pair], HeldOut]:
        """The captions, and the premises that no new pair may use."""
        own = self.own
        captions = list(read_captions(self.captions)) if self.captions else []
        held = (pair for source in self.held_out for pair in _read(source, self.read, whole=True))
        return captions, HeldOut(held, [*own, *captions])


def teach(lesson: Lesson, out: Path, teacher: Judge, student: Judge | None) -> dict[str, int]:
    """Writes `out`, and counts its pairs. With a student, the teacher labels what it finds hard."""
    own = lesson.own
    names = list(map(Labels(lesson.read.label_map).label, teacher.labels))
    _check_labels(lesson.train, own, teacher, names)
    if student and not {pair.label for pair in own} <= {"", *student.labels}:
        raise CadanError(f"--student {student.name}: its labels are not those of {lesson.train}.")

    with atomic.sole_writer(out):
        new = _new(lesson, student)
        pairs = [*own, *new]
        rows = [*_own_rows(lesson, student), *range(len(own), len(pairs))]
        answers = ask(teacher, [pairs[row] for row in rows], "Asking the teacher")
        taught = dict(zip(rows, answers, strict=True))
        folder = out.parent.resolve()
        with atomic.whole_file(out) as scratch, scratch.open("w", encoding="utf-8") as file:
            for row, pair in enumerate(pairs):
                cells = _cells(pair) | _photo_cell(pair, lesson.read, folder)
                if row in taught:
                    cells |= _taught_cells(pair, names, taught[row], teacher.name)
                file.write(json.dumps(cells, ensure_ascii=False) + "\n")
    unlabelled = sum(not pair.label for pair in pairs)
    return {"pairs": len(pairs), "new": len(new), "taught": len(rows), "model_labelled": unlabelled}


def _read(source: str, options: ReadOptions, whole: bool = False) -> list[Pair]:
    """A file's pairs, labelled or not. If it must be `whole`, one bad row is an error."""
    pairs, tally = [], Tally(source)
    for row in read_pairs(source, options, labelled=False):
        tally.count_row()
        if not isinstance(row, BadRow):
            pairs.append(row)
        elif whole:
            raise CadanError(f"{row.message} Until then, its premise cannot be held out.")
        else:
            tally.skip(row.reason, row.line, row.message)
    tally.check()
    for line in tally.describe():
        console.notice(f"{source}: skipped {line}")
    return pairs


def _check_labels(source: str, own: list[Pair], teacher: Judge, names: list[str]) -> None:
    labels = {pair.label for pair in own} - {""}
    if "" in names or not labels <= set(names) or 1 < len(labels) < len(set(names)):
        raise CadanError(
            f"{source}: its labels are {', '.join(sorted(labels))}, and those of {teacher.name} "
            f"are {', '.join(teacher.labels)}. Make them agree with --label_map, which renames "
            "and merges both: neutral=no,contradiction=no,entailment=yes."
        )


def _new(lesson: Lesson, student: Judge | None) -> list[Pair]:
    if not lesson.new_pairs:
        return []
    made = new_pairs(lesson.own, *lesson.other_premises, lesson.seed)
    count = lesson.new_pairs * (CANDIDATES if student else 1)
    pairs = list(console.progress(itertools.islice(made, count), what="Making pairs", unit="pairs"))
    if len(pairs) < lesson.new_pairs:
        console.notice(f"warning: {lesson.train} gives only {len(pairs):,} new pairs.")
    if student and len(pairs) > lesson.new_pairs:
        return [pairs[row] for row in _least_sure(student, pairs, lesson.new_pairs)]
    return pairs


def _own_rows(lesson: Lesson, student: Judge | None) -> list[int]:
    """Every row that has no label, and `own_pairs` of the others."""
    own = lesson.own
    rows = [row for row, pair in enumerate(own) if pair.label]
    if lesson.own_pairs is not None and lesson.own_pairs < len(rows):
        if student and lesson.own_pairs:
            chosen = _most_wrong(student, [own[row] for row in rows], lesson.own_pairs)
        else:
            chosen = np.random.default_rng(lesson.seed).permutation(len(rows))[: lesson.own_pairs]
        rows = [rows[index] for index in chosen]
    return rows + [row for row, pair in enumerate(own) if not pair.label]


def _most_wrong(student: Judge, pairs: list[Pair], count: int) -> np.ndarray:
    """Where the student gives least to the pair's label."""
    answers = ask(student, pairs, "Asking the student")
    labels = [student.labels.index(pair.label) for pair in pairs]
    return _smallest(answers[np.arange(len(pairs)), labels], count)


def _least_sure(student: Judge, pairs: list[Pair], count: int) -> np.ndarray:
    """As many for each answer that the student gives, since few made-up pairs are entailed."""
    answers = ask(student, pairs, "Asking the student")
    ranks = np.zeros(len(pairs))
    for label in range(len(student.labels)):
        rows = np.flatnonzero(answers.argmax(axis=1) == label)
        ranks[rows[np.argsort(answers[rows, label], kind="stable")]] = np.arange(len(rows))
    return _smallest(ranks, count)


def _smallest(values: np.ndarray, count: int) -> np.ndarray:
    return np.sort(np.argsort(values, kind="stable")[:count])


def _cells(pair: Pair) -> dict[str, Any]:
    cells = {
        "id": pair.id,
        "premise": pair.premise,
        "hypothesis": pair.hypothesis,
        "label": pair.label,
        "group": pair.group or None,
        "teacher_probabilities": pair.teacher,
    }
    return {name: cell for name, cell in cells.items() if cell is not None}


def _photo_cell(pair: Pair, options: ReadOptions, folder: Path) -> dict[str, str]:
    """Without --images, a reader looks for photos in the file's folder, which is now `folder`."""
    if pair.caption:
        return {"captionID": pair.caption}
    if pair.image_path and not options.images:
        return {"image": Path(os.path.relpath(pair.image_path.resolve(), folder)).as_posix()}
    return {"image": pair.image} if pair.image else {}


def _taught_cells(pair: Pair, names: list[str], answer: np.ndarray, teacher: str) -> dict[str, Any]:
    merged = {name: answer[np.equal(names, name)].sum() for name in sorted(set(names))}
    shares = {name: min(float(f"{share:.4g}"), 1.0) for name, share in merged.items()}
    guess = {"label": max(shares, key=shares.__getitem__), "labelled_by": teacher}
    return ({} if pair.label else guess) | {"teacher_probabilities": shares}
