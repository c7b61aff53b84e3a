"""Finds the passages of a document that bear on a claim."""

import collections
import dataclasses
import itertools
import math
import re
from collections.abc import Iterator

from export.predicting.questions import most_tokens

_END = re.compile(r"""[.!?…]+["'”’)\]]*(?=\s)|[。！？]+|\n\s*\n|\n(?=\s*(?:[-*•]|\d+[.)])\s)""")
_ABBREVIATION = re.compile(r"\b(?:[a-z]|mrs?|ms|dr|prof|st|no|vs|inc|ltd|co|jr)\.$", re.IGNORECASE)
_TERM = re.compile(r"[\u3400-\u9fff]|\w+")
STEM = 5  # Letters by which two words count as one.
JOINED = 3  # The most sentences in one passage.


@dataclasses.dataclass(frozen=True)
class Passage:
    """Sentences of the document, in its order, and where each stands in it."""

    text: str
    spans: tuple[tuple[int, int], ...]


class Document:
    """`limit` is how many tokens of a passage the model reads."""

    def __init__(self, text: str, limit: int):
        self._text, self._limit = text, limit
        self._spans = [piece for span in _sentences(text) for piece in self._fitted(*span)]
        self._terms = [_terms(text[start:end]) for start, end in self._spans]
        self._holders = collections.defaultdict(list)
        for number, terms in enumerate(self._terms):
            for term in terms:
                self._holders[term].append(number)

    def passages(self, claim: str, count: int) -> list[Passage]:
        """Up to `count` single sentences and a few joined ones. The closest sentence is first."""
        wanted = _terms(claim)
        ranked = self._ranked(wanted, count)
        # A claim may draw on several sentences, and a sentence may lean on the one before it.
        covering, best = [ranked[0]], ranked[0]
        while len(covering) < JOINED:
            wanted -= self._terms[covering[-1]]
            [other] = self._ranked(wanted, 1)
            if not wanted & self._terms[other]:
                break
            covering.append(other)
        groups = [[best], covering[:2], covering, [max(best - 1, 0), best], *([n] for n in ranked)]
        found = dict.fromkeys(map(self._passage, groups))
        return [x for x in found if len(x.spans) == 1 or most_tokens(x.text) <= self._limit]

    def _ranked(self, terms: set[str], count: int) -> list[int]:
        """The sentences with most of the terms, where a rare term counts for more."""
        scores = collections.Counter(dict.fromkeys(range(min(count, len(self._spans))), 0.0))
        for term in sorted(terms):
            holders = self._holders.get(term, [])
            rarity = math.log(1 + len(self._spans) / max(len(holders), 1))
            scores.update(dict.fromkeys(holders, rarity))
        return [number for number, _ in scores.most_common(count)]

    def _passage(self, numbers: list[int]) -> Passage:
        spans = tuple(self._spans[number] for number in sorted(set(numbers)))
        return Passage(" ".join(self._text[start:end] for start, end in spans), spans)

    def _fitted(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """A sentence whole, or in halves that the model can read whole, cut at a space if any."""
        if most_tokens(self._text[start:end]) <= self._limit or end - start < 2:
            yield start, end
            return
        middle = (start + end) // 2
        middle = max(self._text.rfind(" ", (start + middle) // 2, middle) + 1, 0) or middle
        yield from (*self._fitted(start, middle), *self._fitted(middle, end))


def _sentences(text: str) -> Iterator[tuple[int, int]]:
    start = 0
    for end in (*(found.end() for found in _END.finditer(text)), len(text)):
        if end < len(text) and _ABBREVIATION.search(text, max(end - 6, 0), end):
            continue
        if sentence := text[start:end].strip():
            first = text.index(sentence[0], start)
            yield first, first + len(sentence)
        start = end


def _terms(text: str) -> set[str]:
    """Its words, and each two neighbours."""
    words = _TERM.findall(text.casefold())
    stems = [word.removesuffix("s")[:STEM] if word.isalpha() else word for word in words]
    return {*stems, *map(" ".join, itertools.pairwise(stems))}
