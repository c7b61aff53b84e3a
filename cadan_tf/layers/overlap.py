"""Which of a sentence's words the other sentence has, and in what order."""

import keras
from keras import ops

from cadan_tf.layers.relations import Relation, numbered, tally
from cadan_tf.layers.tensor import Shape, Tensor, flipped


@keras.saving.register_keras_serializable("cadan")
class Overlap(keras.Layer):
    """`Relations` `[batch, time, other's time]` -> `[batch, time, features]`.

    For each word: which relations it has to any word of the other sentence; whether its match
    there has the same neighbour before it, and after it; and whether an earlier word, and a later
    one, has changed sides with it. The last two tell "A paid B" from "B paid A".
    """

    def call(self, relations: Tensor) -> Tensor:
        relations = numbered(relations)
        match = ops.cast(relations >= int(Relation.FORM), self.compute_dtype)  # Or SAME.
        present = ops.minimum(tally(relations, ops.ones_like(match)), 1)[..., 1:]
        around = ops.pad(match, ((0, 0), (1, 1), (1, 1)))
        before = ops.max(match * around[:, :-2, :-2], axis=2)
        after = ops.max(match * around[:, 2:, 2:], axis=2)

        # Only a word that each sentence has once has a certain place in the other.
        rivals = ops.sum(match, 1, keepdims=True) + ops.sum(match, 2, keepdims=True)
        sole = match * ops.cast(ops.equal(rivals, 2), match.dtype)
        own, theirs = (ops.cast(ops.arange(size), match.dtype) for size in ops.shape(match)[1:])
        place = ops.sum(sole * (theirs + 1), axis=2, keepdims=True)  # [batch, time, 1], or 0
        later = (own[:, None] < own) & (place > flipped(place)) & (flipped(place) > 0)
        crossed = [ops.max(ops.cast(later, match.dtype), axis) for axis in (1, 2)]
        return ops.concatenate([present, ops.stack([before, after, *crossed], axis=-1)], axis=-1)

    def compute_output_shape(self, relations_shape: Shape) -> Shape:
        return (*relations_shape[:2], len(Relation) + 3)
