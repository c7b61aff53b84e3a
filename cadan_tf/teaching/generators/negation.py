"""Negation of either sentence, of both, or of a clause that does not matter."""

import random
import re
from collections.abc import Iterator

from cadan_tf.teaching.generators.corpus import (
    CONTRADICTION,
    ENTAILMENT,
    NEUTRAL,
    WORD,
    Corpus,
    Example,
)

_AUXILIARIES = {"is", "are", "was", "were", "will", "can", "could", "should", "would"}
_PERFECT = re.compile(r"(has|have|had) (been|\w+ed)\b")
_SUBCLAUSE = re.compile(r"\b(that|which|who|when|while|because|and|but|as|after|before|since)\b|,")
_CONTRACTED = {"will": "won't", "can": "can't"}


def negated(corpus: Corpus, rng: random.Random) -> Iterator[Example]:
    if rng.random() < 0.3:  # What is left open stays open, whatever its wording.
        premise, claim, label = rng.choice(corpus.plain_pairs)
        if label == NEUTRAL and (denial := negate(corpus, claim, rng)):
            yield Example(premise, denial, NEUTRAL)
        return
    premise, claim = corpus.entailed(rng)
    denial, same_denial = (negate(corpus, claim, rng) for _ in range(2))
    aside = rng.choice(corpus.sentences)
    denied_aside = negate(corpus, aside, rng)
    if not (denial and same_denial and denied_aside):
        return
    joined = [
        (_joined(corpus, claim, denied_aside, rng), claim, denial),
        (_joined(corpus, same_denial, aside, rng), denial, claim),
    ]
    fact, follows, conflicts = rng.choice(
        [(premise, claim, denial)] * 2 + [(denial, same_denial, premise)] * 3 + joined
    )
    yield Example(fact, follows, ENTAILMENT)
    yield Example(fact, conflicts, CONTRADICTION)


def negate(corpus: Corpus, text: str, rng: random.Random) -> str | None:
    """A plain sentence with its main verb negated, if that verb can be told."""
    if _SUBCLAUSE.search(text) or text.startswith(("A ", "An ")):
        return None
    for found in list(WORD.finditer(text))[1:7]:
        word, before, after = found[0], text[: found.start()], text[found.end() :]
        if word in _AUXILIARIES or _PERFECT.match(word + after):
            if before == "There " and after.startswith((" a ", " an ")):
                return f"There {word} no {after.split(' ', 2)[2]}"
            forms = [f"{word} not", _CONTRACTED.get(word, f"{word}n't")] * 3 + [f"{word} never"]
        elif word in ("has", "have", "had") and is_past(corpus, "".join(after.split()[:1])):
            forms = [f"{word} not", f"{word}n't", f"{word} never"]
        elif is_past(corpus, word) and not after.startswith(" by "):
            forms = [f"{do} {corpus.lemma(word)}" for do in ("did not", "didn't")] * 2
            forms.append(f"never {word}")
        elif corpus.part(word) == "v" or word in ("has", "have", "had"):
            return None
        else:
            continue
        return before + rng.choice(forms) + after
    return None


def is_past(corpus: Corpus, word: str) -> bool:
    inflected = corpus.part(word) == "v" and corpus.lemma(word) != word
    return inflected and word.islower() and not word.endswith(("s", "ing", "en", "wn"))


def _joined(corpus: Corpus, one: str, other: str, rng: random.Random) -> str:
    first, second = rng.sample([one, other], 2)
    if corpus.counts[second.split()[0].lower()] > corpus.counts[second.split()[0]]:
        second = second[0].lower() + second[1:]
    return f"{first[:-1]}{rng.choice([', but', ', and', ', although', ';'])} {second}"
