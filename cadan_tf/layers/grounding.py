"""What a photo says of each word of a claim, and of the claim."""

from typing import Any

import keras
from keras import ops

from cadan_tf.layers import unpadded
from cadan_tf.layers.concepts import MEASURES, Concepts
from cadan_tf.layers.dropout import Dropout
from cadan_tf.layers.masking import masked_max, masked_mean
from cadan_tf.layers.tensor import Shape, Tensor, project

SCOPES = 8  # Things that a word can know of those before it, such as that one was "no".
ASPECTS = 4  # Ways in which a word can be found or missed. The first is the one that is shown.


@keras.saving.register_keras_serializable("cadan")
class Grounding(keras.Layer):
    """Reads a claim, and weighs what `Concepts` measured of each of its words.

    It is called on a claim's word ids `[batch, time]`, their vectors `[batch, time, width]`, its
    mask, the photos' features `[batch, any]` and which rows have one. It gives the findings
    `[batch, units]`, and the photo's support for each word `[batch, time]`: from -1 where it speaks
    against the word, through 0 where there is nothing to see, to 1. Both are 0 without a photo.

    Args:
        vocabulary_size: How many words have an id.
        concepts: The size of the table of concepts.
        compounds: How many of them have two words.
        units: The width of the findings.
        dropout: The share of inputs that are zeroed in training.
    """

    def __init__(
        self,
        vocabulary_size: int,
        concepts: int = 2,
        compounds: int = 1,
        units: int = 96,
        dropout: float = 0.0,
        **kwargs: Any,
    ):
        super().__init__(**kwargs)
        self.units = units
        self.concepts = Concepts(
            vocabulary_size, concepts, compounds, dtype="float32", name="concepts"
        )
        self.dropout = Dropout(dropout, name="dropout")

    def build(self, word_ids_shape: Shape, words_shape: Shape, photos_shape: Shape) -> None:
        units, (*_, width), (*_, features) = self.units, words_shape, photos_shape
        self.concepts.build(word_ids_shape, photos_shape)
        self.word_kernel = self.add_weight((width, units + SCOPES), name="word_kernel")
        self.phrase_kernel = self.add_weight((4 * units + SCOPES, units), name="phrase_kernel")
        self.phrase_bias = self.add_weight((units,), "zeros", name="phrase_bias")
        self.photo_kernel = self.add_weight((features, units), "zeros", name="photo_kernel")
        # From a word in its phrase: whether it can be seen, and what each measure counts for.
        self.weighing = self.add_weight((units, ASPECTS * (3 + MEASURES)), "zeros", name="weighing")
        self.weighing_bias = self.add_weight(
            (ASPECTS, 3 + MEASURES), keras.initializers.RandomNormal(0.1), name="weighing_bias"
        )
        self.finding_kernel = self.add_weight((units + 2 * ASPECTS, units), name="finding_kernel")
        self.finding_bias = self.add_weight((units,), "zeros", name="finding_bias")
        self.summary_kernel = self.add_weight((2 * units, units), name="summary_kernel")

    def call(
        self,
        word_ids: Tensor,
        words: Tensor,
        claim_mask: Tensor,
        photos: Tensor,
        has_photo: Tensor,
        training: bool = False,
    ) -> tuple[Tensor, Tensor]:
        def look() -> list[Tensor]:
            measures = ops.cast(self.concepts(word_ids, photos), words.dtype)
            found = self.weigh(words, claim_mask, measures, photos, training)
            return [ops.where(has_photo[:, None], x, 0) for x in found]

        def nothing() -> list[Tensor]:
            support = ops.zeros_like(claim_mask, words.dtype)
            return [ops.zeros((ops.shape(support)[0], self.units), words.dtype), support]

        findings, support = (
            ops.cond(ops.any(has_photo), look, nothing) if unpadded.allowed() else look()
        )
        return findings, support

    def weigh(
        self, words: Tensor, mask: Tensor, measures: Tensor, photos: Tensor, training: bool
    ) -> tuple[Tensor, Tensor]:
        """The part that learns, for measures that have been taken already."""
        phrases = self._read(words, mask, training)  # [batch, time, units]
        shape = (*ops.shape(mask), ASPECTS, 3 + MEASURES)
        weights = 0.3 * ops.reshape(project(phrases, self.weighing), shape) + self.weighing_bias
        visible = ops.sigmoid(4 * weights[..., 0]) * ops.cast(mask, words.dtype)[..., None]

        # Beside a word's own measures go its phrase's likeness to the photo, and the whole claim's.
        unusual = ops.normalize(photos) - ops.cast(self.concepts.typical, photos.dtype)
        photo = ops.matmul(self.dropout(unusual, training=training), self.photo_kernel)
        likeness = ops.sum(phrases * photo[:, None], axis=-1, keepdims=True)
        share = visible[..., :1] * measures[..., :1]
        whole = ops.sum(share * measures[..., 1:2], 1, True) / (1 + ops.sum(share, 1, True))
        measures = ops.concatenate([measures, likeness, whole + 0 * likeness], axis=-1)
        seen = ops.sum(weights[..., 1:] * measures[:, :, None], axis=-1)  # [batch, time, aspects]

        support = visible * ops.tanh(seen / 2)
        marked = [self.dropout(phrases, training=training), 3 * support, visible]
        findings = project(ops.concatenate(marked, axis=-1), self.finding_kernel)
        findings = ops.relu(findings + self.finding_bias)
        pooled = ops.concatenate([masked_max(findings, mask), masked_mean(findings, mask)], axis=-1)
        return ops.matmul(pooled, self.summary_kernel), support[..., 0]

    def _read(self, words: Tensor, mask: Tensor, training: bool) -> Tensor:
        """Each word with its neighbours, what came before it, and the gist of the claim."""
        words = ops.relu(project(self.dropout(words, training=training), self.word_kernel))
        words, scopes = ops.split(ops.where(mask[..., None], words, 0), [self.units], axis=-1)
        padded = ops.pad(words, ((0, 0), (1, 1), (0, 0)))
        gist = masked_max(words, mask)[:, None] + 0 * words
        around = [padded[:, :-2], words, padded[:, 2:], gist, ops.tanh(ops.cumsum(scopes, axis=1))]
        phrases = project(ops.concatenate(around, axis=-1), self.phrase_kernel)
        return ops.relu(phrases + self.phrase_bias)

    def compute_output_spec(self, word_ids: Tensor, words: Tensor, *_: Any, **__: Any) -> Tensor:
        shapes = (word_ids.shape[0], self.units), word_ids.shape
        return tuple(keras.KerasTensor(shape, self.compute_dtype) for shape in shapes)

    def get_config(self) -> dict[str, Any]:
        own = {
            "vocabulary_size": self.concepts.vocabulary_size,
            "concepts": self.concepts.count,
            "compounds": self.concepts.compound_count,
            "units": self.units,
            "dropout": self.dropout.rate,
        }
        return super().get_config() | own
