"""Scores of a set of answers."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from cadan_tf.evaluation.answers import Answers

Z_95 = 1.959964
CALIBRATION_BINS = 15
LENGTH_EDGES = (0, 15, 20, 25, 35)  # Tokens of both sentences together.


def score(answers: Answers, labels: Sequence[str]) -> dict[str, Any]:
    both = len(labels) == len(set(answers.label)) == 2
    return {
        **score_labels(answers.label, answers.predicted, labels),
        **({"auc": auc(answers.probabilities[:, 1], answers.label == 1)} if both else {}),
        "loss": _loss(answers.logits, answers.label),
        "calibration_error": calibration_error(answers.probabilities.max(axis=1), answers.correct),
        "by_length": by_group(answers, _length_groups(answers)),
        "by_photo": by_group(answers, {"with": answers.has_image, "without": ~answers.has_image}),
    }


def score_labels(label: np.ndarray, predicted: np.ndarray, labels: Sequence[str]) -> dict[str, Any]:
    """`confusion[i][j]` counts the pairs of label i that were answered with label j."""
    confusion = np.zeros((len(labels), len(labels)), int)
    np.add.at(confusion, (label, predicted), 1)
    right, gold, given = np.diag(confusion), confusion.sum(axis=1), confusion.sum(axis=0)
    f1 = 2 * right / np.maximum(gold + given, 1)
    return {
        "accuracy": float(right.sum() / len(label)),
        "pairs": len(label),
        "ci95": wilson_interval(int(right.sum()), len(label)),
        "macro_f1": float(f1[gold + given > 0].mean()),
        "labels": list(labels),
        "per_label": {
            name: {
                "precision": float(right[i] / max(given[i], 1)),
                "recall": float(right[i] / max(gold[i], 1)),
                "f1": float(f1[i]),
                "pairs": int(gold[i]),
            }
            for i, name in enumerate(labels)
        },
        "confusion": confusion.tolist(),
    }


def auc(scores: np.ndarray, positive: np.ndarray) -> float:
    """The chance that a positive case scores above a negative one. A tie counts half."""
    negatives, positives = np.sort(scores[~positive]), scores[positive]
    below = np.searchsorted(negatives, positives) + np.searchsorted(negatives, positives, "right")
    return float(np.mean(below) / (2 * len(negatives)))


def wilson_interval(right: float, pairs: int) -> list[float]:
    """Wilson's 95% interval for an accuracy."""
    centre = right + Z_95**2 / 2
    spread = Z_95 * math.sqrt(right * (pairs - right) / pairs + Z_95**2 / 4)
    return [min(max((centre + sign * spread) / (pairs + Z_95**2), 0.0), 1.0) for sign in (-1, 1)]


def calibration_error(confidence: np.ndarray, correct: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, over bins of confidence of equal width."""
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    return float(np.abs(np.bincount(bins, confidence - correct)).sum() / len(confidence))


def fit_temperature(answers: Answers) -> float:
    """The divisor of the logits under which the labels are likeliest. It changes no answer."""
    candidates = np.geomspace(0.5, 8, 161)
    return float(min(candidates, key=lambda t: _loss(answers.logits / t, answers.label)))


def _loss(logits: np.ndarray, label: np.ndarray) -> float:
    logits = logits.astype(np.float64)
    own = logits[np.arange(len(label)), label]
    return float(np.mean(np.logaddexp.reduce(logits, axis=1) - own))


def _length_groups(answers: Answers) -> dict[str, np.ndarray]:
    both = zip(answers.premise, answers.hypothesis, strict=True)
    length = np.array([len(premise.split()) + len(other.split()) for premise, other in both])
    groups = {
        f"{low + 1}-{high}": (low < length) & (length <= high)
        for low, high in itertools.pairwise(LENGTH_EDGES)
    }
    return {**groups, f"{LENGTH_EDGES[-1] + 1}+": length > LENGTH_EDGES[-1]}


def by_group(answers: Answers, groups: dict[str, np.ndarray]) -> dict[str, dict[str, float]]:
    return {
        name: {"accuracy": float(answers.correct[members].mean()), "pairs": int(members.sum())}
        for name, members in groups.items()
        if members.any()
    }
