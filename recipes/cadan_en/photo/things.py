"""Pairs that name one thing, which a photo shows or does not."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from cadan_tf.teaching.generators.corpus import CONTRADICTION, ENTAILMENT, NEUTRAL
from recipes.cadan_en.photo.concepts import Thing
from recipes.cadan_en.photo.examples import Shown

# A premise that points at the photo, and a claim that names what is in it.
SIGHTING = (
    *(("Here is a snapshot.", x) for x in ("There is {a}.", "There is {a} in the picture.", "{a}")),
    *(("Something is in view.", x) for x in ("I can see {a}.", "The photo shows {a}.", "{A}.")),
    ("They sent a picture.", "{A} is in it."),
    ("They sent a picture.", "It is a picture of {a}."),
)
NAMING = (
    *SIGHTING,
    *(("Look at this.", claim) for claim in ("This is {a}.", "It's {a}.", "That is {a}.")),
    ("This is some kind of {kind}.", "The {kind} is {a}."),
    ("We saw this {kind} today.", "We saw {a}."),
    ("The listing has a photo of the item.", "The item is {a}."),
    ("This is what I found.", "I found {a}."),
    ("Here is what arrived.", "What arrived is {a}."),
    ("She ordered this one.", "She ordered {a}."),
    ("The shop offers this.", "The shop offers {a}."),
)
UNSEEN = (
    *("is called {name}", "is named {name}", "goes by {name}", "belongs to {name}"),
    *("was a present from {name}", "is {name}'s favourite", "was chosen by {name}'s cousin"),
    *("cost twelve dollars", "was a bargain", "came from Portugal", "will be sold next week"),
    *("is insured", "was there last year too", "once won a prize", "reminds {name} of home"),
)
MOST_SIGHTINGS = 25  # Of one thing, so that dogs do not crowd out the rest.
NAMES = ("Anna", "Bruno", "Daisy", "Hassan", "Leo", "Mei", "Oscar", "Pepper", "Priya", "Rex", "Sam")


def named(things: Sequence[Thing], first_photo: int) -> Iterator[Shown]:
    """Each thing alone, to be told from its rivals. The photos count up from `first_photo`."""
    rng = np.random.default_rng(0)
    for photo, thing in enumerate(things, first_photo):
        stranger = things[int(rng.integers(len(things)))]
        false = [*rng.choice(thing.rivals, 2), stranger.name][: 2 + (stranger.kind != thing.kind)]
        true = [thing.name, rng.choice(thing.synonyms), rng.choice([thing.name, thing.kind])]
        for label, names in ((ENTAILMENT, true), (CONTRADICTION, false)):
            for name in names:
                yield Shown(photo, *_filled(rng.choice(NAMING), name, thing.kind), label, "named")
        unseen = rng.choice(UNSEEN).format(name=rng.choice(NAMES))
        premise = rng.choice(SIGHTING)[0]
        claim = f"{rng.choice(['The', 'This'])} {thing.name} {unseen}."
        yield Shown(photo, premise, claim, NEUTRAL, "named")


def sighted(things: Sequence[Thing], told: Sequence[str]) -> Iterator[Shown]:
    """Each thing that a photo's captions name, and again with a photo whose captions do not."""
    rng, words = (
        np.random.default_rng(0),
        [set(re.findall(r"\w+?(?=s?\b)", x.lower())) for x in told],
    )
    for thing in {thing.name: thing for thing in things}.values():
        stems = {word.split()[-1].removesuffix("s") for word in thing.synonyms}
        seen = [photo for photo, x in enumerate(words) if thing.name.removesuffix("s") in x]
        unseen = [photo for photo, x in enumerate(words) if stems.isdisjoint(x)]
        true = rng.permutation(seen)[:MOST_SIGHTINGS]
        for label, photos in (
            (ENTAILMENT, true),
            (CONTRADICTION, rng.choice(unseen, len(true) + 1)),
        ):
            for photo in photos:
                texts = _filled(rng.choice(SIGHTING), thing.name, thing.kind)
                yield Shown(int(photo), *texts, label, "named")


def _filled(frames: Sequence[str], name: str, kind: str) -> tuple[str, str]:
    one = f"{'an' if name[0] in 'aeiou' else 'a'} {name}"
    premise, claim = (frame.format(a=one, A=one.capitalize(), kind=kind) for frame in frames)
    return premise, claim
