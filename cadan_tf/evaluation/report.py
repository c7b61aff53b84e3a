"""Scores that print as a table, their breakdown by a column, and a file of the mistakes."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cadan_tf.evaluation import metrics
from cadan_tf.evaluation.answers import Answers
from data_pipelines.base.errors import CadanError
from data_pipelines.base.paths import check_output
from data_pipelines.readers import Pair
from data_pipelines.readers.sheets import write_sheet

MAX_GROUPS = 1000


class Scores(dict[str, Any]):
    """The keys of `cadan evaluate --json`."""

    def __init__(self, name: str, scores: dict[str, Any]):
        super().__init__(scores)
        self.name = name

    def __repr__(self) -> str:
        low, high = self["ci95"]
        width = max(map(len, ["label", *self["labels"]]))
        lines = [
            f"{self.name}: accuracy {self['accuracy']:.2%} on {self['pairs']:,} pairs "
            f"(95% interval {low:.1%} to {high:.1%})",
            f"macro-F1 {self['macro_f1']:.3f}, calibration error {self['calibration_error']:.3f}"
            + (f", AUC {self['auc']:.3f}" if "auc" in self else ""),
            "",
            f"{'label':{width}}  precision  recall     F1  answered as each label",
        ]
        for (label, own), row in zip(self["per_label"].items(), self["confusion"], strict=True):
            shares = f"{own['precision']:11.3f}{own['recall']:8.3f}{own['f1']:7.3f}"
            lines.append(f"{label:{width}}{shares}{''.join(f'{count:7,}' for count in row)}")
        lines.append("")
        breakdowns = {"tokens in the pair": self["by_length"], "photo": self["by_photo"]}
        for heading, groups in (breakdowns | self.get("by", {})).items():
            parts = (f"{name} {x['accuracy']:.1%} of {x['pairs']:,}" for name, x in groups.items())
            lines.append(f"By {heading}: {'; '.join(parts)}")
        return "\n".join(lines)


def by_column(answers: Answers, pairs: Sequence[Pair], column: str) -> dict[str, dict[str, float]]:
    columns = dict.fromkeys(name for pair in pairs for name in pair.cells)
    name = next((name for name in columns if name.casefold() == column.casefold()), None)
    if name is None:
        raise CadanError(f"--by {column}: there is no such column. Give {', '.join(columns)}.")
    cells = (pair.cells.get(name) for pair in pairs)
    values = np.array(["(empty)" if cell in (None, "") else str(cell) for cell in cells], object)
    if len(groups := sorted(set(values))) > MAX_GROUPS:
        raise CadanError(f"--by {column}: it has over {MAX_GROUPS:,} values. Choose another.")
    return metrics.by_group(answers, {value: values == value for value in groups})


def check_mistakes_file(path: Path, pairs: object) -> None:
    if path.suffix.lower() != ".csv":
        raise CadanError(f"--mistakes {path}: end the name in .csv.")
    check_output(path, pairs if isinstance(pairs, str | os.PathLike) else None, "--mistakes")


def write_mistakes(
    path: Path, answers: Answers, labels: Sequence[str], pairs: Sequence[Pair] | None
) -> None:
    """A sheet of the wrong answers, the surest first. Without `pairs`, it has their tokens."""
    columns = ["id", "line", "premise", "hypothesis", "image", "label", "answer", "probability"]
    confidence, wrong = answers.probabilities.max(axis=1), np.flatnonzero(~answers.correct)
    with write_sheet(path, columns) as write:
        for n in wrong[np.argsort(-confidence[wrong])]:
            tokens = {side: getattr(answers, side)[n].decode() for side in columns[2:4]}
            cells = {name: getattr(pairs[n], name) for name in columns[:5]} if pairs else tokens
            verdict = labels[answers.label[n]], labels[answers.predicted[n]], float(confidence[n])
            write(cells | dict(zip(columns[5:], verdict, strict=True)))
