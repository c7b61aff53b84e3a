"""Sentences that have nothing to do with each other."""

import random
from collections.abc import Iterator

from cadan_tf.teaching.generators.corpus import NEUTRAL, WORD, Corpus, Example

LONGEST = 200  # Characters.


def unrelated(corpus: Corpus, rng: random.Random) -> Iterator[Example]:
    """Never two captions, which SNLI's workers took for one scene, and so for a contradiction."""
    sources = [corpus.prose, corpus.captions if rng.random() < 0.15 else corpus.prose]
    first, second = (rng.choice(pairs or corpus.prose) for pairs in rng.sample(sources, 2))
    premise = rng.choice(first[:2])
    if len(premise) < LONGEST and _apart(corpus, premise, second.hypothesis):
        yield Example(premise, second.hypothesis, NEUTRAL)


def distracted(corpus: Corpus, rng: random.Random) -> Iterator[Example]:
    """A pair keeps its label when its premise stands among sentences about other things."""
    pair, *others = rng.choices(corpus.prose, k=rng.choice((2, 2, 3)))
    parts = [pair.premise, *(rng.choice(other[:2]) for other in others)]
    whole = all(part.endswith(".") and len(part) < LONGEST for part in parts)
    if whole and all(_apart(corpus, part, pair.hypothesis) for part in parts[1:]):
        yield pair._replace(premise=" ".join(rng.sample(parts, len(parts))))


def _apart(corpus: Corpus, *sentences: str) -> bool:
    first, second = (
        {corpus.lemma(word) for word in WORD.findall(text) if corpus.part(word) or len(word) > 4}
        for text in sentences
    )
    return len(second) > 1 and not first & second
