"""One word replaced by its opposite, a sister, a synonym or a broader word."""

import functools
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
    sentence,
)
from cadan_tf.teaching.generators.negation import negate

# WordNet's animals, artefacts, body, food, plants and substances.
EXCLUSIVE = {5, 6, 8, 13, 20, 27}
NAMED = {10, 15, 28}  # Languages, places and times, which exclude each other only as names.
_ENDING = re.compile(r"(ing|ed|est|er|s)$")


def substituted(corpus: Corpus, rng: random.Random) -> Iterator[Example]:
    premise, claim = corpus.entailed(rng)
    words, shared = [*WORD.findall(claim), ""], WORD.findall(premise)
    place = rng.randrange(1, len(words) - 1) if len(words) > 2 else 0
    word = words[place]
    if word not in corpus.meanings or words.count(word) != 1 or word not in shared:
        return

    def edited(others: list[str]) -> str | None:
        """With one of `others` that the corpus has beside the word's own neighbours."""
        fitting = [
            other
            for other in others
            if other not in (*shared, *words) and (words[place - 1], other) in corpus.bigrams
            if not words[place + 1] or (other, words[place + 1]) in corpus.bigrams
        ]
        return sentence(re.sub(rf"\b{word}\b", rng.choice(fitting), claim)) if fitting else None

    opposite, sister, synonym, broader = map(edited, _substitutes(corpus, word))
    if conflicting := opposite or sister:
        yield Example(premise, conflicting, CONTRADICTION)
        if rng.random() < 0.4 and (denial := negate(corpus, conflicting, rng)):
            yield Example(premise, denial, ENTAILMENT)
    if synonym:
        yield Example(premise, synonym, ENTAILMENT)
    if broader and (conflicting or rng.random() < 0.5):
        yield Example(premise, broader, ENTAILMENT)
        yield Example(broader, claim, NEUTRAL)


@functools.cache
def _substitutes(corpus: Corpus, word: str) -> list[list[str]]:
    """Opposites, sisters, synonyms and broader words, each in the word's own form."""
    follow, meaning = corpus.wordnet.follow, corpus.meanings[word]
    noun = meaning.key[0] == "n"
    parents = follow(meaning, "@", "@i") if noun else []
    grandparents = [above for parent in parents for above in follow(parent, "@")]
    ancestors = [*parents, *grandparents, *(x for up in grandparents for x in follow(up, "@"))]
    exclusive = meaning.topic in (NAMED if word.istitle() else EXCLUSIVE)
    sisters = [x for parent in parents for x in follow(parent, "~", "~i") if x is not meaning]
    groups = (
        [x for near in (meaning, *follow(meaning, "&")[:1]) for x in follow(near, "!")],
        sisters * exclusive,
        [meaning],
        ancestors * (meaning.topic in {*EXCLUSIVE, 18} and word.islower()),  # 18 is people.
    )
    spellings, form = _spellings(corpus), _form(corpus, word)
    return [[w for x in group for w in spellings.get((x.key, form), [])] for group in groups]


@functools.cache
def _spellings(corpus: Corpus) -> dict[tuple[object, str], list[str]]:
    spellings: dict[tuple[object, str], list[str]] = {}
    for word, meaning in corpus.meanings.items():
        spellings.setdefault((meaning.key, _form(corpus, word)), []).append(word)
    return spellings


def _form(corpus: Corpus, word: str) -> str:
    """Equal for words that can take each other's place: "ran" and "walked", but not "runs"."""
    if corpus.lemma(word) == word.lower():
        return "name" if word.istitle() else "base"
    ending = _ENDING.search(word)
    return ending[0] if ending else "s" if corpus.part(word) == "n" else "ed"
