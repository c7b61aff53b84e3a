"""Chooses a data set's words and their vectors."""

import collections
import dataclasses
import zlib
from collections.abc import Iterable

import numpy as np

from data_pipelines.base import console
from data_pipelines.preparing.staging import Staging
from data_pipelines.text.lexicon import find_lexicon, is_chinese_word
from data_pipelines.text.tokenizer import Tokenizer
from data_pipelines.text.vocabulary import RESERVED
from data_pipelines.vectors import word_vectors

# A word without a pretrained vector needs this many uses. The rest teach the model "unknown".
MIN_COUNT = 2
CHINESE_SHARE = 0.05  # Of the tokens: from there on, the default vectors are multilingual.


@dataclasses.dataclass(frozen=True)
class Words:
    tokenizer: Tokenizer
    words: list[str]
    table: np.ndarray | None
    source: str | None


def choose_words(staging: Staging, source: str | None, extra_words: int, min_count: int) -> Words:
    """The vocabulary of the training split. Staged Chinese text is segmented along the way.

    `source` is a vector file, `hf://MODEL`, "none", or None for the language's default model.
    """
    lexicon = find_lexicon(_sentences(staging))
    tokenizer = _segment(staging, lexicon)
    counts = _count(staging)
    found = _pretrained(source, counts, extra_words)
    if found is None:
        return Words(tokenizer, [*RESERVED, *_frequent(counts, min_count)], None, None)

    if lexicon and (more := set(filter(is_chinese_word, found.words)) - set(lexicon)):
        tokenizer = _segment(staging, sorted(more.union(lexicon)))
        counts = _count(staging)
    known = set(found.words)
    covered = sum(count for word, count in counts.items() if word in known) / max(counts.total(), 1)
    console.notice(
        f"{'Vectors' if covered >= 0.5 else 'warning: vectors'} from {found.source} cover "
        f"{covered:.1%} of the training tokens, and {len(known & counts.keys()):,} of "
        f"{len(counts):,} distinct words."
    )
    others = [word for word in _frequent(counts, min_count) if word not in known]
    width, scale = found.table.shape[1], found.table.std()
    table = np.vstack(
        [
            np.zeros((len(RESERVED), width)),
            found.table,
            *(_random(word).normal(0, scale, width) for word in others),
        ],
        dtype=np.float32,
    )
    return Words(tokenizer, [*RESERVED, *found.words, *others], table, found.source)


def _pretrained(
    source: str | None, counts: collections.Counter[str], extra_words: int
) -> word_vectors.WordVectors | None:
    if source == "none":
        return None
    chinese = sum(count for word, count in counts.items() if is_chinese_word(word[0] * 2))
    chosen = source or word_vectors.default_source(chinese > CHINESE_SHARE * counts.total())
    try:
        return word_vectors.load_vectors(chosen, counts, extra_words, Tokenizer().spell)
    except word_vectors.HubUnreachable:
        if source:
            raise
        console.notice(
            f"warning: {chosen} cannot be reached, so the word table will be learned from your "
            "pairs alone. Pretrained vectors do better: give a file with --vectors."
        )
        return None


def _segment(staging: Staging, lexicon: list[str]) -> Tokenizer:
    tokenizer = Tokenizer(lexicon)
    if lexicon:
        staging.respell(tokenizer.spell)
    return tokenizer


def _sentences(staging: Staging) -> Iterable[str]:
    return (sentence for pair in staging.sentences("train") for sentence in pair)


def _count(staging: Staging) -> collections.Counter[str]:
    return collections.Counter(word for text in _sentences(staging) for word in text.split())


def _frequent(counts: collections.Counter[str], min_count: int) -> list[str]:
    words = (word for word, count in counts.items() if count >= min_count)
    return sorted(words, key=lambda word: (-counts[word], word))


def _random(word: str) -> np.random.Generator:
    """A word gets the same stand-in vector in every data set."""
    return np.random.default_rng(zlib.crc32(word.encode()))
