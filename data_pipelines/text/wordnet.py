"""Reads Princeton's WordNet 3 (Miller 1995) from its database files."""

import collections
import dataclasses
import functools
from collections.abc import Iterable, Iterator
from pathlib import Path

from data_pipelines.base.errors import CadanError

PARTS = {"n": "noun", "v": "verb", "a": "adj", "r": "adv"}
# WordNet lists no function words, so it takes these for iodine, helium, an inch and the like.
FUNCTION_WORDS = frozenset(
    """a about am an and are as at be been being but by can could did do does for had has have he
    her him his i in is it its may me might must my no not of on or our she so than that the their
    them then there they this to us was we were what who why will with would you your""".split()
)
_ENDINGS = {
    "n": "s: ses:s xes:x zes:z ches:ch shes:sh men:man ies:y",
    "v": "s: ies:y es: ed:e ed: ing:e ing:",
    "a": "er: est: er:e est:e",
    "r": "",
}

Key = tuple[str, int]  # A part of speech, and a place in its file.


@dataclasses.dataclass(frozen=True)
class Synset:
    """One meaning, with the words that have it."""

    key: Key
    topic: int  # The number of its lexicographer file, such as 5 for animals.
    words: list[str]
    links: list[tuple[str, Key, int, int]]  # Symbol, target, and the two words from 1, or 0s.
    frames: frozenset[int]  # A verb's sentence patterns.


class WordNet:
    def __init__(self, folder: Path):
        self._folder = folder
        self._synsets = {s.key: s for part in PARTS for s in self._read_synsets(part)}
        self._irregular = {
            (form, part): lemmas
            for part, name in PARTS.items()
            for form, *lemmas in self._lines(f"{name}.exc")
        }
        counts = {
            (key.partition("%")[0], " nvara"[int(key.partition("%")[2][0])], int(number)): int(seen)
            for key, number, seen in self._lines("cntlist.rev")
        }
        self._senses: dict[str, list[tuple[float, Synset]]] = collections.defaultdict(list)
        for part, name in PARTS.items():
            for lemma, _, size, *rest in self._lines(f"index.{name}"):
                for number, place in enumerate(rest[-int(size) :], 1):
                    weight = counts.get((lemma, part, number), 0) + 1 / number
                    self._senses[lemma].append((weight, self._synsets[part, int(place)]))

    def lemmas(self, word: str) -> list[tuple[str, str]]:
        """Each dictionary form and part of speech that a word may have, the likeliest first."""
        if word in FUNCTION_WORDS or len(word) < 2 or not word.isalpha():
            return []
        weights = {
            (lemma, part): sum(w for w, synset in self._senses[lemma] if synset.key[0] == part)
            for part in PARTS
            for lemma in (word, *self._stems(word, part))
            if lemma in self._senses and lemma not in FUNCTION_WORDS
        }
        return sorted(filter(weights.get, weights), key=lambda found: -weights[found])

    @functools.cache  # noqa: B019  A WordNet lives as long as its command.
    def senses(self, word: str) -> list[tuple[float, str, Synset]]:
        """The share of a word's uses that each meaning has, with its lemma, the largest first."""
        found = [
            (weight, lemma, synset)
            for lemma, part in self.lemmas(word)
            for weight, synset in self._senses[lemma]
            if synset.key[0] == part
        ]
        total = sum(weight for weight, *_ in found)
        shares = [(weight / total, lemma, synset) for weight, lemma, synset in found]
        return sorted(shares, key=lambda sense: -sense[0])

    def follow(self, synset: Synset, *symbols: str) -> list[Synset]:
        """The meanings that links with these symbols lead to: "@" is "is a kind of"."""
        return [self._synsets[key] for symbol, key, *_ in synset.links if symbol in symbols]

    @functools.cache  # noqa: B019
    def count_kinds(self, key: Key) -> int:
        """How many meanings lie under one, at any depth."""
        return sum(1 + self.count_kinds(kind.key) for kind in self.follow(self._synsets[key], "~"))

    def linked_words(self, lemma: str, synset: Synset, *symbols: str) -> list[str]:
        """The words that links from this very word lead to: "!" is its opposite."""
        return [
            self._synsets[key].words[target - 1]
            for symbol, key, source, target in synset.links
            if symbol in symbols and source and synset.words[source - 1] == lemma
        ]

    def _stems(self, word: str, part: str) -> Iterable[str]:
        rules = (rule.split(":") for rule in _ENDINGS[part].split())
        regular = (word[: -len(old)] + new for old, new in rules if word.endswith(old))
        return self._irregular.get((word, part)) or (stem for stem in regular if len(stem) > 1)

    def _read_synsets(self, part: str) -> Iterator[Synset]:
        for place, topic, _, size, *rest in self._lines(f"data.{PARTS[part]}"):
            end = 2 * int(size, 16)
            words = [word.partition("(")[0].lower() for word in rest[:end:2]]
            count, *rest = rest[end:]
            fields = (rest[4 * n : 4 * n + 4] for n in range(int(count)))
            links = [
                (symbol, (kind.replace("s", "a"), int(to)), *divmod(int(ends, 16), 256))
                for symbol, to, kind, ends in fields
            ]
            frames = frozenset(map(int, rest[4 * int(count) + 2 :: 3]))
            yield Synset((part, int(place)), int(topic), words, links, frames)

    def _lines(self, name: str) -> list[list[str]]:
        try:
            lines = (self._folder / name).read_text("utf-8").splitlines()
        except OSError as error:
            raise CadanError(
                f"{error.filename}: {error.strerror}. Give the folder of WordNet 3's database "
                "files, which Debian's wordnet-base puts in /usr/share/wordnet."
            ) from None
        # The licence is indented, and a definition follows a bar.
        return [line.partition("|")[0].split() for line in lines if not line.startswith(" ")]
