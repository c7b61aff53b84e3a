"""Gives a packed text model its photo's part."""

import collections
import dataclasses
import functools
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np

from benchmarks import photo_cases, real_data
from cadan_tf.presets import preset
from cadan_tf.runs import architectures
from cadan_tf.teaching import judges
from cadan_tf.teaching.student import Student
from data_pipelines.readers import Pair
from data_pipelines.text.wordnet import WordNet
from export.store import packed
from recipes.cadan_en.photo import concepts, fitting, flickr, lessons, siglip_text
from recipes.cadan_en.photo.examples import LABELS, Ask

PREMISE_SHARE = 0.6  # In other draws the photo is asked alone.


def add_photo(text: Path, out: Path, wordnet: Path, blind: bool = False) -> dict[str, Any]:
    """Writes the model `text` to `out` with the new part, and counts what that learned from.

    A `blind` part is the control: it learns from the same pairs, and can tell no photos apart.
    """
    source, real, ask = preset.Preset("text", text), flickr.described(), _asker(text)
    embed = functools.partial(siglip_text.embed, cache=text.with_name("texts.sqlite"))
    features = photo_cases.features([real_data.photos() / photo.name for photo in real])
    told = (x for photo in real for x in (*photo.captions, *(p.hypothesis for p in photo.pairs)))
    used = re.findall(r"\w+", " ".join(told).lower())
    lexicon = concepts.Lexicon(source.words, used, WordNet(wordnet))
    taught = lessons.gather(real, features, lexicon.things(), embed, ask)

    table = lexicon.weights(embed)
    table["typical"] = taught.photos[: len(real)].mean(axis=0, keepdims=True)
    config = dataclasses.replace(
        source.config,
        feature_size=features.shape[1],
        concepts=len(table["table"]),
        compounds=table["compounds"].shape[1],
    )
    keras.utils.set_random_seed(0)
    model, weights = architectures.build(source.settings.model, config), packed.read_weights(text)
    layer = model.get_layer("grounding").concepts
    weights |= {getattr(layer, name).path: value for name, value in table.items()}
    for weight in model.weights:
        weight.assign(weights.get(weight.path, weight))
    if blind:
        layer.table.assign(0 * layer.table)
        taught = dataclasses.replace(taught, photos=0 * taught.photos)

    claims = source.tokenizer.words([pair.claim for pair in taught.shown])
    head = fitting.Head(model, source.words, claims)
    head.fit(_table(head, taught, claims, source.tokenizer.words(taught.told), ask))
    preset.write_model(source, out, model, config, photo_cases.encoder().identity, [layer.table])
    return {
        "real_photos": len(real),
        "pairs": collections.Counter(pair.kind for pair in taught.shown),
        "trainable_parameters": sum(math.prod(weight.shape) for weight in head.weights),
    }


def _table(
    head: fitting.Head,
    taught: lessons.Lessons,
    claims: list[list[str]],
    told: list[list[str]],
    ask: Ask,
) -> fitting.Table:
    shown, tokens = taught.shown, head.tokens(claims)
    photos, known = taught.photos[[pair.photo for pair in shown]], head.concepts_in(told)
    rows, measures = head.measure(tokens, photos)
    support = [
        lessons.wanted_support(x, row, known[x.photo]) for x, row in zip(shown, rows, strict=True)
    ]
    return fitting.Table(
        tokens,
        measures,
        photos,
        text=np.log(ask([(pair.premise, pair.claim) for pair in shown]) + 1e-6),
        premise_share=np.array(
            [1 if x.kind == "beside_the_point" else PREMISE_SHARE for x in shown]
        ),
        labels=np.array([LABELS.index(pair.label) for pair in shown]),
        support=np.array(support, np.float32),
    )


def _asker(base: Path) -> Ask:
    judge = Student(base)
    assert judge.labels == LABELS

    def ask(texts: Sequence[tuple[str, str]]) -> np.ndarray:
        return judges.ask(judge, [Pair(0, None, *pair) for pair in texts], "Asking the text model")

    return ask
