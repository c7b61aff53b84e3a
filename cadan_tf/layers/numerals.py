"""The value of a word that is written in digits, which no word table could list."""

import numpy as np
from keras import ops

from cadan_tf.layers.tensor import Tensor


def is_digit(character_ids: Tensor) -> Tensor:
    return (character_ids >= ord("0")) & (character_ids <= ord("9"))


def numeral_values(character_ids: Tensor) -> Tensor:
    """`[words, characters]` -> `[words]` in float32: 3.5 for "3.5", and 9.3 for "9:30".

    It means nothing for a word that does not start with a digit.
    """
    places = np.arange(character_ids.shape[-1], dtype="float32")
    digits = is_digit(character_ids)
    point = ops.min(ops.where(digits, float(len(places)), places), axis=-1, keepdims=True)
    exponents = point - places - ops.cast(point > places, "float32")
    values = ops.where(digits, ops.cast(character_ids - ord("0"), "float32"), 0.0)
    return ops.sum(values * ops.power(10.0, exponents), axis=-1)
