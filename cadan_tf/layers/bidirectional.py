"""Equations 1 and 3, read from both ends."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from cadan_tf.layers.recurrence import gru_states
from cadan_tf.layers.tensor import Shape, Tensor, project, value_of


@keras.saving.register_keras_serializable("cadan")
class BidirectionalGRU(keras.Layer):
    """A forward and a backward GRU in one loop, since a step costs a CPU more than its arithmetic.

    It is called as `GRU` is, and gives the two directions' states side by side. Padding must
    come after a sentence's words, and its states mean nothing.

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
        gates = ops.reshape(project(inputs, self.kernel) + self.bias, (-1, 3 * self.units))
        if sentences is not None:
            return [self._read(gates, rows, rows > 0, bool(training)) for rows in sentences]
        batch, time, _ = ops.shape(inputs)
        rows = ops.reshape(ops.arange(batch * time), (batch, time))
        return self._read(gates, rows, rows >= 0 if mask is None else mask, bool(training))

    def _read(self, gates: Tensor, rows: Tensor, mask: Tensor, training: bool) -> Tensor:
        """The states of sentences of `rows`. Row n's inputs are `gates` 2n and, backwards, 2n + 1.

        One look-up lays both directions out for the loop, and one lays their states back.
        """
        batch, time = ops.shape(rows)
        sentence, place = ops.arange(batch)[:, None], ops.arange(time)
        last = ops.sum(ops.cast(mask, "int32"), axis=1, keepdims=True) - 1
        mirrored = ops.where(mask, last - place, place)  # [batch, time]
        backwards = ops.take(ops.reshape(rows, (-1,)), sentence * time + mirrored, axis=0)
        order = ops.transpose(ops.stack([2 * rows, 2 * backwards + 1]), (2, 0, 1))
        steps = ops.take(gates, order, axis=0)  # [time, 2, batch, 3 * units]

        kernel, bias = value_of(self.recurrent_kernel), value_of(self.recurrent_bias)
        states = ops.reshape(gru_states(steps, kernel, bias, False, training), (-1, self.units))
        homes = [2 * place * batch + sentence, (2 * mirrored + 1) * batch + sentence]
        states = ops.take(states, ops.stack(homes, axis=-1), axis=0)
        return ops.reshape(states, (batch, time, 2 * self.units))

    def compute_output_spec(
        self, inputs: Tensor, sentences: Sequence[Tensor] | None = None, **_: Any
    ) -> Tensor:
        def states(like: Tensor) -> Tensor:
            return keras.KerasTensor((*like.shape[:2], 2 * self.units), self.compute_dtype)

        return states(inputs) if sentences is None else [states(s) for s in sentences]

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.units}
