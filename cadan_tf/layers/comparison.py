"""Word-to-word alignment that knows how the words are related."""

import keras
from keras import ops

from cadan_tf.layers.masking import masked_softmax
from cadan_tf.layers.relations import Relation, numbered, tally
from cadan_tf.layers.tensor import Shape, Tensor, flipped, project


@keras.saving.register_keras_serializable("cadan")
class Comparison(keras.Layer):
    """Compares each word with its counterpart in the other sentence (Parikh et al. 2016).

    It is called on a sentence's states `[batch, time, width]`, the other's states, their
    `Relations` `[batch, time, other's time]`, and the other's mask. It gives
    `[batch, time, width]`: what a ReLU layer makes of each state, its counterpart, the
    relations between them, and any further `features` `[batch, time, any]`.
    """

    def build(self, states_shape: Shape, features_shape: Shape | None = None) -> None:
        width = states_shape[-1] or 1
        extra = len(Relation) + (features_shape[-1] or 0 if features_shape else 0)
        # What each entry of a state, and each relation, count towards likeness.
        self.scale = self.add_weight(
            (width,), keras.initializers.Constant(2 * width**-0.5), name="scale"
        )
        self.relation_bias = self.add_weight((len(Relation),), "zeros", name="relation_bias")
        self.kernel = self.add_weight((3 * width, width), name="kernel")
        self.feature_kernel = self.add_weight(
            (extra, width), keras.initializers.RandomNormal(stddev=0.2), name="feature_kernel"
        )
        self.bias = self.add_weight((width,), "zeros", name="bias")

    def call(
        self,
        states: Tensor,
        others: Tensor,
        relations: Tensor,
        others_mask: Tensor,
        features: Tensor = None,
    ) -> Tensor:
        relations = numbered(relations)
        # Any relation starts as a reason to align, and the factor lets so few weights learn fast.
        bias = 4 * self.relation_bias + 2 * ops.cast(ops.arange(len(Relation)) > 0, states.dtype)
        likeness = ops.matmul(states * self.scale, flipped(others))  # [batch, time, other's time]
        likeness += ops.take(bias, relations)
        weights = masked_softmax(likeness, others_mask[:, None])
        counterparts = ops.matmul(weights, others)
        related = tally(relations, weights)  # [batch, time, relations]
        compared = ops.concatenate([states, states - counterparts, states * counterparts], axis=-1)
        features = related if features is None else ops.concatenate([related, features], axis=-1)
        fused = project(compared, self.kernel) + project(features, self.feature_kernel)
        return ops.relu(fused + self.bias)

    def compute_output_shape(self, states_shape: Shape) -> Shape:
        return states_shape
