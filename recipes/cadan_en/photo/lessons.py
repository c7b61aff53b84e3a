"""All that the photo's part learns from: real photos, imagined ones, and pairs about both."""

import dataclasses
import re
from collections.abc import Callable, Sequence

import numpy as np

from cadan_tf.teaching.generators.corpus import CONTRADICTION, ENTAILMENT
from cadan_tf.teaching.held_out import bare
from recipes.cadan_en import imagined, pairs
from recipes.cadan_en.photo import examples
from recipes.cadan_en.photo.examples import Shown
from recipes.cadan_en.photo.flickr import Described

FITTED = 600  # Real photos by which a caption's vector is made to look like a photo's.
VAGUE = (
    "Someone took a picture of this.",
    "Here is a photo.",
    "Something is going on.",
    "A scene.",
)
_NEGATIVE = re.compile(r"\b(no|not|nobody|nothing|none|neither|never|without)\b|n't", re.IGNORECASE)


@dataclasses.dataclass(frozen=True)
class Lessons:
    photos: np.ndarray  # Unit vectors, the real ones first.
    real: int
    told: list[str]  # All that is known to be true of each.
    shown: list[Shown]


def gather(
    real: Sequence[Described],
    features: np.ndarray,
    embed: Callable[[list[str]], np.ndarray],
    ask: examples.Ask,
) -> Lessons:
    barred, couples = pairs.test_premises(), imagined.couples()
    captions = [caption for couple in couples for caption in couple.captions]
    directions = _unit(features)
    known = embed([photo.captions[0] for photo in real[:FITTED]])
    photos = np.vstack([directions, _as_photos(embed(captions), known, directions[:FITTED])])
    vague = [premise for premise in VAGUE if bare(premise) not in barred]
    couples = [
        dataclasses.replace(couple, premise=vague[0]) if bare(couple.premise) in barred else couple
        for couple in couples
    ]
    of_photos = [
        *examples.snli(real, ask),
        *examples.crossed(real, directions, vague, ask),
        *examples.imagined(couples, len(real)),
    ]
    told = [" ".join(photo.captions) for photo in real] + captions
    for pair in of_photos:
        if pair.label == ENTAILMENT and not _NEGATIVE.search(pair.claim):
            told[pair.photo] += " " + pair.claim
    others = examples.beside_the_point(pairs.written(), 8_000, len(photos))
    shown = [pair for pair in (*of_photos, *others) if bare(pair.premise) not in barred]
    return Lessons(photos, len(real), told, shown)


def wanted_support(pair: Shown, concepts: np.ndarray, told: set[int]) -> np.ndarray:
    """For each word of a claim: 1 if its photo has it, -1 if it makes the claim false, or NaN."""
    if pair.kind == "beside_the_point" or _NEGATIVE.search(pair.claim):
        return np.where(concepts > 0, np.nan, 0)
    other = -1 if pair.label == CONTRADICTION else 0 if pair.kind == "imagined" else np.nan
    return np.array([0 if not row else 1 if row in told else other for row in concepts.tolist()])


def _as_photos(captions: np.ndarray, known: np.ndarray, photos: np.ndarray) -> np.ndarray:
    """A photo is its caption, scaled and shifted, and all else that it shows (Nukrai et al. 2022).

    The scale, the shift and that rest are those of the `known` captions and their `photos`.
    """
    rng, centred = np.random.default_rng(0), known - known.mean(axis=0)
    scale = (centred * photos).sum() / (centred**2).sum()
    rests = photos - photos.mean(axis=0) - scale * centred
    first, second = rests[rng.integers(len(rests), size=(2, len(captions)))]
    # Some photos show their subject more plainly than others.
    plainness = rng.uniform(0.8, 1.4, (len(captions), 1))
    shift = photos.mean(axis=0) - scale * (known.mean(axis=0) - captions.mean(axis=0))
    own = plainness * scale * (captions - captions.mean(axis=0))
    return _unit(shift + own + (first - second) / 2**0.5)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
