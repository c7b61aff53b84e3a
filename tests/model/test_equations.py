"""Holds the model to equations 1 to 5, stated for one pair at a time in plain NumPy."""

import numpy as np
import pytest
import tensorflow as tf

from cadan_tf.layers import unpadded
from cadan_tf.models import ModelConfig, cadan
from cadan_tf.runs.architectures import trainable_parameters
from tests.model.samples import random_batch, random_model


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def word(weights, word_id, character_ids):
    table, characters, kernel, bias = weights
    letters = characters[character_ids]
    windows = [letters[i : i + 5].ravel() @ kernel + bias for i in range(len(letters) - 4)]
    return np.concatenate([table[word_id], np.maximum(windows, 0).max(axis=0)])


def gru(weights, words):
    (W_z, W_r, W_n), (U_z, U_r, U_n), (b_z, b_r, b_n), (d_z, d_r, d_n) = (
        np.split(weight, 3, axis=-1) for weight in weights
    )
    h, states = np.zeros(len(b_z)), []
    for x in words:
        z = sigmoid(x @ W_z + b_z + h @ U_z + d_z)
        r = sigmoid(x @ W_r + b_r + h @ U_r + d_r)
        h = z * h + (1 - z) * np.tanh(x @ W_n + b_n + r * (h @ U_n + d_n))
        states.append(h)
    return np.array(states).T  # A word a column, as in the paper.


def attend(weights, A, c):
    W, U, w = weights
    M = np.tanh(W.T @ A + np.outer(U.T @ c, np.ones(A.shape[1])))
    alpha = np.exp(w[:, 0] @ M) / np.exp(w[:, 0] @ M).sum()
    return A @ alpha, alpha


def one_pair(weights, batch, pair):
    row = batch["premise_row"][pair]
    a, b = (
        [
            word(weights["word_encoder"], batch["word_ids"][i], batch["character_ids"][i])
            for i in s
            if i
        ]
        for s in (batch["premise"][row], batch["hypothesis"][pair])
    )
    kernel, bias, no_image, mean, scale = weights["image_context"]
    photo = (batch["image_features"][row] - mean) * scale @ kernel + bias
    c = photo if batch["has_image"][row] else no_image

    c_a, alpha_a = attend(weights["image_attention"], gru(weights["gru_1"], a), c)
    c_b, alpha_b = attend(weights["image_attention"], gru(weights["gru_1"], b), c)
    c2_a, alpha2_b = attend(weights["sentence_attention"], gru(weights["gru_2"], b), c_a)
    c2_b, alpha2_a = attend(weights["sentence_attention"], gru(weights["gru_2"], a), c_b)
    v = np.concatenate([c_a, c2_a * c_a, c2_a - c_a, c2_a, c_b, c2_b * c_b, c2_b - c_b, c2_b])
    for layer in ("mlp_1", "mlp_2"):
        v = np.maximum(v @ weights[layer][0] + weights[layer][1], 0)
    return {
        "logits": v @ weights["logits"][0] + weights["logits"][1],
        "premise_image_attention": alpha_a,
        "hypothesis_image_attention": alpha_b,
        "premise_sentence_attention": alpha2_a,
        "hypothesis_sentence_attention": alpha2_b,
    }


@pytest.mark.parametrize("path", ["training", "padded", "unpadded"])
def test_the_model_is_the_equations(path):
    model, batch = random_model(), random_batch()
    weights = {
        layer.name: [w.numpy().astype(float) for w in layer.trainable_weights]
        + [w.numpy().astype(float) for w in layer.non_trainable_weights]
        for layer in model.layers
    }
    weights["word_encoder"].insert(0, weights["word_encoder"].pop())  # The frozen table.
    with unpadded.allow(path == "unpadded"):
        outputs = model(batch, training=path == "training")
    assert np.ptp(outputs["logits"], axis=0).min() > 1e-3
    for pair in range(len(batch["hypothesis"])):
        for name, expected in one_pair(weights, batch, pair).items():
            found = outputs[name][pair].numpy()
            np.testing.assert_allclose(found[: len(expected)], expected, atol=1e-5)
            assert not found[len(expected) :].any()


@pytest.mark.parametrize("feature_size", [512, 2048])
def test_it_is_no_larger_than_the_papers(feature_size):
    model = cadan(ModelConfig(vocabulary_size=50_000, feature_size=feature_size, train_words=True))
    assert 1_000_000 < trainable_parameters(model) <= 2_600_000


def test_its_gradients_are_those_of_autodiff():
    """Outside training, the same function has no handwritten gradient."""
    model, batch = random_model(), random_batch()

    def gradients(training):
        with tf.GradientTape() as tape:
            loss = model(batch, training=training)["logits"] ** 2
        return map(tf.convert_to_tensor, tape.gradient(loss, model.trainable_weights))

    for by_hand, automatic in zip(gradients(True), gradients(False), strict=True):
        # The order of a float32 sum depends on the CPU, and its error on the size of its terms.
        np.testing.assert_allclose(by_hand, automatic, rtol=0, atol=1e-4 * np.abs(automatic).max())
