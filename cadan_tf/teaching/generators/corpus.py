"""The sentences that generators edit, and what they need to know of the words in them."""

import collections
import functools
import itertools
import random
import re
from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from typing import NamedTuple

from data_pipelines.text.wordnet import Synset, WordNet

ENTAILMENT, NEUTRAL, CONTRADICTION = "entailment", "neutral", "contradiction"

WORD = re.compile(r"[A-Za-z]+")
_PLAIN = re.compile(r"[A-Z][\w$,:.'%-]*( [\w$,:.'%-]+){2,17}\.")
# Words under which an edit's label would no longer follow.
_TRICKY = re.compile(
    r"n't|\b(not|no|nobody|nothing|none|never|cannot|neither|without|all|every\w*|each|any\w*|"
    r"some\w*|few|many|most|only|if|unless|or|whether|than|may|might|maybe|too|also|always)\b",
    re.IGNORECASE,
)
COMMON = 8  # Uses of a word in the corpus, from which a generator may put it in.
CLEAR = 0.55  # The share of a word's uses from which one meaning stands for it.


class Example(NamedTuple):
    premise: str
    hypothesis: str
    label: str


class Corpus:
    """Training pairs to draw on.

    Args:
        prose: Pairs of any kind but captions.
        captions: Pairs that describe photos, in which two sentences are taken for one scene.
        strict: Those of `prose` whose labels any careful reader would give.
        wordnet: The dictionary.
        held_out: Words that no generator may put in or take out, so that tests can use them.
    """

    def __init__(
        self,
        prose: Sequence[Example],
        captions: Sequence[Example],
        strict: Sequence[Example],
        wordnet: WordNet,
        held_out: Collection[str] = (),
    ):
        self.prose, self.captions, self.strict, self.wordnet = prose, captions, strict, wordnet
        self._held_out = {self.lemma(word) for word in held_out}
        # Captions are alike, and would crowd out the rest.
        mixed = [*prose, *captions[::4]]
        self.plain_pairs = [pair for pair in mixed if all(map(is_plain, pair[:2]))]
        texts = list(dict.fromkeys(text for pair in mixed for text in pair[:2]))
        self.sentences = list(filter(is_plain, texts))
        self._entailed = [pair for pair in self.plain_pairs if pair.label == ENTAILMENT]
        spelled = [WORD.findall(text) for text in texts]
        self.counts = collections.Counter(word for words in spelled for word in words[1:])
        self.bigrams = {pair for words in spelled for pair in itertools.pairwise(words)}

    def entailed(self, rng: random.Random) -> tuple[str, str]:
        """A plain sentence, and one that follows from it: itself, or one that a person wrote."""
        if self._entailed and rng.random() < 0.5:
            return rng.choice(self._entailed)[:2]
        return (rng.choice(self.sentences),) * 2

    def lemma(self, word: str) -> str:
        return next((lemma for _, lemma, _ in self.wordnet.senses(word.lower())), word.lower())

    def may_use(self, word: str) -> bool:
        return self.lemma(word) not in self._held_out

    def part(self, word: str) -> str:
        """The likeliest part of speech, as WordNet's letter, or "" for a function word."""
        return next((synset.key[0] for *_, synset in self.wordnet.senses(word.lower())), "")

    @functools.cached_property
    def meanings(self) -> dict[str, Synset]:
        """The common words that have one clear meaning and may be used."""
        return {
            word: senses[0][2]
            for word, count in self.counts.items()
            if count >= COMMON and self.may_use(word)
            if (senses := self.wordnet.senses(word.lower())) and senses[0][0] >= CLEAR
        }


def is_plain(sentence: str) -> bool:
    """Whether a sentence is short, whole and affirmative."""
    return bool(_PLAIN.fullmatch(sentence)) and not (_TRICKY.search(sentence) or ". " in sentence)


def one_of_each(
    premise: str, known: Set[int], claims: Mapping[str, Set[int]], rng: random.Random
) -> Iterator[Example]:
    """A claim for each label. The premise and each claim come with the cases in which they hold."""
    by_label = collections.defaultdict(list)
    for claim, cases in claims.items():
        label = ENTAILMENT if known <= cases else NEUTRAL if known & cases else CONTRADICTION
        by_label[label].append(claim)
    for label, found in by_label.items():
        yield Example(premise, rng.choice(found), label)


def sentence(text: str) -> str:
    """With a capital, a full stop, and "a" or "an" as the next word wants."""
    text = re.sub(r"\b([Aa])n? (?=([aeiou])?)", lambda m: f"{m[1]}{'n' * bool(m[2])} ", text)
    return text[0].upper() + text[1:].removesuffix(".") + "."
