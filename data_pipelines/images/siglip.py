"""The vision tower of SigLIP (Zhai et al. 2023), built from its published checkpoint.

Tokens are the rows of one matrix, `[photos * 196, 768]`, so that each dense layer is a single
matrix product, into which TensorFlow fuses the bias.
"""

import math
from collections.abc import Callable
from pathlib import Path

import keras
import numpy as np
import safetensors
import tensorflow as tf
from keras import KerasTensor, layers, ops

from data_pipelines.images.networks import LAST_BLOCK, NORMALISE, TRUNK

NAME = "siglip"
MODEL, WEIGHTS = "hf://google/siglip-base-patch16-224", "model.safetensors"
FINGERPRINT = "bbb208166ba3a0c997efe2c1d634901fcb8e190c4c8631b63c45e41c789cca19"
"""Of the published weights."""

SIZE, PATCH, WIDTH, HEADS, BLOCKS = 224, 16, 768, 12, 12
TOKENS = (SIZE // PATCH) ** 2

Read = Callable[[str], np.ndarray]  # A tensor of the tower, by its name in the checkpoint.


def network(weights: Path) -> keras.Model:
    """[n, 224, 224, 3] in 0..255 -> [n, 768]: the pooled vector, which is not normalised."""
    with safetensors.safe_open(weights, "numpy") as file:

        def read(name: str) -> np.ndarray:
            return file.get_tensor(f"vision_model.{name}")

        trunk, head = _trunk(read), _head(read)
    pixels = keras.Input((SIZE, SIZE, 3), name="pixels")
    x = layers.Rescaling(2 / 255, -1.0, name=NORMALISE)(pixels)
    return keras.Model(pixels, head(trunk(x)), name="image_encoder")


def _trunk(read: Read) -> keras.Model:
    image = keras.Input((SIZE, SIZE, 3))
    kernel = read("embeddings.patch_embedding.weight").transpose(2, 3, 1, 0)
    patches = layers.Conv2D(WIDTH, PATCH, PATCH, kernel_initializer="zeros", name="patches")
    x = _apply(patches, image, kernel, read("embeddings.patch_embedding.bias"))
    x = ops.reshape(x, (-1, TOKENS, WIDTH))
    x = _apply(AddLearned(name="positions"), x, read("embeddings.position_embedding.weight"))
    x = ops.reshape(x, (-1, WIDTH))
    for block in (f"encoder.layers.{number}" for number in range(BLOCKS)):
        normed = _norm(x, read, f"{block}.layer_norm1")
        query, key, value = (_dense(normed, read, f"{block}.self_attn.{n}_proj") for n in "qkv")
        x += _dense(_attend(query, key, value, TOKENS), read, f"{block}.self_attn.out_proj")
        x += _mlp(_norm(x, read, f"{block}.layer_norm2"), read, f"{block}.mlp")
    x = _norm(x, read, "post_layernorm")
    return keras.Model(image, ops.reshape(x, (-1, TOKENS, WIDTH)), name=TRUNK)


def _head(read: Read) -> keras.Model:
    """One learned query attends to all of a photo's tokens."""
    tokens = keras.Input((TOKENS, WIDTH))
    probe = _apply(AddLearned(name="probe"), ops.zeros_like(tokens[:, 0]), read("head.probe")[0, 0])
    rows = ops.reshape(tokens, (-1, WIDTH))
    kernels, biases = (np.split(read(f"head.attention.in_proj_{n}"), 3) for n in ("weight", "bias"))
    query, key, value = map(_linear, (probe, rows, rows), "qkv", kernels, biases)
    x = _dense(_attend(query, key, value, 1), read, "head.attention.out_proj")
    x += _mlp(_norm(x, read, "head.layernorm"), read, "head.mlp")
    return keras.Model(tokens, x, name=LAST_BLOCK)


def _attend(query: KerasTensor, key: KerasTensor, value: KerasTensor, queries: int) -> KerasTensor:
    """Each photo has `queries` rows of `query`, and of the result."""
    size = WIDTH // HEADS

    def by_head(rows: KerasTensor, count: int, axes: tuple[int, ...] = (0, 2, 1, 3)) -> KerasTensor:
        return ops.transpose(ops.reshape(rows, (-1, count, HEADS, size)), axes)

    scores = by_head(query * size**-0.5, queries) @ by_head(key, TOKENS, (0, 2, 3, 1))
    mixed = ops.softmax(scores) @ by_head(value, TOKENS)  # [photos, heads, queries, size]
    return ops.reshape(ops.transpose(mixed, (0, 2, 1, 3)), (-1, WIDTH))


def _mlp(x: KerasTensor, read: Read, name: str) -> KerasTensor:
    x = _dense(x, read, f"{name}.fc1")
    # GELU's tanh form, as (1 + tanh(u)) / 2 = sigmoid(2u). TensorFlow's own takes a slow power.
    slope = 2 * math.sqrt(2 / math.pi)
    x *= ops.sigmoid(x * (ops.square(x) * (0.044715 * slope) + slope))
    return _dense(x, read, f"{name}.fc2")


def _norm(x: KerasTensor, read: Read, name: str) -> KerasTensor:
    layer = layers.LayerNormalization(epsilon=1e-6, name=name)
    return _apply(layer, x, read(f"{name}.weight"), read(f"{name}.bias"))


def _dense(x: KerasTensor, read: Read, name: str) -> KerasTensor:
    return _linear(x, name, read(f"{name}.weight"), read(f"{name}.bias"))


def _linear(x: KerasTensor, name: str, weight: np.ndarray, bias: np.ndarray) -> KerasTensor:
    layer = layers.Dense(len(bias), kernel_initializer="zeros", name=name)
    return _apply(layer, x, tf.transpose(weight), bias)  # NumPy transposes more slowly.


def _apply(layer: keras.Layer, x: KerasTensor, *weights: np.ndarray | tf.Tensor) -> KerasTensor:
    output = layer(x)
    layer.set_weights(weights)
    return output


@keras.saving.register_keras_serializable("cadan")
class AddLearned(keras.Layer):
    """Adds the same learned tensor to each item of a batch."""

    def build(self, shape: tuple[int, ...]) -> None:
        self.addend = self.add_weight(shape=shape[1:], initializer="zeros", name="addend")

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return x + self.addend

    def compute_output_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return shape
