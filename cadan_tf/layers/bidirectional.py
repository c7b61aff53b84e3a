"""Equations 1 and 3, read from both ends."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from cadan_tf.layers.recurrence import SATURATED, gru_states
from cadan_tf.layers.tensor import Shape, Tensor, project, value_of


@keras.saving.register_keras_serializable("cadan")
class BidirectionalGRU(keras.Layer):
    """A forward and a backward GRU in one loop, since a step costs a CPU more than its arithmetic.

    It is called as `GRU` is, and gives the two directions' states side by side.

    Args:
        units: The size of each direction's state.
    """

    def __init__(self, units: int, **kwargs: Any):
        super().__init__(**kwargs)
        self.units = units
        self.supports_masking = True

    def build(self, input_shape: Shape) -> None:
        gates = 3 * self.units
        self.kernel = self.add_weight((input_shape[-1], 2 * gates), name="kernel")
        self.bias = self.add_weight((2 * gates,), "zeros", name="bias")
        self.recurrent_kernel = self.add_weight(
            (2, self.units, gates),
            keras.initializers.RandomNormal(stddev=gates**-0.5),
            name="recurrent_kernel",
        )
        self.recurrent_bias = self.add_weight((2, 1, gates), "zeros", name="recurrent_bias")

    def call(
        self,
        inputs: Tensor,
        sentences: Sequence[Tensor] | None = None,
        mask: Tensor = None,
        training: bool = False,
    ) -> Tensor:
        projected = project(inputs, self.kernel) + self.bias
        if sentences is None:
            steps = ops.transpose(self._skipping(projected, mask), (1, 0, 2))
            return self._recur(steps, bool(training))
        words = self._skipping(projected, ops.arange(ops.shape(projected)[0]) > 0)
        return [
            self._recur(ops.take(words, ops.transpose(sentence), axis=0), bool(training))
            for sentence in sentences
        ]

    def _skipping(self, gates: Tensor, present: Tensor) -> Tensor:
        """Saturates the update gates of padding, so that the state passes through it."""
        if present is None:
            return gates
        padding = ([SATURATED] * self.units + [0.0] * 2 * self.units) * 2
        return ops.where(present[..., None], gates, ops.convert_to_tensor(padding, gates.dtype))

    def _recur(self, steps: Tensor, training: bool) -> Tensor:
        """[time, batch, 6 * units] -> [batch, time, 2 * units]."""
        forward, backward = ops.split(steps, 2, axis=-1)
        steps = ops.stack([forward, ops.flip(backward, 0)], axis=1)  # [time, 2, batch, 3 * units]
        kernel, bias = value_of(self.recurrent_kernel), value_of(self.recurrent_bias)
        forward, backward = ops.unstack(gru_states(steps, kernel, bias, False, training), 2, axis=1)
        return ops.transpose(ops.concatenate([forward, ops.flip(backward, 0)], axis=-1), (1, 0, 2))

    def compute_output_spec(
        self, inputs: Tensor, sentences: Sequence[Tensor] | None = None, **_: Any
    ) -> Tensor:
        def states(like: Tensor) -> Tensor:
            return keras.KerasTensor((*like.shape[:2], 2 * self.units), self.compute_dtype)

        return states(inputs) if sentences is None else [states(s) for s in sentences]

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.units}
