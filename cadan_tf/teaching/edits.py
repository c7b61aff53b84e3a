"""Small changes to a sentence, which often change what follows from it."""

import collections
import re
from collections.abc import Iterable, Iterator

import numpy as np

WORD = re.compile(r"[^\W\u3400-\u9fff]+|\w")  # Each Chinese character counts as a word.
GROWTH = 20  # Characters that a splice may add. Captions are longer than hypotheses.


def spliced(sentence: str, donor: str, rng: np.random.Generator) -> str:
    """The start of one and the end of the other, joined at a word that both have, if any."""
    donor_words = list(WORD.finditer(donor))[1:]
    splices = [
        splice
        for own in list(WORD.finditer(sentence))[1:]
        for other in donor_words
        if own[0] == other[0]
        for splice in (
            sentence[: own.start()] + donor[other.start() :],
            donor[: other.start()] + sentence[own.start() :],
        )
        if len(splice) <= len(sentence) + GROWTH and splice not in (sentence, donor)
    ]
    return splices[rng.integers(len(splices))] if splices else sentence


class Substitutes:
    """The words that some sentences have between the same two neighbours."""

    def __init__(self, sentences: Iterable[str]):
        words = collections.defaultdict(list)
        for sentence in sentences:
            for word, neighbours in _slots(sentence):
                words[neighbours].append(word[0])
        self._words = dict(words)

    def swapped(self, sentence: str, rng: np.random.Generator) -> str:
        """With one word replaced, if any can be. Frequent substitutes are likelier."""
        swaps = []
        for word, neighbours in _slots(sentence):
            choices = self._words.get(neighbours, [word[0]])
            other = choices[rng.integers(len(choices))]
            if other.casefold() != word[0].casefold():
                swaps.append(sentence[: word.start()] + other + sentence[word.end() :])
        return swaps[rng.integers(len(swaps))] if swaps else sentence


def _slots(sentence: str) -> Iterator[tuple[re.Match[str], tuple[str, str]]]:
    """Each word and its neighbours. The first word, mostly an article, is left alone."""
    words = list(WORD.finditer(sentence))
    texts = [*(word[0].casefold() for word in words), ""]
    for index in range(1, len(words)):
        yield words[index], (texts[index - 1], texts[index + 1])
