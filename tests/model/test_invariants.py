import functools
import json
import os
import subprocess
import sys

import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from cadan_tf.models import ARCHITECTURES
from cadan_tf.runs.answerer import Answerer
from tests.model import on_any_backend
from tests.model.samples import random_batch, random_model

LENGTHS = st.lists(st.integers(0, 7), min_size=1, max_size=5)


@functools.cache
def answerer(name):
    return Answerer(random_model(name))


def logits(name, batch):
    return answerer(name).outputs({k: tf.constant(v) for k, v in batch.items()})["logits"].numpy()


@pytest.mark.parametrize("name", ARCHITECTURES)
@settings(derandomize=True, deadline=None, max_examples=10)
@given(seed=st.integers(0, 99), premises=LENGTHS, hypotheses=LENGTHS)
def test_padding_and_batch_mates_change_no_answer(name, seed, premises, hypotheses):
    batch = random_batch(seed, premises, hypotheses)
    padded = {side: np.pad(batch[side], [(0, 0), (0, 2)]) for side in ("premise", "hypothesis")}
    together = logits(name, batch | padded)
    assert np.isfinite(together).all()
    for pair, row in enumerate(batch["premise_row"]):
        alone = {
            "premise": batch["premise"][[row], : max(premises[row], 1)],
            "hypothesis": batch["hypothesis"][[pair], : max(hypotheses[pair], 1)],
            "premise_row": np.zeros(1, np.int32),
            "image_features": batch["image_features"][[row]],
            "has_image": batch["has_image"][[row]],
        }
        np.testing.assert_allclose(logits(name, batch | alone)[0], together[pair], atol=1e-5)


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_each_model_sees_what_it_should(name):
    batch = random_batch()
    sees = {
        key: not np.array_equal(logits(name, batch), logits(name, batch | {key: batch[key][::-1]}))
        for key in ("premise", "hypothesis", "image_features")
    }
    sighted = name in (
        "cadan",
        "cadan_plus",
        "cadan_lexical",
        "cadan_no_sentence_attention",
        "cenn_image",
        "nic",
        "m_rnn",
    )
    assert sees == {
        "premise": name != "hypothesis_only",
        "hypothesis": True,
        "image_features": sighted,
    }


def test_it_trains_with_fit_and_round_trips(tmp_path):
    model, batch = random_model(), random_batch()
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.Adam(0.02), {"logits": loss}, jit_compile=False)
    examples = tf.data.Dataset.from_tensors((batch, {"logits": np.array([0, 1, 2, 0, 1])}))
    losses = model.fit(examples.repeat(10), epochs=3, shuffle=False, verbose=0).history["loss"]
    assert losses[-1] < 0.7 * losses[0]
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    np.testing.assert_array_equal(loaded(batch)["logits"], model(batch)["logits"])


def test_jax_gives_tensorflows_numbers_without_tensorflow():
    hidden = "import sys; sys.modules['tensorflow'] = None"
    script = f"{hidden}; from tests.model import on_any_backend; on_any_backend.main()"
    environment = os.environ | {"KERAS_BACKEND": "jax", "JAX_PLATFORMS": "cpu"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment)
    theirs, ours = json.loads(printed), on_any_backend.numbers()
    assert theirs.keys() == ours.keys()
    for name in ours:
        np.testing.assert_allclose(theirs[name], ours[name], atol=1e-4, err_msg=name)


def test_the_accelerator_benchmark_runs():
    pytest.importorskip("torch", reason="the extra `bench` is not installed")
    command = [sys.executable, "-m", "benchmarks.accelerator", "--steps=1", "--rounds=1"]
    printed = subprocess.check_output(command, env=os.environ | {"KERAS_BACKEND": "jax"})
    assert set(json.loads(printed)["pairs_per_second"]) == {"jax", "pytorch"}
