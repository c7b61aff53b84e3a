"""A model's answers to the pairs of a split."""

import dataclasses
import functools
from typing import Self

import keras
import numpy as np
import tensorflow as tf

from cadan_tf.layers import unpadded
from data_pipelines.batching.packing import Tensors, inputs_of


@dataclasses.dataclass(frozen=True)
class Answers:
    """Columns with an entry for each pair, in the order of its file."""

    label: np.ndarray
    logits: np.ndarray
    premise: np.ndarray  # Tokenized bytes.
    hypothesis: np.ndarray
    has_image: np.ndarray
    row: np.ndarray

    @functools.cached_property
    def probabilities(self) -> np.ndarray:
        return tf.nn.softmax(self.logits.astype(np.float64)).numpy()

    @functools.cached_property
    def predicted(self) -> np.ndarray:
        return self.logits.argmax(axis=1)

    @property
    def correct(self) -> np.ndarray:
        return self.predicted == self.label

    def at_temperature(self, temperature: float) -> Self:
        return dataclasses.replace(self, logits=self.logits / temperature)


class Answerer:
    """Runs a model as an export does: without XLA, so that shapes are free and nothing compiles."""

    def __init__(self, model: keras.Model):
        self._model = model
        spec = {name: tf.TensorSpec(x.shape, x.dtype, name) for name, x in model.input.items()}
        forward = tf.function(lambda inputs: model(inputs, training=False), autograph=False)
        with unpadded.allow():
            self._forward = forward.get_concrete_function(spec)

    @property
    def graph(self) -> tf.Graph:
        return self._forward.graph

    def outputs(self, batch: Tensors) -> Tensors:
        return self._forward(inputs_of(self._model, batch))

    def answer(self, batches: tf.data.Dataset) -> Answers:
        parts = [
            (
                batch["label"],
                self.outputs(batch)["logits"],
                batch["premise_text"],
                batch["hypothesis_text"],
                tf.gather(batch["has_image"], batch["premise_row"]),
                batch["row"],
            )
            for batch in batches
        ]
        columns = [tf.concat(column, 0).numpy() for column in zip(*parts, strict=True)]
        order = np.argsort(columns[-1])
        return Answers(*(column[order] for column in columns))
