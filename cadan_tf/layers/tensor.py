"""Names for what layers handle on any back end, and operations that several need."""

from typing import Any, TypeAlias

from keras import ops

Tensor: TypeAlias = Any
Shape: TypeAlias = tuple[int | None, ...]


def project(inputs: Tensor, kernel: Tensor) -> Tensor:
    """`inputs @ kernel`. For sequences, `ops.matmul` spends a dozen TensorFlow ops on shapes."""
    if len(inputs.shape) == 2:
        return ops.matmul(inputs, kernel)
    flat = ops.matmul(ops.reshape(inputs, (-1, kernel.shape[0])), kernel)
    return ops.reshape(flat, (*ops.shape(inputs)[:-1], kernel.shape[1]))


def flipped(matrices: Tensor) -> Tensor:
    """The transpose of a matrix, or of each in a stack."""
    *stack, rows, columns = range(len(matrices.shape))
    return ops.transpose(matrices, (*stack, columns, rows))


def value_of(weight: Tensor) -> Tensor:
    """A weight as a plain tensor, which a loop reads once and a custom gradient may take."""
    return ops.reshape(weight, weight.shape)
