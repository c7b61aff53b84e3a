"""Word-to-word alignment, after Parikh et al. (2016)."""

from typing import Any

import keras
from keras import ops

from cadan_tf.layers.masking import masked_softmax
from cadan_tf.layers.tensor import Shape, Tensor, flipped


@keras.saving.register_keras_serializable("cadan")
class Alignment(keras.Layer):
    """Compares each word with the words of the other sentence that are most like it.

    It is called on two sentences' states `[batch, time, width]`, then on their words
    `[batch, time]`: numbers that are equal for equal words, and 0 for padding. For each sentence
    it gives every state, its difference from its counterpart, and their product, side by side.

    Args:
        exact_match: Draw equal words together, and add a column that marks those that have a match.
    """

    def __init__(self, exact_match: bool = True, **kwargs: Any):
        super().__init__(**kwargs)
        self.exact_match = exact_match

    def build(self, a_shape: Shape) -> None:
        # What each entry of a state, and being the same word, count towards likeness.
        start = keras.initializers.Constant(2 * (a_shape[-1] or 1) ** -0.5)
        self.scale = self.add_weight((a_shape[-1],), start, name="scale")
        if self.exact_match:
            self.match_bias = self.add_weight((), "ones", name="match_bias")

    def call(self, a: Tensor, b: Tensor, a_words: Tensor, b_words: Tensor) -> list[Tensor]:
        likeness = ops.matmul(a, flipped(b * self.scale))  # [batch, a's time, b's time]
        same = ops.cast(ops.equal(a_words[:, :, None], b_words[:, None]), likeness.dtype)
        if self.exact_match:
            likeness += same * self.match_bias

        def compare(
            own: Tensor, other: Tensor, words: Tensor, likeness: Tensor, same: Tensor
        ) -> Tensor:
            counterpart = ops.matmul(masked_softmax(likeness, words[:, None] > 0), other)
            matched = [ops.max(same, axis=-1, keepdims=True)] if self.exact_match else []
            return ops.concatenate([own, own - counterpart, own * counterpart, *matched], axis=-1)

        return [
            compare(a, b, b_words, likeness, same),
            compare(b, a, a_words, flipped(likeness), flipped(same)),
        ]

    def compute_output_shape(self, a_shape: Shape, b_shape: Shape) -> list[Shape]:
        width = 3 * (a_shape[-1] or 0) + self.exact_match
        return [(*shape[:2], width) for shape in (a_shape, b_shape)]

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "exact_match": self.exact_match}
