"""Adds a photo's evidence to the text's answer."""

import keras
from keras import ops

from cadan_tf.layers.tensor import Shape, Tensor, flipped


@keras.saving.register_keras_serializable("cadan")
class Verdict(keras.Layer):
    """Gives logits, which without a photo are the text's own.

    It is called on the text's logits `[batch, labels]`, the findings of `Grounding`, and two
    booleans `[batch]`: which rows have a photo, and which a premise. What the text makes of a photo's
    missing premise is dropped. Every weight has the labels on its last axis.
    """

    def build(self, logits_shape: Shape, findings_shape: Shape) -> None:
        shape = findings_shape[-1], logits_shape[-1]
        self.text_kernel = self.add_weight(shape, name="text_kernel")
        self.kernel = self.add_weight(shape, "zeros", name="kernel")

    def call(
        self, logits: Tensor, findings: Tensor, has_photo: Tensor, has_premise: Tensor
    ) -> Tensor:
        has_photo, has_premise = has_photo[:, None], has_premise[:, None]
        text = ops.where(has_premise, ops.log_softmax(logits), 0)
        hidden = ops.relu(findings + ops.matmul(text, flipped(self.text_kernel)))
        return ops.where(has_photo, text + ops.matmul(hidden, self.kernel), logits)

    def compute_output_shape(self, logits_shape: Shape) -> Shape:
        return logits_shape
