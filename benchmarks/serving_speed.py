"""The default export beside the stock twin's, each in a session as TF Serving holds it."""

import dataclasses
import functools
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from benchmarks import real_data, timing
from benchmarks.padded import BATCH_SIZE, LENGTH
from benchmarks.stock_keras import SIDES, stock_cadan
from cadan_tf.layers import unpadded
from cadan_tf.models import ModelConfig
from cadan_tf.models.pairs import WORD_LENGTH
from cadan_tf.runs.run import Run
from data_pipelines.batching.packing import Lengths, Tensors, token_matrix
from data_pipelines.readers import Pair, ReadOptions, read_pairs
from data_pipelines.text.vocabulary import character_ids
from export.predicting.local import LocalModel
from export.predicting.model import Columns
from export.saving import writer
from export.saving.signatures import Servable
from export.store import card

ROUNDS, BATCHES, SINGLES = 9, 20, 150


def measure(snli: Path) -> dict[str, Any]:
    run = Run(snli / "run")
    servable = dataclasses.replace(run.servable(), lengths=Lengths(LENGTH, LENGTH))
    config = ModelConfig(vocabulary_size=len(run.words), feature_size=servable.feature_size)
    writers: dict[str, Callable[[Path], None]] = {
        "cadan": functools.partial(writer.write_saved_model, servable),
        "keras": functools.partial(_write_twin, servable, stock_cadan(config, unroll=False)),
        "keras_unrolled": functools.partial(
            _write_twin, servable, stock_cadan(config, unroll=True)
        ),
    }
    with tempfile.TemporaryDirectory() as scratch, unpadded.allow():
        models = {name: _loaded(write, Path(scratch, name)) for name, write in writers.items()}
        batches, singles = _requests(servable.feature_size)
        rates = timing.rates(
            {name: functools.partial(_answer, model, batches) for name, model in models.items()},
            ROUNDS,
        )
        latency = _latencies(models, singles)
    ours, soonest = rates["cadan"], latency["cadan"]
    return {
        "batch_speedup": ours / max(rates["keras"], rates["keras_unrolled"]),
        "latency_speedup": min(latency["keras"], latency["keras_unrolled"]) / soonest,
        "serving_pairs_per_second": rates,
        "latency_ms": latency,
    }


def _requests(feature_size: int) -> tuple[list[Columns], list[Columns]]:
    """Dev pairs in the file's order. Each photo has its own made-up features."""
    rows = read_pairs(str(real_data.snli("dev")), ReadOptions())
    pairs = [row for row in rows if isinstance(row, Pair)][: BATCHES * BATCH_SIZE]
    rng = np.random.default_rng(0)
    features = {pair.image: rng.random(feature_size, np.float32) for pair in pairs}

    def columns(pairs: list[Pair]) -> Columns:
        text = {s: np.array([getattr(pair, s).encode() for pair in pairs], object) for s in SIDES}
        photos = np.stack([features[pair.image] for pair in pairs])
        return {**text, "image_features": photos, "has_image": np.ones(len(pairs), bool)}

    batches = [columns(pairs[i : i + BATCH_SIZE]) for i in range(0, len(pairs), BATCH_SIZE)]
    return batches, [columns([pair]) for pair in pairs[:: len(pairs) // SINGLES]]


def _answer(model: LocalModel, batches: list[Columns]) -> float:
    return sum(len(model.run("features", batch)["label"]) for batch in batches)


def _latencies(models: dict[str, LocalModel], singles: list[Columns]) -> dict[str, float]:
    seen: dict[str, list[float]] = {name: [] for name in models}
    for _ in range(ROUNDS):
        for name, model in models.items():
            for request in singles:
                started = time.perf_counter()
                model.run("text", request)
                seen[name].append(1000 * (time.perf_counter() - started))
    return {name: statistics.median(times[len(singles) :]) for name, times in seen.items()}


def _loaded(write: Callable[[Path], None], folder: Path) -> LocalModel:
    write(folder)
    (folder / card.EXTRAS).mkdir()
    card.write_card(folder, {"labels": [], "limits": {f"{s}_tokens_read": LENGTH for s in SIDES}})
    return LocalModel(folder)


def _write_twin(servable: Servable, twin: keras.Model, folder: Path) -> None:
    """The twin has our tokenizer and vocabulary, and is spared our guards."""

    def features(premise: tf.Tensor, hypothesis: tf.Tensor, image_features: tf.Tensor) -> Tensors:
        inputs = {"image_features": image_features}
        for side, texts in zip(SIDES, (premise, hypothesis), strict=True):
            tokens = token_matrix(servable.tokenizer(texts), LENGTH)
            tokens = tf.pad(tokens, [[0, 0], [0, LENGTH - tf.shape(tokens)[1]]])
            characters = character_ids(tf.reshape(tokens, [-1]))
            inputs[f"{side}_words"] = tf.reshape(servable.vocabulary.word_ids(tokens), [-1, LENGTH])
            inputs[f"{side}_characters"] = tf.reshape(characters, [-1, LENGTH, WORD_LENGTH])
        probabilities = tf.nn.softmax(twin(inputs, training=False))
        label = tf.gather(list(servable.labels), tf.argmax(probabilities, axis=1))
        return {"label": label, "probabilities": probabilities}

    def text(premise: tf.Tensor, hypothesis: tf.Tensor) -> Tensors:
        return features(premise, hypothesis, tf.zeros([tf.size(premise), servable.feature_size]))

    archive = keras.export.ExportArchive()
    archive.track(servable.tokenizer)
    archive.track(servable.vocabulary)
    _, specs = servable.signatures()["features"]
    archive.add_endpoint("features", features, specs[:3])
    archive.add_endpoint("text", text, specs[:2])
    archive.write_out(str(folder), verbose=False)
