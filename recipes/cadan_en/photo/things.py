"""Pairs about imagined photos of one thing, which must be told from its closest rivals."""

from collections.abc import Iterator, Sequence

import numpy as np

from cadan_tf.teaching.generators.corpus import CONTRADICTION, ENTAILMENT, NEUTRAL
from recipes.cadan_en.photo.concepts import Thing
from recipes.cadan_en.photo.examples import Shown

# A premise that points at the photo, and a claim that names what is in it.
NAMING = (
    *(("Look at this.", claim) for claim in ("This is {a}.", "It's {a}.", "That is {a}.", "{A}.")),
    ("Here is a snapshot.", "There is {a} in the picture."),
    ("Here is a snapshot.", "The photo shows {a}."),
    ("They sent a picture.", "It is a picture of {a}."),
    ("Something is in view.", "I can see {a}."),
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
NAMES = ("Anna", "Bruno", "Daisy", "Hassan", "Leo", "Mei", "Oscar", "Pepper", "Priya", "Rex", "Sam")


def named(things: Sequence[Thing], first_photo: int) -> Iterator[Shown]:
    """Their photos are numbered in order from `first_photo`."""
    rng = np.random.default_rng(0)
    for photo, thing in enumerate(things, first_photo):
        stranger = things[rng.integers(len(things))]
        false = [*rng.choice(thing.rivals, 2), stranger.name][: 2 + (stranger.kind != thing.kind)]
        true = [thing.name, rng.choice(thing.synonyms), rng.choice([thing.name, thing.kind])]
        for label, names in ((ENTAILMENT, true), (CONTRADICTION, false)):
            for name in names:
                one = f"{'an' if name[0] in 'aeiou' else 'a'} {name}"
                blanks = {"a": one, "A": one.capitalize(), "kind": thing.kind}
                premise, claim = (x.format(**blanks) for x in NAMING[rng.integers(len(NAMING))])
                yield Shown(photo, premise, claim, label, "named")
        unseen = rng.choice(UNSEEN).format(name=rng.choice(NAMES))
        premise = NAMING[rng.integers(9)][0].format(kind=thing.kind)
        claim = f"{rng.choice(['The', 'This'])} {thing.name} {unseen}."
        yield Shown(photo, premise, claim, NEUTRAL, "named")
