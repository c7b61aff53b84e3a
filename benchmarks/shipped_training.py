"""Fine-tuning `cadan_en` on MultiNLI's dev file with every default, beside stock Keras.

Both run in one process, so with one allocator, and on the same batches of like lengths, which are
ready in memory. The models are timed, never scored.
"""

import itertools
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

import cadan_tf
from benchmarks import real_data, timing
from benchmarks.stock_lexical import stock_lexical, unpack
from cadan_tf.presets import NAME, finding
from cadan_tf.runs import architectures
from cadan_tf.training.choosing import choose_settings
from cadan_tf.training.distribution import Cluster
from cadan_tf.training.feed import Feed
from cadan_tf.training.step import Step
from data_pipelines.batching.packing import Tensors
from data_pipelines.dataset.stored import DataSet

ROUNDS, STEPS = 3, 30


def measure() -> dict[str, Any]:
    cluster, parent = Cluster(), finding.open_bundle(NAME)
    with tempfile.TemporaryDirectory() as scratch:
        pairs, out = real_data.nli_test("mnli_dev_matched"), Path(scratch, "data")
        data = DataSet(cadan_tf.prepare(train=pairs, out=out, vectors="none"))
        settings = choose_settings(out / "run", parent, None, None, {}, False)
        settings = settings.resolved(data, 1, parent.settings)
        source = Feed(data, parent.batcher(), settings, cluster).epoch(0)
        epoch = list(itertools.takewhile(lambda batch: batch["weight"].numpy().any(), source))
    model, _ = parent.load_best()
    architectures.freeze_photos(model)
    step = Step(model, settings.recipe, [1] * 3)

    def train(batches: Iterable[Tensors]) -> float:
        return sum(step(batch, source.element_spec, 1e-5).pairs for batch in batches)

    def cpu_seconds(batches: Iterable[Tensors]) -> float:
        started = time.process_time()
        train(batches)
        return time.process_time() - started

    each_shape = {(*x["premise"].shape, *x["hypothesis"].shape): x for x in epoch}.values()
    compiling = cpu_seconds(each_shape) - cpu_seconds(each_shape)
    timed = epoch[:: len(epoch) // STEPS]
    padded = [unpack(batch, model.get_layer("relations")) for batch in timed]
    twins = {name: _twin(parent, padded, name == "keras_xla") for name in ("keras", "keras_xla")}
    rates = timing.rates({NAME: lambda: train(timed), **twins}, ROUNDS)
    return {
        "finetuning_over_keras": rates[NAME] / max(map(rates.__getitem__, twins)),
        "finetuning_compile_cpu_seconds": compiling,
        "finetuning_shapes": len(each_shape),
        "finetuning_pairs_per_second": rates,
    }


def _twin(parent: Any, batches: list[Any], xla: bool) -> timing.Contender:
    model = stock_lexical(parent.config)
    model.compile(
        keras.optimizers.AdamW(global_clipnorm=5.0),
        keras.losses.SparseCategoricalCrossentropy(from_logits=True),
        jit_compile=xla,
    )
    spec = tf.nest.map_structure(lambda x: tf.TensorSpec([None] * x.ndim, x.dtype), batches[0])
    dataset = tf.data.Dataset.from_generator(lambda: batches, output_signature=spec).cache()

    def fit() -> float:
        model.fit(dataset, shuffle=False, verbose=0)
        return float(sum(weights.numpy().sum() for *_, weights in batches))

    return fit
