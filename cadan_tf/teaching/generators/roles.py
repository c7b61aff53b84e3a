"""Who did what to whom: swapped roles, passives and subsequences, after Min et al. (2020)."""

import functools
import random
import re
from collections.abc import Iterator
from typing import NamedTuple

from cadan_tf.teaching.generators.corpus import (
    COMMON,
    CONTRADICTION,
    ENTAILMENT,
    NEUTRAL,
    WORD,
    Corpus,
    Example,
    sentence,
)
from cadan_tf.teaching.generators.negation import is_past

_MUTUAL = {"met", "married", "dated", "joined", "divorced", "faced", "encountered", "matched"}
# Each says the same of a, who acts, and b. The first is the commonest.
_ACTIONS = [*["{a} {v} {b}"] * 4, *["{b} was {v} by {a}"] * 3]
_ACTIONS += ["{a} has {v} {b}", "{b} has been {v} by {a}", "it was {a} who {v} {b}"]
_TRANSFERS = ["{a} {v} {b} {thing}", "{a} {v} {thing} to {b}"] * 2
_TRANSFERS += ["{b} was {v} {thing} by {a}", "{thing} was {v} to {b} by {a}"]
_RECEIPTS = ["{b} got {thing} from {a}", "{b} received {thing} from {a}"]
_GIVING = "handed passed mailed sent sold lent offered awarded issued loaned shipped leased fed"
_CONTEXTS = ("{} and {}", "{}, but {}", "{} while {}", "{}. Then {}", "{} because {}")
_DOUBTS = ("if {}, {}", "either {}, or {}")
_FRONTED = re.compile(r"((?:In|On|At|After|Before|During|When|Because|Since) [^,]+), ([^,]+)\.")
_NOUN_PHRASE = re.compile(r"\b(?:[Tt]he|[Aa]n?|[Hh]is|[Hh]er|[Oo]ur|[Mm]y) ([a-z]+)\b(?!['-])")
_UNDIRECTED = re.compile(r"\b(and|with|is|are|was|were|near|next|beside|of|as|like)\b(?! \w+ed by)")


class Cast(NamedTuple):
    actors: list[str]
    names: list[str]
    verbs: list[str]
    giving: list[str]
    things: list[str]
    comparatives: list[tuple[str, str]]  # Each with its opposite, or "".
    settings: list[str]


def events(corpus: Corpus, rng: random.Random) -> Iterator[Example]:
    """Sentences built of the corpus's words, in which only the grammar tells the roles."""
    cast = _cast(corpus)
    a, b, c, d = (
        rng.choice(cast.names) if rng.random() < 0.3 else f"the {actor}"
        for actor in rng.sample(cast.actors, 4)
    )
    if len({a, b, c, d}) < 4:
        return
    verb, other_verb = rng.sample(cast.verbs, 2)
    forms, thing = _ACTIONS, f"{rng.choice(('a', 'the'))} {rng.choice(cast.things)}"
    shape = rng.choice(("plain",) * 4 + ("transfer", "comparison") * 2 + ("two", "clause") * 2)
    if shape == "transfer":
        forms, verb = _TRANSFERS, rng.choice(cast.giving)
    elif shape == "comparison":
        (verb, opposite), be = rng.choice(cast.comparatives), rng.choice(("is", "was"))
        forms = [f"{{a}} {be} {{v}} than {{b}}"]
        forms += [f"{{b}} {be} {opposite} than {{a}}"] * bool(opposite)

    def told(a: str, b: str, v: str = verb, forms: list[str] = forms) -> str:
        return rng.choice(forms).format(a=a, b=b, v=v, thing=thing)

    fact, stranger, true = told(a, b), rng.choice([(a, c), (c, b)]), ENTAILMENT
    if shape == "two":
        clauses = rng.sample([fact, told(c, d, rng.choice((verb, other_verb)))], 2)
        context, stranger = rng.choice(_CONTEXTS * 2 + _DOUBTS), rng.choice([(a, d), (c, b)])
        fact, true = context.format(*clauses), NEUTRAL if context in _DOUBTS else ENTAILMENT
    elif shape == "clause":  # "The aide who called the judge paid the clerk" ends in a false claim.
        asides = (f"who {other_verb} {c}", f"whom {c} {other_verb}", f"near {c}", f"behind {c}")
        fact, stranger = f"{a} {rng.choice(asides)} {verb} {b}", (c, b)
    if shape != "comparison" and rng.random() < 0.6:
        fact += f" {rng.choice(cast.settings)}"
    said = forms + _RECEIPTS * (shape == "transfer" and verb != "offered")
    yield Example(sentence(fact), sentence(told(a, b, forms=said)), true)
    if true == ENTAILMENT:
        yield Example(sentence(fact), sentence(told(b, a, forms=said)), CONTRADICTION)
    if shape in ("two", "clause") or rng.random() < 0.15:
        yield Example(sentence(fact), sentence(told(*stranger)), NEUTRAL)


