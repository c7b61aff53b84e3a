"""A dense layer for sequences."""

from typing import Any

import keras

from cadan_tf.layers.tensor import Shape, Tensor, project


@keras.saving.register_keras_serializable("cadan")
class Projection(keras.Layer):
    """`keras.layers.Dense` as one matrix product, where it would make one for each sentence.

    Args:
        units: The width of the result.
        activation: The name of a Keras activation.
    """

    def __init__(self, units: int, activation: str = "linear", **kwargs: Any):
        super().__init__(**kwargs)
        self.units = units
        self.activation = activation

    def build(self, input_shape: Shape) -> None:
        self.kernel = self.add_weight((input_shape[-1], self.units), name="kernel")
        self.bias = self.add_weight((self.units,), "zeros", name="bias")

    def call(self, inputs: Tensor) -> Tensor:
        return keras.activations.get(self.activation)(project(inputs, self.kernel) + self.bias)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (*input_shape[:-1], self.units)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.units, "activation": self.activation}
