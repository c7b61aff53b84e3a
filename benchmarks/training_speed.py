"""Training pairs a second: CADAN through its input pipeline, beside its twins on ready batches."""

import concurrent.futures
import dataclasses
import functools
import itertools
import multiprocessing
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tensorflow as tf

from benchmarks import padded, timing, twin_trainers
from benchmarks.padded import BATCH_SIZE, LENGTH
from benchmarks.stock_keras import stock_cadan
from cadan_tf.models import ModelConfig, cadan
from cadan_tf.runs.architectures import trainable_parameters
from cadan_tf.runs.recipes import Recipe
from cadan_tf.runs.settings import MOST_SHAPES
from cadan_tf.training.distribution import Cluster
from cadan_tf.training.step import Step
from data_pipelines.batching.batches import Batcher
from data_pipelines.batching.packing import Lengths, Tensors
from data_pipelines.dataset.stored import DataSet
from data_pipelines.text.vocabulary import Vocabulary

ROUNDS, STEPS, TWIN_STEPS = 5, 60, 12
MATRIX = 2048


class Product:
    """The default recipe at the paper's length, on one split. Its model is timed, never scored."""

    def __init__(self, data: DataSet, split: str, config: ModelConfig):
        recipe, lengths = Recipe(), Lengths(LENGTH, LENGTH)
        batcher = Batcher(Vocabulary(data.words), lengths, data.feature_size, len(data.labels))
        shards = data.shards(split)
        shapes = batcher.choose_shapes(
            shards, lengths, BATCH_SIZE, MOST_SHAPES, recipe.share_premises
        )
        config = dataclasses.replace(
            config, dropout=recipe.dropout, image_dropout=recipe.image_dropout
        )
        self.step = Step(cadan(config), recipe, [1] * len(data.labels))
        # Made once, since dev is too short to repay tracing a pipeline for every epoch.
        self._epoch = batcher.for_training(shards, shapes, recipe.share_premises, seed=[0])
        self._spec = self._epoch.element_spec
        self._stream = self.batches()

        sample = list(itertools.islice(self.batches(), 150))
        for batch in {(*b["premise"].shape, *b["hypothesis"].shape): b for b in sample}.values():
            self.step(batch, self._spec, 1e-4)
        pairs = sum(batch["weight"].numpy().sum() for batch in sample)
        self.flop_a_pair = float(sum(_flop(batch, config) for batch in sample) / pairs)

    def batches(self) -> Iterator[Tensors]:
        while True:
            yield from itertools.takewhile(lambda b: b["weight"].numpy()[0], self._epoch)

    def train(self) -> float:
        batches = itertools.islice(self._stream, STEPS)
        return sum(self.step(batch, self._spec, 1e-4).pairs for batch in batches)

    def read(self) -> float:
        """A whole epoch of the input pipeline alone, from a cold start."""
        weights = (batch["weight"].numpy().sum() for batch in self._epoch)
        return float(sum(itertools.takewhile(bool, weights)))


def measure(snli: Path) -> dict[str, Any]:
    # The twins live in a process of their own, which `Cluster` has not set up for CADAN.
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as stock:
        stock.submit(int).result()
        Cluster()
        data = DataSet(snli / "data")
        config = ModelConfig(vocabulary_size=len(data.words), feature_size=data.feature_size)
        dev, sample = Product(data, "dev", config), Product(data, "train", config)
        ready = [
            padded.unpack({name: tensor.numpy() for name, tensor in batch.items()})
            for batch in itertools.islice(dev.batches(), TWIN_STEPS)
        ]
        extra = trainable_parameters(dev.step.model) - trainable_parameters(
            stock_cadan(config, False)
        )
        assert extra == config.context_size, "The twins lack only the 'no image' vector."
        twins = stock.submit(twin_trainers.build, config, ready).result()

        def twin(name: str) -> float:
            return stock.submit(twin_trainers.train, name).result()

        contenders: dict[str, timing.Contender] = {
            "cadan": dev.train,
            **{name: functools.partial(twin, name) for name in twins},
            "cadan_training_sample": sample.train,
            "keras_xla_unrolled_on_our_allocator": twin_trainers.fitter(config, ready, True, True),
            "input_alone": dev.read,
            "flop": _multiplier(),
        }
        rates = timing.rates(contenders, ROUNDS)
    peak, best_twin = rates.pop("flop"), max(rates[name] for name in twins)
    return {
        "train_speedup": rates["cadan"] / best_twin,
        "train_speedup_training_sample": rates["cadan_training_sample"] / best_twin,
        "input_headroom": rates["input_alone"] / rates["cadan"],
        "compile_seconds": max(product.step.compile_seconds for product in (dev, sample)),
        "matrix_product_gflops": peak / 1e9,
        "share_of_peak": rates["cadan"] * dev.flop_a_pair / peak,
        "training_pairs_per_second": rates,
    }


def _multiplier() -> timing.Contender:
    matrix = tf.random.normal((MATRIX, MATRIX))
    square = tf.function(lambda matrix: matrix @ matrix, jit_compile=True)

    def multiply() -> float:
        square(matrix).numpy()
        return 2 * MATRIX**3

    return multiply


def _flop(batch: Tensors, config: ModelConfig) -> int:
    """The large matrix products of a step, padding included, forward and backward."""
    size, width = config.state_size, config.word_size + config.character_filters
    positions = batch["premise"].shape.num_elements() + batch["hypothesis"].shape.num_elements()
    projections = len(batch["word_ids"]) * 6 * size  # Of both GRUs, for each column of a word.
    products = (
        positions * size * 8 * size  # Both GRUs' recurrences, and both attentions' W.
        + len(batch["label"]) * (8 * size + config.mlp_size) * config.mlp_size
    )
    return 2 * (3 * products + projections * (2 * width + config.character_filters))
