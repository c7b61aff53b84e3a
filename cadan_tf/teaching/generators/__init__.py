"""Pairs whose labels follow by rule, made by editing real sentences.

A generator draws once from a `Corpus`, and gives a few pairs that differ little and have different
labels, or none if what it drew does not suit it. The rules read English.
"""

import random
from collections.abc import Callable, Iterable, Iterator

from cadan_tf.teaching.generators import (
    details,
    logic,
    negation,
    numbers,
    quantifiers,
    roles,
    topics,
    words,
)
from cadan_tf.teaching.generators.corpus import Corpus, Example

GENERATORS: dict[str, Callable[[Corpus, random.Random], Iterable[Example]]] = {
    "unrelated": topics.unrelated,
    "distracted": topics.distracted,
    "negation": negation.negated,
    "details": details.detailed,
    "implied": logic.implied,
    "numbers": numbers.compared,
    "quantifiers": quantifiers.quantified,
    "words": words.substituted,
    "events": roles.events,
    "word_order": roles.reordered,
}
PATIENCE = 20_000  # Draws without a new pair, after which the corpus counts as used up.


def generate(kind: str, corpus: Corpus, seed: int) -> Iterator[Example]:
    """Distinct pairs of one kind, for as long as the corpus gives any."""
    rng, seen, idle = random.Random(f"{kind} {seed}"), set(), 0
    while (idle := idle + 1) < PATIENCE:
        for example in GENERATORS[kind](corpus, rng):
            if example[:2] not in seen:
                seen.add(example[:2])
                idle = 0
                yield example
