"""What `prepare` counts about staged pairs, for the manifest and for the user."""

import collections
import itertools
from collections.abc import Sequence

import numpy as np

from data_pipelines.base import console
from data_pipelines.batching.lengths import describe_cuts, lengths_for
from data_pipelines.dataset.stored import Split
from data_pipelines.preparing.staging import Staging


def length_counts(staging: Staging) -> list[list[int]]:
    """For the premise and the hypothesis, how many training pairs have each length."""
    pairs = collections.Counter(
        (len(premise.split()), len(hypothesis.split()))
        for premise, hypothesis in staging.sentences("train")
    )
    weights = list(pairs.values())
    return [np.bincount(side, weights).astype(int).tolist() for side in zip(*pairs, strict=True)]


def feature_moments(staging: Staging) -> np.ndarray | None:
    """The mean and standard deviation of the training photos' features, if there are any."""
    count, total, squares = 0, np.zeros(1), np.zeros(1)
    for features in staging.features("train"):
        count, total, squares = count + 1, total + features, squares + features.astype(float) ** 2
    if not count:
        return None
    mean = total / count
    return np.array([mean, np.sqrt(np.maximum(squares / count - mean**2, 0))], np.float32)


def report(
    staging: Staging, splits: dict[str, Split], labels: Sequence[str], lengths: list[list[int]]
) -> None:
    for name, split in splits.items():
        shares = zip(labels, np.divide(split.label_counts, split.pairs), strict=True)
        balance = ", ".join(f"{label} {share:.1%}" for label, share in shares)
        console.notice(f"Labels in {name}: {balance}.")
        if len(split.files) > 1:
            counts = ", ".join(f"{file['pairs']:,} from {file['name']}" for file in split.files)
            console.notice(f"Pairs in {name}: {counts}.")
        if split.taught and name != "train":
            console.notice(
                f"warning: {split.taught:,} of the {name} pairs have a teacher's probabilities. "
                "If it labelled them too, scores there mean little: give --dev and --test."
            )
    console.notice(f"By default, training reads {describe_cuts(lengths, lengths_for(lengths))}.")
    for earlier, later in itertools.combinations(splits, 2):
        if shared := staging.shared(later, earlier):
            warning = "warning: " * (earlier == "train")
            console.notice(f"{warning}{shared:,} of the {later} pairs are also in {earlier}.")
