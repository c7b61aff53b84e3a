"""Pairs in which the photo decides. The text model labels some of them, by reading captions."""

import collections
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cadan_tf.teaching.generators.corpus import CONTRADICTION, ENTAILMENT, NEUTRAL, Example
from recipes.cadan_en.imagined import Couple
from recipes.cadan_en.photo.concepts import groups
from recipes.cadan_en.photo.flickr import Described

LABELS = [CONTRADICTION, ENTAILMENT, NEUTRAL]
CAPTIONS = 5  # Of each photo in Flickr30k.
LOOK_ALIKES = 40  # The nearest photos, among which a false one is drawn half of the time.
LONGEST_CLAIM = 14  # Words of a caption that serves as a claim.
NEGATIVE = re.compile(r"\b(no|not|nobody|nothing|none|neither|never|without)\b|n't", re.IGNORECASE)
_DENIALS = (
    (r"^(There is|There are|The photo shows|I can see) (an?|some|(?=people))\b ?", r"\1 no "),
    (r"^There is an? ", "There isn't any "),
    (r"^(Someone|Somebody|A person) ", "Nobody "),
    (r"^An? (\w+ is )", r"No \1"),
    (r"^((?:This|That|These|It|They|The \w+) (?:is|are)) ", r"\1 not "),
    (r"^((?:This|That|These|It|They|The \w+) (?:is|are)) ", r"\1n't "),
    (r"^(The \w+ has) an? ", r"\1 no "),
)

Ask = Callable[[Sequence[tuple[str, str]]], np.ndarray]  # Probabilities in the order of LABELS.


class Shown(NamedTuple):
    photo: int
    premise: str
    claim: str
    label: str
    kind: str


def snli(photos: Sequence[Described], ask: Ask) -> Iterator[Shown]:
    """SNLI's workers saw no photo. What they left open is settled if other captions settle it."""
    asked = [(row, pair) for row, photo in enumerate(photos) for pair in photo.pairs]
    left_open = [(row, pair.hypothesis) for row, pair in asked if pair.label == NEUTRAL]
    # These levels settle a third, as people who see the photo do.
    labels = _by_captions(photos, left_open, ask, entailed=0.6, contradicted=0.3)
    settled = dict(zip(left_open, labels, strict=True))
    for row, pair in asked:
        label = settled.get((row, pair.hypothesis), pair.label)
        yield Shown(row, pair.premise, pair.hypothesis, label, "snli")


def crossed(
    photos: Sequence[Described], directions: np.ndarray, vague: Sequence[str], ask: Ask
) -> Iterator[Shown]:
    """Each true claim with its photo, with a photo that it is false of, and with a word changed."""
    rng = np.random.default_rng(0)
    true = [(row, claim) for row, photo in enumerate(photos) for claim in _true_claims(photo)]
    nearest = np.argsort(-directions @ directions.T)[:, 1 : 1 + LOOK_ALIKES]
    others = [
        (int(rng.choice(nearest[row] if rng.random() < 0.5 else len(photos))), claim)
        for row, claim in true
    ]
    changed = _Changer(photos, rng)
    labels = _by_captions(photos, others, ask, entailed=0.8, contradicted=0.6)
    for (row, claim), (other, _), label in zip(true, others, labels, strict=True):
        premise = vague[int(rng.integers(len(vague)))]
        yield Shown(row, premise, claim, ENTAILMENT, "crossed")
        if label != NEUTRAL:
            yield Shown(other, premise, claim, label, "crossed")
        if rng.random() < 0.5 and (false := changed(claim, photos[row])):
            yield Shown(row, premise, false, CONTRADICTION, "crossed")


def imagined(couples: Sequence[Couple], first_photo: int) -> Iterator[Shown]:
    """Their photos are numbered in order from `first_photo`."""
    for number, couple in enumerate(couples):
        for side in (0, 1):
            claims = {
                ENTAILMENT: [*couple.claims[side], couple.shared],
                CONTRADICTION: couple.claims[1 - side],
                NEUTRAL: [couple.unseen],
            }
            photo = first_photo + 2 * number + side
            for label, texts in claims.items():
                yield from (Shown(photo, couple.premise, x, label, "imagined") for x in texts)


def denied(pairs: Sequence[Shown], share: float) -> Iterator[Shown]:
    """Short claims turned into their denials, which turns their labels."""
    rng, turned = np.random.default_rng(0), {ENTAILMENT: CONTRADICTION, CONTRADICTION: ENTAILMENT}
    for pair in pairs:
        if pair.label == NEUTRAL or len(pair.claim.split()) > 8 or NEGATIVE.search(pair.claim):
            continue
        denials = [re.sub(a, b, pair.claim) for a, b in _DENIALS if re.match(a, pair.claim)]
        if denials and rng.random() < share:
            claim = denials[rng.integers(len(denials))]
            yield pair._replace(claim=claim, label=turned[pair.label], kind="denied")


def beside_the_point(pairs: Sequence[Example], count: int, photos: int) -> Iterator[Shown]:
    """Pairs with a photo that has nothing to do with them, which must leave their label alone."""
    rng = np.random.default_rng(0)
    for row in rng.permutation(len(pairs))[:count]:
        premise, claim, label = pairs[row]
        yield Shown(int(rng.integers(photos)), premise, claim, label, "beside_the_point")


def _true_claims(photo: Described) -> list[str]:
    short = [caption for caption in photo.captions[:2] if len(caption.split()) <= LONGEST_CLAIM]
    return [*short, *(pair.hypothesis for pair in photo.pairs if pair.label == ENTAILMENT)]


def _by_captions(
    photos: Sequence[Described],
    claims: Sequence[tuple[int, str]],
    ask: Ask,
    entailed: float,
    contradicted: float,
) -> list[str]:
    """One caption is enough to entail a claim, but to contradict it they must agree."""
    captions = [np.resize(photo.captions, CAPTIONS) for photo in photos]
    answers = ask([(str(caption), claim) for row, claim in claims for caption in captions[row]])
    against, towards, _ = answers.reshape(len(claims), CAPTIONS, -1).T
    return [
        ENTAILMENT
        if most > entailed
        else CONTRADICTION
        if mean > contradicted and most < 0.2
        else NEUTRAL
        for most, mean in zip(towards.max(axis=0), against.mean(axis=0), strict=True)
    ]


class _Changer:
    """Swaps a word for a rival that no caption has, drawn as often as captions use it."""

    def __init__(self, photos: Sequence[Described], rng: np.random.Generator):
        self._rng = rng
        self._uses = collections.Counter(w for x in photos for w in _words(" ".join(x.captions)))
        self._rivals: dict[str, list[list[str]]] = {}
        for _, members in groups():
            for member in members:
                for word in member:
                    self._rivals.setdefault(word, [x for x in members if x is not member])

    def __call__(self, claim: str, photo: Described) -> str | None:
        told = {word.removesuffix("s") for word in _words(" ".join(photo.captions))}
        swaps = [
            (word, rival[0])
            for word in _words(claim)
            for rival in self._rivals.get(word, ())
            if self._uses[rival[0]] and told.isdisjoint(x.removesuffix("s") for x in rival)
        ]
        if not swaps:
            return None
        chances = np.sqrt([self._uses[rival] for _, rival in swaps])
        word, rival = swaps[self._rng.choice(len(swaps), p=chances / chances.sum())]
        return re.sub(rf"\b{word}\b", rival, claim, count=1, flags=re.IGNORECASE)


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())
