"""Fills a `Concepts` layer: which words stand for things to see, and how these are related."""

import collections
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cadan_tf.layers.concepts import RELATIVES
from cadan_tf.training.thesaurus import CONCRETE
from data_pipelines.text.series import NUMBERS
from data_pipelines.text.wordnet import WordNet

RIVALS = Path(__file__).parents[1] / "scenes" / "rivals.txt"
COUNT = 6_000  # At a byte a number, their vectors take 4.6 MB.
LEAST_USES = 12  # In captions and claims, of a word that is not among the rivals.
SPREAD = 0.025  # About how much a concept's cosine varies from photo to photo.

Group = tuple[list[str], list[list[str]]]  # General words, and each member's synonyms.


class Thing(NamedTuple):
    name: str
    kind: str
    synonyms: list[str]
    rivals: list[str]


def groups() -> list[Group]:
    """A line is `HEAD/HEAD: MEMBER/SYNONYM, MEMBER, ...`, with `-` for no head."""
    lines = (line.split(": ") for line in RIVALS.read_text("utf-8").splitlines())
    return [(heads.split("/"), [x.split("/") for x in rest.split(", ")]) for heads, rest in lines]


def caption(name: str) -> str:
    return f"a photo of {name}"


class Lexicon:
    """The concepts by name, compounds first, and the concept that each word stands for."""

    def __init__(self, words: Sequence[str], used: Iterable[str], wordnet: WordNet):
        """`used` has the words of captions and claims, as often as they are used."""
        self._wordnet, self._groups, known = wordnet, groups(), set(words)
        terms = (x for heads, members in self._groups for x in itertools.chain(heads, *members))
        self._listed = dict.fromkeys(x for x in terms if x != "-" and known.issuperset(x.split()))
        self._gerunds = {
            lemma: word
            for word in reversed(words)
            for lemma, part in wordnet.lemmas(word)
            if word.endswith("ing") and part == "v" and lemma != word
        }
        self.compounds = [term for term in self._listed if len(term.split()) == 2]
        uses = collections.Counter(self._name(word) for word in used if word in known)
        names = itertools.chain(
            ["", *self.compounds],
            (self._name(part) or part for term in self._listed for part in term.split()),
            (name for name, count in uses.most_common() if count >= LEAST_USES),
            map(self._name, filter(self._is_concrete, words)),
        )
        self.names = list(dict.fromkeys(names))[:COUNT]
        self._rows = {name: row for row, name in enumerate(self.names)}
        self.rows = np.array([self.row(word) for word in words])

    def row(self, word: str) -> int:
        """That of the word, or else of a synonym or the nearest general word; 0 for none."""
        names = itertools.chain([self._name(word) or word], self._stand_ins(word))
        return next(filter(None, map(self._rows.get, names)), 0)

    def things(self) -> list[Thing]:
        """The members of groups that are objects or animals, and not colours, acts or people."""
        things = []
        for heads, members in self._groups:
            members = [known for x in members if (known := [w for w in x if w in self._rows])]
            concrete = sum(self._is_concrete(member[0].split()[-1]) for member in members)
            if heads[0] == "-" or len(members) < 3 or concrete < 0.7 * len(members):
                continue
            for member in members:
                rivals = [other[0] for other in members if other is not member]
                things.append(Thing(member[0], heads[0], member, rivals))
        return things

    def weights(self, embed: Callable[[list[str]], np.ndarray]) -> dict[str, np.ndarray]:
        """Those of `Concepts`, less `typical`."""
        vectors = embed(list(map(caption, self.names[1:])))
        table = np.pad(vectors - vectors.mean(axis=0), ((1, 0), (0, 0))) / SPREAD
        compounds = np.transpose([list(map(self.row, term.split())) for term in self.compounds])
        relatives = self._relatives(table).reshape(len(table), -1)
        return {"rows": self.rows, "table": table, "compounds": compounds, "relatives": relatives}

    def _relatives(self, table: np.ndarray) -> np.ndarray:
        """`[concepts, 2, RELATIVES]`: each one's closest rivals, and its kinds."""
        rivals: dict[int, list[int]] = collections.defaultdict(list)
        kinds: dict[int, list[list[int]]] = collections.defaultdict(list)
        for heads, names in self._groups:
            members = [[self._rows[x] for x in member if x in self._rows] for member in names]
            leaders = [member[0] for member in members if member]
            for head in filter(None, map(self._rows.get, heads)):
                kinds[head].append(leaders)
            for member in members:
                for row in member:
                    rivals[row] += leaders
                    kinds[row].insert(0, member)
        relatives = np.zeros((len(table), 2, RELATIVES))
        for row in rivals.keys() | kinds.keys():
            in_turn = itertools.chain(*itertools.zip_longest(*kinds[row], fillvalue=row))
            own = [other for other in dict.fromkeys(in_turn) if other != row]
            others = sorted(set(rivals[row]) - {row, *own}, key=lambda x: -table[x] @ table[row])
            for side, found in zip(relatives[row], (others, own), strict=True):
                side[: len(found)] = found[:RELATIVES]
        return relatives

    def _name(self, word: str) -> str:
        """A noun's singular, a verb's -ing form, a numeral's word, and "" for a function word."""
        if word in self._listed:
            return word
        if word.isdecimal():
            return next((name for name, value in NUMBERS.items() if str(value) == word), "")
        forms = [
            self._gerunds.get(lemma, lemma) if part == "v" else lemma
            for lemma, part in self._wordnet.lemmas(word)
        ]
        return next(filter(self._listed.__contains__, forms), forms[0] if forms else "")

    def _is_concrete(self, word: str) -> bool:
        senses = self._wordnet.senses(word)
        return bool(senses) and senses[0][2].topic in CONCRETE - {18, 4}  # Not people or acts.

    def _stand_ins(self, word: str) -> Iterator[str]:
        for _, _, synset in self._wordnet.senses(word)[:1]:
            parents = self._wordnet.follow(synset, "@") if self._is_concrete(word) else []
            yield from (name for meaning in (synset, *parents) for name in meaning.words)
