"""Decides which pairs share a batch, and the few static shapes that batches are padded to."""

import dataclasses
import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from data_pipelines.batching.packing import Lengths, Shape

PREMISE_SLACK = 1.06  # Room for batches whose premises have fewer hypotheses than most.
WORD_QUANTILE = 0.9  # The other batches close a few pairs early.


@dataclasses.dataclass(frozen=True)
class Window:
    """The tokens that a model reads of some thousands of records."""

    premises: list[list[bytes]]
    hypotheses: list[list[bytes]]
    record: np.ndarray  # [pairs], ascending: the premise of each hypothesis.

    @classmethod
    def of(
        cls, premises: np.ndarray, hypotheses: np.ndarray, record: np.ndarray, lengths: Lengths
    ) -> "Window":
        return cls(
            [text.split()[: lengths.premise] for text in premises],
            [text.split()[: lengths.hypothesis] for text in hypotheses],
            record,
        )

    def needs(self) -> np.ndarray:
        """[pairs, 2]: the lengths of the premise and the longest hypothesis of a pair's record."""
        needs = np.ones((len(self.premises), 2), np.int64)
        needs[:, 0] = [max(len(tokens), 1) for tokens in self.premises]
        np.maximum.at(needs[:, 1], self.record, [len(tokens) for tokens in self.hypotheses])
        return needs[self.record]


def plan(
    window: Window, shapes: Sequence[Shape], share_premises: bool, rng: np.random.Generator
) -> list[tuple[Shape, list[int]]]:
    """Deals a window's pairs into batches, each in the first shape that its sentences fit."""
    order = _shuffled_pairs(window, share_premises, rng)
    bucket = _buckets(window.needs()[order], [shape[:2] for shape in shapes])
    batches = [
        (shape, pairs)
        for index, shape in enumerate(shapes)
        for pairs, _ in _fill(window, order[bucket == index], shape)
    ]
    return [batches[i] for i in rng.permutation(len(batches))]


def choose_shapes(
    window: Window, longest: Lengths, batch_size: int, count: int, share_premises: bool
) -> list[Shape]:
    """At most `count` shapes that waste little on `window`. The last fits any pair."""
    order = _shuffled_pairs(window, share_premises, np.random.default_rng(0))
    needs = window.needs()[order]
    premises_a_pair = len(window.premises) / len(order) if share_premises else 1.0
    bounds = _length_bounds(needs, longest, count, premises_a_pair)
    bucket = _buckets(needs, bounds)

    shapes = []
    for index, (premise_length, hypothesis_length) in enumerate(bounds):
        pairs = order[bucket == index] if np.any(bucket == index) else order
        share = len(np.unique(window.record[pairs])) / len(pairs) if share_premises else 1.0
        premises = min(batch_size, math.ceil(batch_size * share * PREMISE_SLACK))
        roomy = Shape(premise_length, hypothesis_length, batch_size, premises, words=2**31)
        seen = [words for _, words in _fill(window, pairs, roomy)]
        # Without sharing, a batch is exactly `batch_size` pairs, so it gets room to spare.
        words = np.quantile(seen, WORD_QUANTILE) if share_premises else 1.2 * max(seen)
        words = max(words, 1 + premise_length + hypothesis_length)
        shapes.append(roomy._replace(words=8 * math.ceil(words / 8)))
    return shapes


def _shuffled_pairs(window: Window, share_premises: bool, rng: np.random.Generator) -> np.ndarray:
    if not share_premises:
        return rng.permutation(len(window.record))
    return np.argsort(rng.permutation(len(window.premises))[window.record], kind="stable")


def _buckets(needs: np.ndarray, bounds: Sequence[Sequence[int]]) -> np.ndarray:
    return np.argmax((needs[:, None] <= np.array(bounds)).all(axis=-1), axis=1)


def _length_bounds(
    needs: np.ndarray, longest: Lengths, count: int, premises_a_pair: float
) -> list[tuple[int, int]]:
    """Adds, one at a time, the pair of lengths that spares the most padding. Smallest first."""
    price = np.array([premises_a_pair, 1.0])
    levels = np.quantile(needs, np.linspace(0.05, 0.99, 24), axis=0, method="higher")
    candidates = np.array(list(itertools.product(*map(np.unique, levels.T))))
    kinds, counts = np.unique(needs, axis=0, return_counts=True)
    fits = (kinds <= candidates[:, None]).all(axis=-1)  # [candidates, kinds]
    offers = np.where(fits, (candidates @ price)[:, None], np.inf)

    bounds, paid = [], np.full(len(kinds), np.dot(longest, price))
    for _ in range(count - 1):
        savings = np.maximum(paid - offers, 0) @ counts
        if savings.max() == 0:
            break
        bounds.append(tuple(candidates[savings.argmax()].tolist()))
        paid = np.minimum(paid, offers[savings.argmax()])
    return [*sorted(bounds, key=lambda bound: np.dot(bound, price)), longest]


def _fill(window: Window, pairs: np.ndarray, shape: Shape) -> Iterator[tuple[list[int], int]]:
    """Batches of consecutive pairs, with their counts of words. Each closes when it is full."""
    batch: list[int] = []
    records: set[int] = set()
    words = {b""}
    for pair, record in zip(pairs.tolist(), window.record[pairs].tolist(), strict=True):
        tokens = window.hypotheses[pair]
        if record not in records:
            tokens = tokens + window.premises[record]
        count = len(words)
        words.update(tokens)
        records.add(record)
        if len(batch) == shape.pairs or len(records) > shape.premises or len(words) > shape.words:
            yield batch, count
            batch, records = [], {record}
            words = {b"", *window.hypotheses[pair], *window.premises[record]}
        batch.append(pair)
    if batch:
        yield batch, len(words)
