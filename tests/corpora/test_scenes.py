import collections
import json

import numpy as np
import pytest
from PIL import Image

from data_pipelines.corpora import scenes

PAINTS = {"red": (226, 40, 45), "yellow": (255, 212, 30), "purple": (160, 50, 220)}
CUES = {
    "sunny": ("sunny", "sun"),
    "rainy": ("rainy", "rain"),
    "night": ("night", "moon"),
    **{word: (word,) for word in (*PAINTS, "one", "two", "three")},
}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return scenes.generate(tmp_path_factory.mktemp("scenes"), scenes=300)


def rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def claim(hypothesis):
    words = set(hypothesis.rstrip(".").split())
    return next((name for name, cues in CUES.items() if words.intersection(cues)), None)


def seen_in(image):
    """The weather, colour and number, read from the pixels alone."""
    pixels = np.asarray(Image.open(image), dtype=int)
    blue = np.median(pixels[40:140, 0, 2])
    weather = "sunny" if blue > 220 else "rainy" if blue > 120 else "night"
    masks = {name: np.abs(pixels - paint).sum(-1) < 30 for name, paint in PAINTS.items()}
    colour = max(masks, key=lambda name: masks[name].sum())
    number = sum(lane.sum() > 300 for lane in np.split(masks[colour], 3, axis=1))
    return {weather, colour, ("one", "two", "three")[number - 1]}


def test_the_picture_settles_half_of_the_pairs(corpus):
    pairs = rows(corpus.test)
    visual = [pair for pair in pairs if claim(pair["hypothesis"])]
    assert len(visual) * 2 == len(pairs) == 180
    for pair in visual:
        holds = claim(pair["hypothesis"]) in seen_in(corpus.test.parent / pair["image"])
        assert pair["label"] == ("entailment" if holds else "contradiction")
        assert claim(pair["premise"]) is None


def test_a_claim_about_the_picture_is_true_about_half_of_the_time(corpus):
    truths = collections.defaultdict(list)
    for pair in rows(corpus.train):
        truths[claim(pair["hypothesis"])].append(pair["label"] == "entailment")
    for name in CUES:
        assert np.mean(truths[name]) == pytest.approx(0.5, abs=0.17)


def test_no_picture_appears_twice_and_the_flip_is_in_no_split(corpus):
    splits = (corpus.train, corpus.dev, corpus.test)
    images = [path.parent / pair["image"] for path in splits for pair in rows(path)[::6]]
    images += [corpus.flip.entailment_image, corpus.flip.contradiction_image]
    assert len({image.read_bytes() for image in images}) == 302


def test_the_flip_differs_in_what_its_hypothesis_claims(corpus):
    flip = corpus.flip
    differing = seen_in(flip.entailment_image) - seen_in(flip.contradiction_image)
    assert differing == {claim(flip.hypothesis)}


def test_the_seed_decides_the_corpus(tmp_path):
    first, again, other = (
        scenes.generate(tmp_path / name, scenes=5, seed=seed).train.read_text()
        for name, seed in (("first", 1), ("again", 1), ("other", 2))
    )
    assert first == again != other


def test_without_its_picture_what_the_text_leaves_open_is_neutral(tmp_path):
    plain = scenes.generate(tmp_path / "plain", scenes=12)
    mixed = scenes.generate(tmp_path / "mixed", scenes=12, pictureless=True)
    assert (rows(mixed.dev), rows(mixed.test)) == (rows(plain.dev), rows(plain.test))
    pictured, every = rows(plain.train), rows(mixed.train)
    assert [pair for pair in every if pair["image"]] == pictured
    assert [pair for pair in every if not pair["image"]] == [
        pair | {"image": "", "label": "neutral" if claim(pair["hypothesis"]) else pair["label"]}
        for index, pair in enumerate(pictured)
        if index // 6 % 4 == 0
    ]
