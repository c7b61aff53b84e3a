"""`cadan compare`: runs side by side, with seeds pooled and image controls tested."""

import collections
import dataclasses
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

from cadan_tf.evaluation.metrics import wilson_interval
from cadan_tf.evaluation.splits import shard_answerer
from cadan_tf.models import ARCHITECTURES
from cadan_tf.runs.run import Run
from data_pipelines.base import console
from data_pipelines.base.errors import CadanError

SPLITS = ("test", "hard")


@dataclasses.dataclass(frozen=True)
class Scored:
    """A run, with whether it answered each pair of each split correctly."""

    run: Run
    correct: dict[str, np.ndarray]


def compare(paths: Sequence[str]) -> dict[str, Any]:
    """A row for each set of runs that differ only in their seed, and the tests between rows."""
    runs = [Run(path) for path in dict.fromkeys(map(Path, paths))]
    groups: dict[str, list[Scored]] = collections.defaultdict(list)
    for run in console.progress(runs, what="Scoring", unit="runs"):
        if not (splits := [split for split in SPLITS if split in run.data.splits]):
            raise CadanError(f"{run.path}: its data set has no test split to compare on.")
        answer = shard_answerer(run)
        correct = {split: answer(run.shards(split)).correct for split in splits}
        seeds = {scored.run.settings.seed for scored in groups[_key(run)]}
        key = str(run.path) if run.settings.seed in seeds else _key(run)  # A repeat is no new seed.
        groups[key].append(Scored(run, correct))

    order = {name: place for place, name in enumerate(ARCHITECTURES)}
    rows = sorted(groups.values(), key=lambda g: order.get(g[0].run.settings.model, len(order)))
    tests = [
        _paired_test(real, control, split)
        for control in rows
        if control[0].run.settings.image_control != "real"
        and (real := groups.get(_key(control[0].run, image_control="real")))
        for split in control[0].correct
    ]
    return {"rows": [_row(group) for group in rows], "paired_tests": tests}


def _key(run: Run, **changes: str) -> str:
    return json.dumps({**run.settings.flat(), "seed": None, **changes}, sort_keys=True)


def _row(group: list[Scored]) -> dict[str, Any]:
    run = group[0].run
    return {
        "runs": [str(scored.run.path) for scored in group],
        "model": run.settings.model,
        "recipe": run.settings.recipe_name,
        "image_control": run.settings.image_control,
        "trainable_parameters": run.best().trainable_parameters,
        "training_pairs": run.data.splits["train"].pairs,
        "taught_pairs": run.data.splits["train"].taught,
        "splits": {split: _accuracy(group, split) for split in group[0].correct},
    }


def _accuracy(group: list[Scored], split: str) -> dict[str, Any]:
    correct = np.array([scored.correct[split] for scored in group])  # [seeds, pairs]
    pairs, by_seed = correct.shape[1], correct.mean(axis=1)
    return {
        "accuracy": float(correct.mean()),
        "pairs": pairs,
        "ci95": wilson_interval(float(correct.mean() * pairs), pairs),
        "by_seed": by_seed.tolist(),
        "seed_deviation": float(by_seed.std(ddof=1)) if len(group) > 1 else None,
    }


def _paired_test(real: list[Scored], control: list[Scored], split: str) -> dict[str, Any]:
    """A paired t-test over the pairs, on each pair's correctness averaged over the seeds."""
    first, second = (
        np.mean([s.correct[split] for s in group], axis=0) for group in (real, control)
    )
    difference, low, high, p = float(np.mean(first - second)), 0.0, 0.0, 1.0
    if np.any(first != second):
        test = stats.ttest_rel(first, second)
        (low, high), p = test.confidence_interval(), test.pvalue
    return {
        "model": real[0].run.settings.model,
        "control": control[0].run.settings.image_control,
        "split": split,
        "difference": difference,
        "ci95": [float(low), float(high)],
        "p": float(p),
    }
