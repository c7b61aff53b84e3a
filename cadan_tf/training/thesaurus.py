"""Fills a `Relations` layer with what WordNet says of a vocabulary."""

import collections
import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np

from cadan_tf.layers.relations import FAMILIES, Relation
from data_pipelines.text.series import MONTHS, NUMBERS, WEEKDAYS
from data_pipelines.text.wordnet import Key, Synset, WordNet

SENSES, RAREST_SENSE = 5, 0.06  # The meanings that a word keeps, and their least share of its uses.
DEPTH = 7  # Steps from a word to the broadest that it is linked with.
# WordNet's acts, animals, artefacts, body, food, people, plants and substances.
CONCRETE = {4, 5, 6, 8, 13, 18, 20, 27}
CATEGORY = 80  # Meanings under one, from which it counts as a category, as "fruit" does.
SLOTS_A_LINK = 3


@dataclasses.dataclass(frozen=True)
class Thesaurus:
    """The arguments of `Relations.remember`."""

    words: np.ndarray
    links: np.ndarray


def build_thesaurus(wordnet: WordNet, words: Sequence[str]) -> Thesaurus:
    lemma_of = {word: found[0][0] for word in words if (found := wordnet.lemmas(word))}
    numbers = {lemma: n for n, lemma in enumerate(dict.fromkeys(lemma_of.values()), 1)}
    # A lemma has the meanings of all its forms: "closed" brings its adjective's to "close".
    senses: dict[int, dict[Key, tuple[str, Synset]]] = collections.defaultdict(dict)
    for word, lemma in lemma_of.items():
        for share, own, synset in wordnet.senses(word)[:SENSES]:
            if share >= RAREST_SENSE:
                senses[numbers[lemma]][synset.key] = own, synset
    # The lemmas that a meaning, or a word, stands for.
    holders: dict[str | Key, list[int]] = {word: [numbers[x]] for word, x in lemma_of.items()}
    for number, meanings in senses.items():
        for key in meanings:
            holders.setdefault(key, []).append(number)

    rows: dict[int, dict[int, Relation]] = collections.defaultdict(dict)
    for relation in (Relation.NARROWER, Relation.DERIVED, Relation.SYNONYM, Relation.OPPOSITE):
        for number, meanings in senses.items():
            targets = (
                x for sense in meanings.values() for x in _related(wordnet, *sense, relation)
            )
            for other in (n for target in targets for n in holders.get(target, []) if n != number):
                rows[number][other] = relation
                if relation != Relation.NARROWER:
                    rows[other][number] = relation
    starts, links = _interleaved(rows)

    table = np.zeros((len(words), 4 + FAMILIES), np.float32)
    families: dict[Key, int] = {}
    for row, word in zip(table, words, strict=True):
        number = numbers.get(lemma_of.get(word, ""), 0)
        row[:4] = number, starts.get(number, 0), *_place_in_series(word)
        row[4:] = [
            families.setdefault(parent.key, len(families) + 1) if parent else 0
            for parent in _parents(wordnet, word)
        ]
    return Thesaurus(table, links)


def _related(
    wordnet: WordNet, lemma: str, synset: Synset, relation: Relation
) -> Iterator[str | Key]:
    """The words, and the meanings, to which one meaning of a word has a relation."""
    similar = wordnet.follow(synset, "&")  # An adjective's cluster, or the head of it.
    if relation == Relation.SYNONYM:
        yield from (other.key for other in (synset, *similar))
    elif relation == Relation.DERIVED:
        yield from wordnet.linked_words(lemma, synset, "+", "\\", "<")
    elif relation == Relation.OPPOSITE:
        yield from wordnet.linked_words(lemma, synset, "!")
        yield from (x.key for near in (synset, *similar) for x in wordnet.follow(near, "!"))
    else:
        # A place is in its region, and one action can entail another.
        symbols, level = ("@", "@i", "*", *["#p"] * (synset.topic == 15)), [synset]
        for _ in range(DEPTH):
            level = [parent for child in level for parent in wordnet.follow(child, *symbols)]
            yield from (parent.key for parent in level)


def _parents(wordnet: WordNet, word: str) -> list[Synset | None]:
    """What a word is a kind of: as a noun, as a concrete noun more broadly, and otherwise."""

    def parent(synset: Synset | None) -> Synset | None:
        above = wordnet.follow(synset, "@", "@i", "&") if synset else []
        return above[0] if above else None

    senses = [synset for share, _, synset in wordnet.senses(word) if share >= RAREST_SENSE]
    noun = next((synset for synset in senses if synset.key[0] == "n"), None)
    other = next((synset for synset in senses if synset.key[0] != "n"), None)
    category = parent(noun) if noun and noun.topic in CONCRETE else None
    while category and wordnet.count_kinds(category.key) < CATEGORY:
        category = parent(category)
    return [
        parent(noun),
        category if category and category.topic in CONCRETE else None,
        parent(other),
    ]


def _place_in_series(word: str) -> tuple[int, int]:
    for series, ordered in enumerate((MONTHS, WEEKDAYS), 2):
        if word in ordered:
            return series, ordered.index(word)
    return (1, NUMBERS[word]) if word in NUMBERS else (0, 0)


def _interleaved(rows: dict[int, dict[int, Relation]]) -> tuple[dict[int, int], np.ndarray]:
    """Slides each sparse row to where it meets no other's entries (Tarjan and Yao 1979)."""
    links = np.zeros(1 + SLOTS_A_LINK * sum(map(len, rows.values())) + len(rows), np.float32)
    starts, rng = {}, np.random.default_rng(0)
    for number, row in sorted(rows.items(), key=lambda item: -len(item[1])):
        free, tries = np.zeros(0, int), 64
        while not len(free):
            free, tries = rng.integers(len(links), size=tries), min(4 * tries, 1 << 20)
            for other in row:
                free = free[links[(free + other) % len(links)] == 0]
        starts[number] = int(free[0])
        links[(free[0] + np.array([*row])) % len(links)] = 8 * number + np.array([*row.values()])
    return starts, links
