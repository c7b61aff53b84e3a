"""All, most, some and none: of things, of people and of times."""

import random
import re
from collections.abc import Iterator

from cadan_tf.teaching.generators.corpus import Corpus, Example, one_of_each, sentence
from cadan_tf.teaching.generators.negation import is_past, negate

# The cases in which a quantifier holds: of none (0), of a few (1), of most (2) or of all (3).
ALL, MOST, SOME, NONE, NOT_ALL = {3}, {2, 3}, {1, 2, 3}, {0}, {0, 1, 2}
_OF_PLURALS = {
    **dict.fromkeys(("all", "all the", "all of the"), ALL),
    **dict.fromkeys(("most", "most of the"), MOST),
    **dict.fromkeys(("some", "some of the"), SOME),
    **dict.fromkeys(("no", "none of the"), NONE),
    **dict.fromkeys(("not all", "not all of the"), NOT_ALL),
    "only some of the": {1, 2},
    "only a few": {1},
}
_OF_SINGULARS = {"every": ALL, "each": ALL, "at least one": SOME, "no": NONE, "not every": NOT_ALL}
_PRONOUNS = {
    **dict.fromkeys(("everyone", "everybody"), ALL),
    **dict.fromkeys(("someone", "somebody"), SOME),
    **dict.fromkeys(("nobody", "no one"), NONE),
    "not everyone": NOT_ALL,
}
_ADVERBS = {"always": ALL, "usually": MOST, "sometimes": SOME, "never": NONE, "rarely": {1}}
_SINGULAR = {"are": "is", "were": "was", "have": "has", "will": "will", "can": "can", "had": "had"}
_SUBJECT = re.compile(r"(?:The (?:[a-z]+ )??)?(\w+) (\w+)( [^,]*\.)")


def quantified(corpus: Corpus, rng: random.Random) -> Iterator[Example]:
    """Puts quantifiers on the subject of a real sentence, or on its verb."""
    text = rng.choice(corpus.sentences)
    if not (found := _SUBJECT.fullmatch(text)) or len(text) > 70:
        return
    noun, verb, rest = found[1].lower(), found[2], found[3]
    past = is_past(corpus, verb)
    claims: dict[str, set[int]] = {}
    plural = corpus.part(noun) == "n" and corpus.lemma(noun) != noun
    if plural and (past or verb in _SINGULAR):
        singular = f"{corpus.lemma(noun)} {_SINGULAR.get(verb, verb)}{rest}"
        claims |= {f"{word} {singular}": cases for word, cases in _OF_SINGULARS.items()}
        claims |= {f"{word} {noun} {verb}{rest}": cases for word, cases in _OF_PLURALS.items()}
        if denial := negate(corpus, f"Some {noun} {verb}{rest}", rng):
            claims[denial] = NOT_ALL
    elif noun in ("he", "she", "they", "we") and past:
        claims = {f"{word} {verb}{rest}": cases for word, cases in _PRONOUNS.items()}
    elif rng.random() < 0.15 and corpus.part(verb) == "v" and verb.endswith("s"):
        before = text[: found.start(2)]
        claims = {f"{before}{word} {verb}{rest}": cases for word, cases in _ADVERBS.items()}
    elif rng.random() < 0.05 and verb in ("is", "are"):
        adverbs = (_ADVERBS | {"not always": NOT_ALL}).items()
        claims = {f"{text[: found.end(2)]} {word}{rest}": cases for word, cases in adverbs}
    if claims:
        claims = {sentence(claim): cases for claim, cases in claims.items()}
        premise = rng.choice(list(claims))
        yield from one_of_each(premise, claims.pop(premise), claims, rng)
