"""Describes each word of a corpus by the company that it keeps."""

import array
import collections
import dataclasses
import itertools
from collections.abc import Iterable

import numpy as np

from data_pipelines.base.errors import CadanError

MIN_COUNT = 2
MIN_WORDS = 10
MAX_WORDS = 50_000
CONTEXTS = 2_000
WINDOW = 5

_BLOCK = 1 << 20
_NO_WORD = 0


@dataclasses.dataclass(frozen=True)
class WordContexts:
    words: list[str]  # Frequent words first.
    weights: np.ndarray  # float32 [words, contexts]; the contexts are the first of `words`.
    tokens: int


def count_contexts(sentences: Iterable[list[str]]) -> WordContexts:
    """The positive pointwise mutual information of words with the frequent words near them."""
    ids: dict[str, int] = collections.defaultdict(itertools.count(_NO_WORD + 1).__next__)
    stream = array.array("i")
    for sentence in sentences:
        stream.extend(ids[word] for word in sentence)
        stream.extend([_NO_WORD] * WINDOW)  # So that no window reaches into the next sentence.
    text = np.asarray(stream)

    frequency = np.bincount(text, minlength=1)
    frequency[_NO_WORD] = 0
    kept = np.argsort(-frequency, kind="stable")[:MAX_WORDS]
    kept = kept[frequency[kept] >= MIN_COUNT]
    rank = np.full(len(frequency), len(kept))
    rank[kept] = np.arange(len(kept))

    counts = np.zeros((len(kept), min(CONTEXTS, len(kept))), np.float32)
    for start in range(0, len(text), _BLOCK):
        _add_neighbours(counts, rank[text[start : start + _BLOCK + WINDOW]])
    if np.count_nonzero(counts.any(axis=1)) < MIN_WORDS:
        raise CadanError(
            f"The text has fewer than {MIN_WORDS} words that recur in a sentence with others. "
            "Give more text, a sentence or a paragraph a line."
        )
    spellings = ["", *ids]
    return WordContexts([spellings[i] for i in kept], _ppmi(counts), int(frequency.sum()))


def _add_neighbours(counts: np.ndarray, ranks: np.ndarray) -> None:
    """Counts each pair that starts within the block, a near one for more, as GloVe does."""
    for distance in range(1, WINDOW + 1):
        left, right = ranks[:-distance][:_BLOCK], ranks[distance:][:_BLOCK]
        for word, context in ((left, right), (right, left)):
            known = (word < counts.shape[0]) & (context < counts.shape[1])
            cells, times = np.unique(
                word[known] * counts.shape[1] + context[known], return_counts=True
            )
            counts.reshape(-1)[cells] += times / distance


def _ppmi(counts: np.ndarray) -> np.ndarray:
    """Works in place, since the table can be 400 MB."""
    # The power keeps rare contexts from looking significant by chance, as in word2vec.
    expected = counts.sum(axis=0) ** 0.75
    counts /= np.maximum(counts.sum(axis=1, keepdims=True), 1e-9)
    counts *= expected.sum() / np.maximum(expected, 1e-9)
    return np.log(np.maximum(counts, 1, out=counts), out=counts)
