"""A generated corpus in which the picture matters, as in the paper's Figure 1.

A premise says who watches which show, and leaves open the weather, the colour and the number.
Of its six hypotheses the picture settles three, the premise settles two, and nothing settles one.
Without the picture, those three are neutral.
"""

import dataclasses
import json
import random
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from data_pipelines.base import console
from data_pipelines.base.atomic import whole_file
from data_pipelines.corpora.scene_drawing import COLOURS, NUMBERS, THINGS, WEATHERS, Scene, draw

_Value = TypeVar("_Value")
_Row = dict[str, str]

_HELD_OUT_SHARE = 0.1  # For dev, and again for test.
_PICTURELESS_EVERY = 4  # The text alone is quickly learned, so one scene in four is enough.

_AGES = {"girl": "a child", "boy": "a child", "woman": "an adult", "man": "an adult"}
_POSES = ("sitting", "standing", "walking")
_PREMISES = (
    "A {person} is {pose} outside, watching the {thing} show.",
    "A {person} is {pose} in a meadow at the {thing} festival.",
    "At the {thing} show, a {person} is {pose} on the grass.",
)
_WEATHER_CLAIMS = {
    "sunny": ("It is a sunny day.", "The sun is shining.", "The {person} is out in the sun."),
    "rainy": ("It is a rainy day.", "The rain is falling.", "The {person} is out in the rain."),
    "night": ("It is a dark night.", "The moon is shining.", "The {person} is out at night."),
}
_COLOUR_CLAIMS = ("A {colour} {thing} is flying.", "There is a {colour} {thing} in the sky.")
_NUMBER_CLAIMS = {
    1: ("Only one {thing} is flying.", "There is just one {thing} in the sky."),
    2: ("Exactly two {thing}s are flying.", "There are just two {thing}s in the sky."),
    3: ("Exactly three {thing}s are flying.", "There are three {thing}s in the sky."),
}
_GUESSES = (
    "The {person} is waiting for a friend.",
    "The {person} is hungry.",
    "The {person} came by train.",
    "The {person} has never seen a {thing} before.",
    "The {person} is on holiday.",
    "It is a Saturday.",
)


@dataclasses.dataclass(frozen=True)
class Flip:
    """One pair, and two pictures from outside every split that give it opposite labels."""

    premise: str
    hypothesis: str
    entailment_image: Path
    contradiction_image: Path


@dataclasses.dataclass(frozen=True)
class SceneCorpus:
    """JSON Lines files of premise, hypothesis, label and image (a path relative to the file)."""

    train: Path
    dev: Path
    test: Path
    flip: Flip


def generate(
    folder: Path, scenes: int = 2500, seed: int = 0, *, pictureless: bool = False
) -> SceneCorpus:
    """Draws `scenes` pictures into `folder` and writes six pairs for each, split by picture.

    With `pictureless`, every fourth training scene's pairs appear again with an empty image,
    labelled by the text alone. Train with no `image_dropout`, which keeps a hidden picture's label.
    """
    held_out = max(1, round(scenes * _HELD_OUT_SHARE))
    sizes = {"train": scenes - 2 * held_out, "dev": held_out, "test": held_out}
    if sizes["train"] < 1:
        raise ValueError(f"Three splits need at least three scenes, not {scenes}.")
    (folder / "images").mkdir(parents=True, exist_ok=True)
    rng = random.Random(seed)
    train, dev, test = (
        _write_split(folder, name, size, rng, pictureless and name == "train")
        for name, size in sizes.items()
    )
    return SceneCorpus(train, dev, test, _flip(folder, rng))


def _write_split(
    folder: Path, split: str, scenes: int, rng: random.Random, pictureless: bool
) -> Path:
    path = folder / f"{split}.jsonl"
    with whole_file(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        for index in console.progress(range(scenes), what=f"Drawing {split}", unit="scenes"):
            scene = Scene(
                thing=rng.choice(THINGS),
                weather=rng.choice(WEATHERS),
                colour=rng.choice(COLOURS),
                number=rng.choice(NUMBERS),
                layout=rng.getrandbits(64),
            )
            image = f"images/{split}_{index:05}.jpg"
            _save(scene, folder / image)
            by_picture, by_text = _pairs(scene, rng)
            rows = [pair | {"image": image} for pair in by_picture + by_text]
            if pictureless and index % _PICTURELESS_EVERY == 0:
                left_open = [pair | {"label": "neutral"} for pair in by_picture]
                # The others come too, or a model would learn that no picture means neutral.
                rows += [pair | {"image": ""} for pair in left_open + by_text]
            file.writelines(f"{json.dumps(row)}\n" for row in rows)
    return path


def _pairs(scene: Scene, rng: random.Random) -> tuple[list[_Row], list[_Row]]:
    """The pairs that the picture settles, and those whose labels do not depend on it."""
    person, pose = rng.choice(tuple(_AGES)), rng.choice(_POSES)
    premise = rng.choice(_PREMISES).format(person=person, pose=pose, thing=scene.thing)

    weather, weather_label = _claim(scene.weather, WEATHERS, rng)
    colour, colour_label = _claim(scene.colour, COLOURS, rng)
    number, number_label = _claim(scene.number, NUMBERS, rng)
    claimed_pose, pose_label = _claim(pose, _POSES, rng)
    age, age_label = _claim(_AGES[person], ("a child", "an adult"), rng)

    def pair(template: str, label: str) -> _Row:
        hypothesis = template.format(person=person, thing=scene.thing, colour=colour)
        return {"premise": premise, "hypothesis": hypothesis, "label": label}

    by_picture = [
        pair(rng.choice(_WEATHER_CLAIMS[weather]), weather_label),
        pair(rng.choice(_COLOUR_CLAIMS), colour_label),
        pair(rng.choice(_NUMBER_CLAIMS[number]), number_label),
    ]
    by_text = [
        pair(f"The {person} is {claimed_pose}.", pose_label),
        pair(f"The visitor is {age}.", age_label),
        pair(rng.choice(_GUESSES), "neutral"),
    ]
    return by_picture, by_text


def _claim(truth: _Value, values: Sequence[_Value], rng: random.Random) -> tuple[_Value, str]:
    """A value to assert, and its label.

    Half of the claims are true, but more so of the first value than of the last. If the label were
    exactly independent of the picture alone, no gradient would lead attention to look at it.
    """
    if rng.random() < 0.8 - 0.6 * values.index(truth) / (len(values) - 1):
        return truth, "entailment"
    return rng.choice([value for value in values if value != truth]), "contradiction"


def _flip(folder: Path, rng: random.Random) -> Flip:
    flip = Flip(
        premise=_PREMISES[0].format(person="girl", pose="sitting", thing="balloon"),
        hypothesis=_WEATHER_CLAIMS["sunny"][0],
        entailment_image=folder / "sunny.jpg",
        contradiction_image=folder / "rainy.jpg",
    )
    sunny = Scene("balloon", "sunny", "red", number=2, layout=rng.getrandbits(64))
    _save(sunny, flip.entailment_image)
    _save(dataclasses.replace(sunny, weather="rainy"), flip.contradiction_image)
    return flip


def _save(scene: Scene, path: Path) -> None:
    draw(scene).save(path, quality=90, subsampling=0)
