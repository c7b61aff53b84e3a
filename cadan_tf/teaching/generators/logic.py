"""What follows from a labelled pair, whatever its words."""

import random
import re
from collections.abc import Iterator

from cadan_tf.teaching.generators.corpus import (
    CONTRADICTION,
    ENTAILMENT,
    NEUTRAL,
    Corpus,
    Example,
    is_plain,
)
from cadan_tf.teaching.generators.negation import negate

_OF_THE_DENIAL = {ENTAILMENT: CONTRADICTION, NEUTRAL: NEUTRAL, CONTRADICTION: ENTAILMENT}
_NOT = re.compile(r"\b(is|are|was|were|has|have|had|could|should|would|will|can)(?: ?not|n't)\b")


def implied(corpus: Corpus, rng: random.Random) -> Iterator[Example]:
    """Denying a claim swaps entailment and contradiction, and a contradiction holds both ways.

    Both need labels that were given strictly, so this draws on `corpus.strict` alone.
    """
    if not corpus.strict:
        return
    premise, claim, label = rng.choice(corpus.strict)
    affirmed = _NOT.sub(r"\1", claim, count=1)
    if label == CONTRADICTION and rng.random() < 0.15:
        yield Example(claim, premise, label)
    elif affirmed != claim and is_plain(affirmed):
        yield Example(premise, affirmed, _OF_THE_DENIAL[label])
    elif is_plain(claim) and rng.random() < 0.4 and (denial := negate(corpus, claim, rng)):
        yield Example(premise, denial, _OF_THE_DENIAL[label])
