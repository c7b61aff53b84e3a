"""All that the photo's part learns from: real photos, imagined ones, and pairs about both."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np

from cadan_tf.teaching.generators.corpus import CONTRADICTION, ENTAILMENT
from cadan_tf.teaching.held_out import bare
from recipes.cadan_en import imagined, pairs
from recipes.cadan_en.photo import concepts, examples, settings, things
from recipes.cadan_en.photo.examples import NEGATIVE, Shown
from recipes.cadan_en.photo.flickr import Described

FITTED = 600  # Real photos by which a caption's vector is made to look like a photo's.
VAGUE = (
    "Someone took a picture of this.",
    "Here is a photo.",
    "Something is going on.",
    "A scene.",
)
# How plainly an imagined photo shows its subject, at least and at most. A Flickr photo has 1.
SCENE, LONE_THING = (0.9, 1.8), (1.3, 2.3)
DENIED = 0.35  # The share of claims that also come as denials, among those that can.


@dataclasses.dataclass(frozen=True)
class Lessons:
    photos: np.ndarray  # Unit vectors, the real ones first.
    real: int
    told: list[str]  # All that is known to be true of each.
    shown: list[Shown]


def gather(
    real: Sequence[Described],
    features: np.ndarray,
    objects: Sequence[concepts.Thing],
    embed: Callable[[list[str]], np.ndarray],
    ask: examples.Ask,
) -> Lessons:
    barred, couples = pairs.test_premises(), imagined.couples()
    captions = [caption for couple in couples for caption in couple.captions]
    directions = _unit(features)
    known = embed([photo.captions[0] for photo in real[:FITTED]])
    names = [concepts.caption(thing.name) for thing in objects]
    made = (
        _as_photos(embed(texts), plainness, known, directions[:FITTED])
        for texts, plainness in ((captions, SCENE), (names, LONE_THING))
    )
    photos = np.vstack([directions, *made])
    vague = [premise for premise in VAGUE if bare(premise) not in barred]
    couples = [
        dataclasses.replace(couple, premise=vague[0]) if bare(couple.premise) in barred else couple
        for couple in couples
    ]
    told = [" ".join(photo.captions) for photo in real] + captions + names
    of_photos = [
        *examples.snli(real, ask),
        *examples.crossed(real, directions, vague, ask),
        *examples.imagined(couples, len(real)),
        *things.named(objects, len(real) + len(captions)),
        *things.sighted(objects, told[: -len(names)]),
        *settings.placed(told[: -len(names)]),
    ]
    of_photos += list(examples.denied([x for x in of_photos if x.kind != "snli"], DENIED))
    for pair in of_photos:
        if pair.label == ENTAILMENT and not NEGATIVE.search(pair.claim):
            told[pair.photo] += " " + pair.claim
    others = examples.beside_the_point(pairs.written(), 8_000, len(photos))
    shown = [pair for pair in (*of_photos, *others) if bare(pair.premise) not in barred]
    return Lessons(photos, len(real), told, shown)


def wanted_support(pair: Shown, concepts: np.ndarray, told: set[int]) -> np.ndarray:
    """For each word of a claim: 1 if its photo has it, -1 if it makes the claim false, or NaN."""
    if pair.kind == "beside_the_point" or NEGATIVE.search(pair.claim):
        return np.where(concepts > 0, np.nan, 0)
    other = (
        -1 if pair.label == CONTRADICTION else 0 if pair.kind in ("imagined", "named") else np.nan
    )
    return np.array([0 if not row else 1 if row in told else other for row in concepts.tolist()])


def _as_photos(
    captions: np.ndarray, plainness: tuple[float, float], known: np.ndarray, photos: np.ndarray
) -> np.ndarray:
    """A photo is its caption, scaled and shifted, and all else that it shows (Nukrai et al. 2022).

    The scale, the shift and that rest are those of the `known` captions and their `photos`.
    """
    rng, centred = np.random.default_rng(0), known - known.mean(axis=0)
    scale = (centred * photos).sum() / (centred**2).sum()
    rests = photos - photos.mean(axis=0) - scale * centred
    first, second = rests[rng.integers(len(rests), size=(2, len(captions)))]
    shift = photos.mean(axis=0) - scale * (known.mean(axis=0) - captions.mean(axis=0))
    own = rng.uniform(*plainness, (len(captions), 1)) * scale * (captions - captions.mean(axis=0))
    return _unit(shift + own + (first - second) / 2**0.5)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
