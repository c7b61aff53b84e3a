"""Pretrained vectors for a vocabulary, from a vector file or from a model on the hub."""

import dataclasses
import itertools
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import TypeVar

import numpy as np

from data_pipelines.base import console
from data_pipelines.base.errors import CadanError
from data_pipelines.base.hub import SCHEME, HubUnreachable
from data_pipelines.vectors import vector_files
from data_pipelines.vectors.hub_vectors import TokenTable

__all__ = ["HubUnreachable", "WordVectors", "default_source", "load_vectors", "scale_like_glove"]

Fold = Callable[[list[str]], list[str]]
"""Maps raw words to the tokenizer's spelling of each, with a space between tokens."""

_Item = TypeVar("_Item")

_GLOVE_SCALE = 0.35
_CHUNK = 4096


@dataclasses.dataclass(frozen=True)
class WordVectors:
    words: list[str]
    table: np.ndarray  # float32 [words, width]
    source: str  # For a model on the hub, with its commit.


def default_source(chinese: bool) -> str:
    model = "paraphrase-multilingual-MiniLM-L12-v2" if chinese else "all-MiniLM-L6-v2"
    return f"{SCHEME}sentence-transformers/{model}"


def load_vectors(source: str, wanted: Collection[str], extra_words: int, fold: Fold) -> WordVectors:
    """Vectors of the source's `extra_words` most frequent words, and of each wanted word it has.

    `source` is a vector file or `hf://MODEL[@REVISION]`. Words are in folded spelling.
    Raises `HubUnreachable` if the model is not cached and this machine is offline.
    """
    if source.startswith(SCHEME):
        tokens = TokenTable(source)
        source, vectors = tokens.source, _from_hub(tokens, wanted, extra_words, fold)
    else:
        vectors = _from_file(source, set(wanted), extra_words, fold)
    if not vectors:
        raise CadanError(
            f"{source}: it has a vector for none of the data's words. "
            "Use vectors of the data's language, or --vectors none."
        )
    return WordVectors(list(vectors), np.stack(list(vectors.values()), dtype=np.float32), source)


def scale_like_glove(vectors: np.ndarray) -> np.ndarray:
    """Gives each vector's entries the size of GloVe's, which the training recipes are set for."""
    size = np.sqrt(np.mean(np.square(vectors), axis=-1, keepdims=True))
    return vectors * (_GLOVE_SCALE / np.maximum(size, 1e-12))


def _from_file(
    source: str, wanted: set[str], extra_words: int, fold: Fold
) -> dict[str, np.ndarray]:
    vectors: dict[str, np.ndarray] = {}
    closeness: dict[str, tuple[bool, bool]] = {}
    rows = console.progress(vector_files.read_rows(source), what="Reading vectors", unit="words")
    for word, row in _folded(rows, lambda row: row.word, fold):
        # Files list frequent words first, so among equally close spellings the first one stays.
        how_close = (row.word == word, row.word.islower())
        if word in vectors:
            take = how_close > closeness[word]
        else:
            take = word in wanted or len(vectors) < extra_words
        if take:
            vectors[word], closeness[word] = row.vector(), how_close
    return vectors


def _from_hub(
    tokens: TokenTable, wanted: Collection[str], extra_words: int, fold: Fold
) -> dict[str, np.ndarray]:
    frequent: dict[str, None] = {}
    for word, _ in _folded(tokens.whole_words(), str, fold):
        if len(frequent) >= extra_words:
            break
        frequent[word] = None
    return {
        word: scale_like_glove(direction)
        for word in frequent | dict.fromkeys(sorted(wanted))
        if (direction := tokens.direction(word)) is not None
    }


def _folded(
    items: Iterable[_Item], spelling: Callable[[_Item], str], fold: Fold
) -> Iterator[tuple[str, _Item]]:
    """The items that the tokenizer could meet as one word, each with that word."""
    remaining = (item for item in items)
    while chunk := list(itertools.islice(remaining, _CHUNK)):
        for item, folded in zip(chunk, fold([spelling(item) for item in chunk]), strict=True):
            word = folded.replace(" ", "")
            if word and (word == folded or all(map(_is_han, spelling(item)))):
                yield word, item


def _is_han(character: str) -> bool:
    """Chinese has no spaces to go by: a run of its characters is a word if the lexicon says so."""
    return "IDEOGRAPH-" in unicodedata.name(character, "")
