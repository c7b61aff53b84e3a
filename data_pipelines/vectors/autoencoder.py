"""Word vectors from a variational autoencoder, the paper's choice for Chinese (section 3.2).

The paper names no input. Here it is a word's contexts, and the word's vector is the mean of the
posterior from which those contexts are reconstructed.
"""

from collections.abc import Iterator

import keras
import numpy as np
from keras import ops

from data_pipelines.base import console
from data_pipelines.vectors.word_vectors import scale_like_glove

_HIDDEN = 512
_BATCH = 128
_MIN_STEPS_PER_EPOCH = 20
_LEARNING_RATE = 2e-3
_INPUT_DROPOUT = 0.3
# A word is treated as this many draws from its contexts. Fewer, and the prior silences the code.
_DRAWS = 200


class ContextAutoencoder(keras.Model):
    """Maps [words, contexts] weights to logits over the contexts, through a Gaussian code."""

    def __init__(self, contexts: int, size: int):
        super().__init__()
        self.encoder = keras.Sequential(
            [
                keras.Input((contexts,)),
                keras.layers.UnitNormalization(),
                keras.layers.Dropout(_INPUT_DROPOUT),
                keras.layers.Dense(_HIDDEN, "tanh"),
                keras.layers.Dense(2 * size),
            ]
        )
        # Linear, so that words with like contexts need like directions, not just like outputs.
        self.decoder = keras.Sequential([keras.Input((size,)), keras.layers.Dense(contexts)])
        self.noise = keras.random.SeedGenerator()

    def posterior(self, weights: np.ndarray, training: bool = False) -> list[keras.KerasTensor]:
        """The code's mean and log variance, each [words, size]."""
        return ops.split(self.encoder(weights, training=training), 2, axis=-1)

    def call(self, weights: np.ndarray, training: bool = False) -> keras.KerasTensor:
        mean, log_variance = self.posterior(weights, training)
        divergence = (ops.square(mean) + ops.exp(log_variance) - log_variance - 1) / 2
        self.add_loss(ops.mean(ops.sum(divergence, axis=-1)) / _DRAWS)
        noise = keras.random.normal(ops.shape(mean), seed=self.noise)
        return self.decoder(mean + ops.exp(log_variance / 2) * noise)


def train_vectors(
    weights: np.ndarray, size: int, epochs: int, seed: int
) -> tuple[np.ndarray, float]:
    """[words, size] vectors for [words, contexts] weights, and the last epoch's loss."""
    keras.utils.set_random_seed(seed)
    # A small vocabulary is gone through several times an epoch, or it would hardly be trained.
    steps = max(len(weights) // _BATCH, _MIN_STEPS_PER_EPOCH)
    model = ContextAutoencoder(weights.shape[1], size)
    model.compile(
        keras.optimizers.Adam(
            keras.optimizers.schedules.CosineDecay(_LEARNING_RATE, epochs * steps)
        ),
        keras.losses.CategoricalCrossentropy(from_logits=True),
        jit_compile=True,
    )
    with console.progress(what="Training vectors", unit="epochs", total=epochs) as bar:
        history = model.fit(
            _batches(weights, np.random.default_rng(seed)),
            epochs=epochs,
            steps_per_epoch=steps,
            shuffle=False,
            verbose=0,
            callbacks=[keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: bar.update())],
        )
    blocks = np.split(weights, range(_BATCH, len(weights), _BATCH))
    means = np.concatenate([ops.convert_to_numpy(model.posterior(block)[0]) for block in blocks])
    return scale_like_glove(means - means.mean(axis=0)), history.history["loss"][-1]


def _batches(
    weights: np.ndarray, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    while True:
        batch = weights[rng.integers(len(weights), size=_BATCH)]
        yield batch, batch / np.maximum(batch.sum(axis=1, keepdims=True), 1e-9)
