"""Indoors or out, and day or night. Captions seldom say so, but their other words give it away."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cadan_tf.teaching.generators.corpus import CONTRADICTION, ENTAILMENT
from recipes.cadan_en.photo.examples import Shown

DRAWS = 1_000  # Photos of each setting, so that a rare one counts as much as its opposite.
PREMISES = (
    "Here is a snapshot.",
    "They sent a picture.",
    "We were there.",
    "Something is in view.",
)
SUBJECTS = ("It is", "This is", "The scene is", "The photo was taken", "This picture was shot")


class Setting(NamedTuple):
    clues: str  # A pattern of words in a caption.
    phrases: tuple[str, ...]  # They finish a sentence that one of SUBJECTS starts.
    claims: tuple[str, ...]


INDOORS = Setting(
    r"indoors?|\w*room|kitchen|couch|sofa|carpet|rug|bed|office|gym|hallway|desk|library|stove",
    ("indoors", "inside", "inside a building", "in a room"),
    ("This is an indoor scene.", "{who} indoors.", "{who} inside."),
)
OUTDOORS = Setting(
    r"outdoors?|outside|grass\w*|beach|field|street|park|mountains?|lake|ocean|forest|sidewalk|sky",
    ("outdoors", "outside", "in the open air", "out of doors"),
    ("This is an outdoor scene.", "{who} outdoors.", "{who} outside."),
)
NIGHT = Setting(
    r"night|nighttime|midnight|moonlit|moonlight|starry|fireworks|(after|in the) dark",
    ("at night", "after dark", "in the dark", "at nighttime", "late at night"),
    (
        "It is night.",
        "It's nighttime.",
        "It is dark outside.",
        "A night scene.",
        "{who} out at night.",
    ),
)
DAY = Setting(
    r"sunny|sunlit|sunshine|daytime|daylight|midday|blue sky|beach|grass\w*|meadow|field",
    ("in daylight", "during the day", "in the daytime", "by day", "in broad daylight"),
    ("It is day.", "It's daytime.", "It is light outside.", "The sun is up.", "{who} out by day."),
)
_WHO = {
    r"\bdogs\b": "The dogs are",
    r"\bdog\b": "The dog is",
    r"\b(people|men|women|children)\b": "The people are",
    r"\b(boy|girl|child)\b": "The child is",
    r"\b(man|woman|person)\b": "The person is",
    "": "We are",
}


def placed(told: Sequence[str]) -> Iterator[Shown]:
    """`told` has each photo's captions. One with clues to both of two opposites is left out."""
    rng, told = np.random.default_rng(0), [text.lower() for text in told]
    for own, other in ((INDOORS, OUTDOORS), (OUTDOORS, INDOORS), (DAY, NIGHT), (NIGHT, DAY)):
        photos = [n for n, text in enumerate(told) if _has(text, own) and not _has(text, other)]
        for photo in rng.choice(photos, DRAWS).tolist():
            who = next(name for pattern, name in _WHO.items() if re.search(pattern, told[photo]))
            for setting, label in ((own, ENTAILMENT), (other, CONTRADICTION)):
                framed = f"{rng.choice(SUBJECTS)} {rng.choice(setting.phrases)}."
                claim = rng.choice([framed, rng.choice(setting.claims).format(who=who)])
                yield Shown(photo, str(rng.choice(PREMISES)), str(claim), label, "placed")


def _has(text: str, setting: Setting) -> bool:
    return bool(re.search(rf"\b({setting.clues})\b", text))