def reordered(corpus: Corpus, rng: random.Random) -> Iterator[Example]:
    """A real sentence's words in another order, which changes its meaning or keeps it."""
    text = rng.choice(corpus.sentences)
    if found := _FRONTED.fullmatch(text):
        moved = sentence(f"{found[2]} {found[1][0].lower()}{found[1][1:]}")
        yield _either_way(text, moved, ENTAILMENT, rng)
    if (found := re.search(r"\b(\w+) and (\w+)\b", text)) and rng.random() < 0.5:
        left, right = found.groups()
        if corpus.part(left) == corpus.part(right) != "" and (right, "and") in corpus.bigrams:
            yield Example(text, text.replace(found[0], f"{right} and {left}"), ENTAILMENT)
    nouns = [
        found
        for found in _NOUN_PHRASE.finditer(text)
        if corpus.part(found[1]) == "n" and corpus.may_use(found[1])
        if corpus.part("".join(WORD.findall(text[found.end() :])[:1])) != "n"
    ]
    if len(nouns) > 1 and nouns[0][1] != nouns[1][1] and rng.random() < 0.4:
        first, second = nouns[:2]
        between = text[first.end() : second.start(1)]
        verbs = [word for word in WORD.findall(between) if corpus.part(word) == "v"]
        if verbs and not _UNDIRECTED.search(between) and not _MUTUAL.intersection(verbs):
            swapped = (
                f"{text[: first.start(1)]}{second[1]}{between}{first[1]}{text[second.end() :]}"
            )
            yield _either_way(text, sentence(swapped), CONTRADICTION, rng)


def _either_way(one: str, other: str, label: str, rng: random.Random) -> Example:
    premise, hypothesis = rng.sample([one, other], 2)
    return Example(premise, hypothesis, label)


@functools.cache
def _cast(corpus: Corpus) -> Cast:
    """WordNet's topics are 5 for animals, 6 for artefacts, 14 for groups and 18 for people."""
    meanings, wordnet = corpus.meanings, corpus.wordnet
    nouns = {w: m.topic for w, m in meanings.items() if m.key[0] == "n" and corpus.lemma(w) == w}
    before_than = {word for word, following in corpus.bigrams if following == "than"}
    comparatives = {
        lemma: word
        for word in sorted(before_than)
        if word.endswith("er") and word.islower() and corpus.may_use(word)
        for lemma, part in wordnet.lemmas(word)
        if part == "a" and lemma != word
    }
    opposites = {
        word: [
            comparatives.get(opposite, "")
            for *_, meaning in wordnet.senses(lemma)[:3]
            for opposite in wordnet.linked_words(lemma, meaning, "!")
        ]
        for lemma, word in comparatives.items()
    }
    endings = (
        re.search(r"\b(in|at|on|during|after|last) [\w ]{4,20}\.", x) for x in corpus.sentences
    )
    return Cast(
        actors=[word for word, topic in nouns.items() if topic in (5, 14, 18)],
        names=[
            word
            for word, count in corpus.counts.items()
            if word.istitle() and count >= COMMON and not corpus.counts[word.lower()]
            if (word, "s") in corpus.bigrams and corpus.may_use(word)
        ],
        verbs=[
            word
            for word, count in corpus.counts.items()
            if count >= COMMON and is_past(corpus, word) and corpus.may_use(word)
            if (word, "by") in corpus.bigrams and word not in _MUTUAL
            if 9 in wordnet.senses(word)[0][2].frames  # "Somebody verbs somebody".
        ],
        giving=list(filter(corpus.may_use, _GIVING.split())),
        things=[word for word, topic in nouns.items() if topic == 6],
        comparatives=[(word, max(found, default="")) for word, found in opposites.items()],
        settings=[found[0] for found in endings if found],
    )
