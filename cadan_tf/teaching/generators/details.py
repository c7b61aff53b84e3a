"""A detail dropped, which leaves a sentence true, or added, which leaves it open."""

import random
import re
from collections.abc import Iterator

from cadan_tf.teaching.generators.corpus import ENTAILMENT, NEUTRAL, Corpus, Example
from cadan_tf.teaching.generators.negation import is_past

_ENDING = re.compile(r" (?:(?:in|on|at|during|after|before|by|last) [^,]+|yesterday|today)\.")


def detailed(corpus: Corpus, rng: random.Random) -> Iterator[Example]:
    text = rng.choice(corpus.sentences)
    if not (found := _ENDING.search(text)):
        return
    shorter = text[: found.start()] + "."
    words = shorter[:-1].split()
    has_verb = any(is_past(corpus, word) or word in ("is", "are", "was", "were") for word in words)
    if len(words) > 2 and has_verb and corpus.part(words[-1]):
        yield Example(text, shorter, ENTAILMENT)
        yield Example(shorter, text, NEUTRAL)
