"""Trains the last block of an encoder, on the stored output of its frozen trunk."""

import dataclasses
import math
from collections.abc import Iterator

import keras
import numpy as np
import tensorflow as tf

from data_pipelines.base import console
from data_pipelines.base.errors import CadanError
from data_pipelines.images.photo_words import Split
from data_pipelines.images.word_head import Regression, WordHead, fit_head

_BATCH = 32
# The block trains under a head whose penalty is so many times the best one. Such a head keeps only
# what many words share, so the block learns that, and not the accidents of single photos.
_STIFFNESS = 4


@dataclasses.dataclass(frozen=True)
class Schedule:
    epochs: int
    learning_rate: float
    """The share of its own size by which a gradient pushes a layer, so it suits any encoder."""
    seed: int


@dataclasses.dataclass(frozen=True)
class Probe:
    """How well a head that is fitted afresh does on the block's features after some epoch."""

    epoch: int
    features: np.ndarray
    head: WordHead
    selection_loss: float
    held_out_losses: np.ndarray


class LastBlock:
    def __init__(self, block: keras.Model, activations: np.ndarray) -> None:
        self._block = block
        self._activations = activations
        self._spec = tf.TensorSpec([None, *activations.shape[1:]], tf.float16)
        self._features = tf.function(self._pooled, input_signature=[self._spec], autograph=False)

    def features(self) -> np.ndarray:
        batches = _batches(np.arange(len(self._activations)), "Encoding")
        return np.concatenate([self._features(self._activations[batch]) for batch in batches])

    def train(self, frozen: Probe, targets: np.ndarray, split: Split, settings: Schedule) -> Probe:
        """Trains along with a head, keeps the best epoch's weights, and returns its probe."""
        regression = Regression(frozen.features[split.train], targets[split.train])
        start = regression.solve(_STIFFNESS * frozen.head.penalty)
        kernel, bias = keras.Variable(start.kernel), keras.Variable(start.bias)
        for layer in self._block.layers:  # A cloned block says it is trainable; its layers aren't.
            layer.trainable = True
        variables = [*self._block.trainable_variables, kernel, bias]
        steps = settings.epochs * math.ceil(len(split.train) / _BATCH)
        warmup = steps // 10
        schedule = keras.optimizers.schedules.CosineDecay(
            0.0, steps - warmup, warmup_target=settings.learning_rate, warmup_steps=warmup
        )
        optimizer = keras.optimizers.SGD(schedule, momentum=0.9)
        optimizer.build(variables)

        @tf.function(input_signature=[self._spec, tf.TensorSpec([None, None])], autograph=False)
        def step(activations: tf.Tensor, words: tf.Tensor) -> None:
            with tf.GradientTape() as tape:
                # By the batch's own spread, or the block would evade the penalty by growing.
                features = self._pooled(activations)
                centred = features - tf.reduce_mean(features, axis=0)
                logits = centred / (tf.math.reduce_std(centred) + 1e-12) @ kernel + bias
                losses = tf.reduce_sum(tf.nn.sigmoid_cross_entropy_with_logits(words, logits), 1)
                loss = tf.reduce_mean(losses) + start.penalty * tf.nn.l2_loss(kernel)
            optimizer.apply(list(map(_as_long_as, tape.gradient(loss, variables), variables)))

        best, best_weights = frozen, self._block.get_weights()
        console.notice(f"Frozen: loss {best.selection_loss:.3f} on the selection photos")
        rng = np.random.default_rng(settings.seed)
        for epoch in range(1, settings.epochs + 1):
            for batch in _batches(rng.permutation(split.train), f"Epoch {epoch}"):
                step(self._activations[batch], targets[batch])
            probe = self.probe(epoch, targets, split)
            console.notice(
                f"Epoch {epoch}: loss {probe.selection_loss:.3f} on the selection photos"
            )
            if probe.selection_loss < best.selection_loss:
                best, best_weights = probe, self._block.get_weights()
        self._block.set_weights(best_weights)
        return best

    def probe(self, epoch: int, targets: np.ndarray, split: Split) -> Probe:
        features = self.features()
        if not np.isfinite(features).all():
            raise CadanError(f"the features overflowed in epoch {epoch}. Lower --learning_rate.")
        head = fit_head(features, targets, split)
        losses = head.losses(features, targets)
        return Probe(epoch, features, head, losses[split.selection].mean(), losses[split.held_out])

    def _pooled(self, activations: tf.Tensor) -> tf.Tensor:
        # Never in training mode: batches this small would spoil batch normalisation's statistics.
        return tf.reduce_mean(self._block(tf.cast(activations, tf.float32), training=False), [1, 2])


def _as_long_as(gradient: tf.Tensor, weights: keras.Variable) -> tf.Tensor:
    """LARS (You et al. 2017). Adam would also even out a layer's entries, which here are noise."""
    return gradient * tf.math.divide_no_nan(tf.norm(weights), tf.norm(gradient))


def _batches(rows: np.ndarray, what: str) -> Iterator[np.ndarray]:
    for start in console.progress(range(0, len(rows), _BATCH), what=what, unit="batches"):
        yield rows[start : start + _BATCH]
