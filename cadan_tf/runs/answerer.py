"""Runs a trained network in this process, without XLA, so that nothing has to compile."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from cadan_tf.layers import unpadded
from cadan_tf.runs.bundle import Bundle
from data_pipelines.base.graph_errors import plain_message
from data_pipelines.batching.packing import Lengths, Tensors, inputs_of
from export.predicting import fetching, forks
from export.predicting.local import shaped
from export.predicting.model import BadInput, Columns


class Answerer:
    """A network's outputs for packed batches."""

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


class UnsavedModel:
    """A `Model` with the signatures that a bundle's export would have."""

    def __init__(self, bundle: Bundle):
        forks.check()
        self.labels = bundle.labels
        self.lengths: Lengths = bundle.settings.lengths
        servable = bundle.servable(with_encoder=bundle.encoder_folder is not None)
        self.signatures = servable.signatures()
        absent = servable.absent_encoder
        self._encoder = fetching.shared(absent) if absent else None
        self._traced: dict[str, Any] = {}

    def run(self, signature: str, inputs: Columns) -> Columns:
        forks.check()
        if self._encoder and (
            answered := fetching.answer_photos(self, self._encoder, signature, inputs)
        ):
            return answered
        function, specs = self.signatures[signature]
        if signature not in self._traced:
            with unpadded.allow():
                traced = tf.function(function, specs, autograph=False).get_concrete_function()
            self._traced[signature] = traced
        columns = (
            shaped(x.name, np.asarray(inputs[x.name], x.dtype.as_numpy_dtype), x.shape.as_list())
            for x in specs
        )
        try:
            outputs = self._traced[signature](*map(tf.constant, columns))
        except tf.errors.InvalidArgumentError as error:
            raise BadInput(plain_message(error)) from None
        return {name: output.numpy() for name, output in outputs.items()}

    def close(self) -> None:
        self._traced.clear()
