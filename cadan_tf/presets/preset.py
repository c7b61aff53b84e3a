"""A shipped model as a `Bundle`, to train on from and to export.

Its folder is a version of an export with packed weights, so that answering never waits for Keras
to build the network. `bundle.json.gz` adds what is needed to build it.
"""

import dataclasses
import functools
import gzip
import json
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from cadan_tf.layers import WordTable, unpadded
from cadan_tf.models import ModelConfig
from cadan_tf.runs import architectures, migrations
from cadan_tf.runs.bundle import Best, Bundle
from cadan_tf.runs.recipes import NETWORK
from cadan_tf.runs.settings import Settings
from data_pipelines.batching.packing import Tensors, pack
from data_pipelines.text.tokenizer import Tokenizer
from data_pipelines.text.vocabulary import Vocabulary
from export.saving import writer
from export.store import packed
from export.store.card import read_card

BUNDLE = "bundle.json.gz"
_SAMPLE = {"The invoice has not been paid.": "The invoice was paid.", "Ann owes 3 euros.": "Yes."}


class Preset(Bundle):
    def __init__(self, name: str, folder: Path):
        self.name, self._folder = name, folder
        stored = json.loads(gzip.decompress((folder / BUNDLE).read_bytes()))
        self._stored = migrations.migrated(stored)
        self.settings = Settings.from_dict(self._stored["settings"])
        self.labels = self._stored["labels"]
        self.config = ModelConfig(**self._stored["config"])
        self.feature_size = self.config.feature_size
        self.image_encoder = self._stored.get("image_encoder")

    @property
    def words(self) -> list[str]:
        return self._stored["words"]

    @functools.cached_property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer.from_json(self._stored["tokenizer"])

    def load_best(self) -> tuple[keras.Model, Best]:
        model = architectures.build(self.settings.model, self.config)
        weights = packed.read_weights(self._folder)
        for weight in model.weights:
            weight.assign(weights[weight.path])
        return model, Best(**self._stored["best"])

    def card(self) -> dict[str, Any]:
        card = read_card(self._folder)
        return {key: card[key] for key in card if key not in ("format_version", *writer.INTERFACE)}

    def sample(self) -> Tensors:
        premises, hypotheses = (
            tf.constant(self.tokenizer.spell(list(side))) for side in (_SAMPLE, _SAMPLE.values())
        )
        rows = len(_SAMPLE)
        features = tf.random.stateless_normal([rows, self.feature_size or 1], seed=[0, 0])
        photos = features, tf.constant([self.sees_images, False])
        vocabulary, lengths = Vocabulary(self.words), self.settings.lengths
        batch = pack(vocabulary, lengths, premises, *photos, hypotheses, tf.range(rows))
        return batch | {"premise_text": premises, "hypothesis_text": hypotheses}


def write_weights(run: Bundle, folder: Path) -> None:
    """Packs a text-only `cadan_lexical` run. The projection goes into the word table."""
    model, best = run.load_best()
    weights = {weight.path: weight.numpy() for weight in model.weights}
    [words] = (layer for layer in model.layers if isinstance(layer, WordTable))
    weights[words.table.path] = weights[words.table.path] @ weights[words.kernel.path]
    weights[words.kernel.path] = np.eye(words.units, dtype=np.float32)
    relations = architectures.relations(model)
    config = ModelConfig(
        vocabulary_size=len(run.words),
        label_count=len(run.labels),
        word_size=words.units,
        feature_size=0,
        relation_slots=relations.slots if relations else 1,
        **{key: getattr(run.settings.recipe, key) for key in NETWORK},
    )
    _write_bundle(run, folder, config, best, None)
    packed.write_weights(folder, weights, tables=[words.table.path])


def write_model(
    source: Bundle,
    folder: Path,
    model: keras.Model,
    config: ModelConfig,
    image_encoder: dict[str, str] | None = None,
    tables: Iterable[keras.Variable] = (),
) -> None:
    """Packs `model`, built from `config`, with the words, labels and temperature of `source`.

    `source` may be the preset in `folder` itself. The word table is kept in 8 bits, and so is each
    matrix of `tables`.
    """
    _write_bundle(source, folder, config, source.load_best()[1], image_encoder)
    weights = {weight.path: weight.numpy() for weight in model.weights}
    coarse = (architectures.word_table(model), *tables)
    packed.write_weights(folder, weights, [table.path for table in coarse if table is not None])


def _write_bundle(
    run: Bundle, folder: Path, config: ModelConfig, best: Best, encoder: dict[str, str] | None
) -> None:
    stored = {
        "format_version": migrations.FORMAT_VERSION,
        "settings": dataclasses.asdict(dataclasses.replace(run.settings, init_from=None)),
        "config": dataclasses.asdict(config),
        "best": dataclasses.asdict(best),
        "image_encoder": encoder,
        "labels": run.labels,
        "words": run.words,
        # A few training sentences quote Chinese, and segmenting it would slow every request.
        "tokenizer": json.dumps(json.loads(run.tokenizer.to_json()) | {"lexicon": []}),
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / BUNDLE).write_bytes(gzip.compress(json.dumps(stored).encode(), mtime=0))


def write_graph(folder: Path, card: dict[str, Any]) -> None:
    """Adds today's graph, without the image encoder, and the card. The weights stay as they are."""
    with unpadded.allow():
        servable = Preset(folder.parent.name, folder).servable(with_encoder=False)
        writer.write_version(servable, folder, card)
    for unused in ("variables", "assets"):
        shutil.rmtree(folder / unused)
    (folder / "fingerprint.pb").unlink()
