"""Looks for each word of a sentence in a photo."""

from typing import Any

import keras
from keras import ops

from cadan_tf.layers.tensor import Shape, Tensor, flipped, value_of

RELATIVES = 24  # The rivals, and the kinds, that a concept can have.
MEASURES = 8


@keras.saving.register_keras_serializable("cadan")
class Concepts(keras.Layer):
    """A table of things that a photo can show, as vectors in the image encoder's space.

    A score alone says little: "cat" scores well on a photo of a dog. So a concept is also measured
    against its rivals (dog, rabbit) and by its kinds (kitten, tabby).

    It is called on word ids `[batch, time]` and photos' features `[batch, width]`, and gives
    `[batch, time, MEASURES]`. It learns nothing, and gives zeros until its weights are assigned.

    Attributes:
        rows: The concept of each word. Row 0 is that of a word with nothing to see.
        table: A vector for each concept, whose product with a photo's direction is its score.
        compounds: The two concepts that make up concept 1, 2 and so on, as in "hot dog".
        relatives: Each concept's rivals, then its kinds, with 0 for none.
        typical: The mean direction of a photo.
    """

    def __init__(self, vocabulary_size: int, count: int = 2, compounds: int = 1, **kwargs: Any):
        super().__init__(**kwargs)
        self.vocabulary_size = vocabulary_size
        self.count = count
        self.compound_count = compounds

    def build(self, word_ids_shape: Shape, photos_shape: Shape) -> None:
        def fixed(name: str, *shape: int | None) -> keras.Variable:
            # Whole numbers too are in float32, since TensorFlow keeps int32 variables off a GPU.
            options = {"trainable": False, "autocast": False, "name": name}
            return self.add_weight(shape, "zeros", "float32", **options)

        self.rows = fixed("rows", self.vocabulary_size)
        self.table = fixed("table", self.count, photos_shape[-1])
        self.compounds = fixed("compounds", 2, self.compound_count)
        self.relatives = fixed("relatives", self.count, 2 * RELATIVES)
        self.typical = fixed("typical", 1, photos_shape[-1])

    def call(self, word_ids: Tensor, photos: Tensor) -> Tensor:
        rows = self.rows_of(word_ids)  # [batch, time]
        directions = ops.concatenate([value_of(self.typical), ops.normalize(photos)])
        scores = flipped(ops.matmul(self.table, flipped(directions)))  # The table is slow to flip.
        usual, scores = ops.take(scores[0], rows), scores[1:]  # [batch, concepts]

        relatives = ops.cast(ops.take(self.relatives, rows, axis=0), "int32")
        starts = self.count * ops.arange(ops.shape(rows)[0], dtype="int32")[:, None]
        flat = ops.reshape(scores, (-1,))
        own, theirs = ops.take(flat, starts + rows), ops.take(flat, starts[..., None] + relatives)
        known = ops.cast(relatives > 0, own.dtype)
        leads = (theirs - own[..., None]) * known  # How far each relative is ahead of the word.
        rivals, kinds = ops.split(leads - 1e4 * (1 - known), 2, axis=-1)
        best_kind, has_rivals = ops.relu(ops.max(kinds, axis=-1)), known[..., 0]
        measures = [
            ops.ones_like(own),
            own,
            usual,
            own - ops.max(scores, axis=1, keepdims=True),
            best_kind,
            has_rivals,
            has_rivals * ops.tanh(best_kind - ops.max(rivals, axis=-1)),
            -ops.sum(leads[..., :RELATIVES], -1) / (ops.sum(known[..., :RELATIVES], -1) + 1e-6),
        ]
        return ops.where(rows[..., None] > 0, ops.stack(measures, axis=-1), 0)

    def rows_of(self, word_ids: Tensor) -> Tensor:
        """The concept of each word. Both words of a compound have the compound's."""
        rows = ops.take(self.rows, word_ids)
        first, second = ops.unstack(value_of(self.compounds))
        joined = ops.equal(rows[:, :-1, None], first) & ops.equal(rows[:, 1:, None], second)
        numbers = ops.arange(1, 1 + self.compound_count, dtype=rows.dtype) * ops.sign(first)
        compound = ops.max(ops.where(joined, numbers, 0), axis=-1)  # [batch, time - 1]
        compound = ops.maximum(*(ops.pad(compound, ((0, 0), ends)) for ends in ((0, 1), (1, 0))))
        return ops.cast(ops.where(compound > 0, compound, rows), "int32")

    def compute_output_shape(self, word_ids_shape: Shape) -> Shape:
        return (*word_ids_shape, MEASURES)

    def get_config(self) -> dict[str, Any]:
        own = {"vocabulary_size": self.vocabulary_size, "count": self.count}
        return {**super().get_config(), **own, "compounds": self.compound_count}
