"""What a dictionary and arithmetic say of two words, after Chen et al.'s (2018) KIM."""

import enum
import functools
from typing import Any

import keras
import numpy as np
from keras import ops

from cadan_tf.layers.numerals import is_digit, numeral_values
from cadan_tf.layers.tensor import Shape, Tensor

EXACT_BELOW = 1e5  # Longer numerals can differ and still have one float32 value.
FAMILIES = 3  # Groups of sister words that a word can be in.


class Relation(enum.IntEnum):
    """How a word of the premise stands to a word of the hypothesis."""

    NONE = 0
    SYNONYM = 1
    OPPOSITE = 2
    DERIVED = 3  # decide, decision
    NARROWER = 4  # dog, animal
    BROADER = 5
    SISTER = 6  # tea, coffee
    GREATER = 7  # Of numbers, months or weekdays.
    SMALLER = 8
    FORM = 9  # ran, runs; three, 3
    SAME = 10


def numbered(relations: Tensor) -> Tensor:
    """`Relations` as integers. The network in a stored run may hand them on one-hot."""
    return ops.argmax(relations, axis=-1) if len(relations.shape) == 4 else relations


def tally(relations: Tensor, weights: Tensor) -> Tensor:
    """For each word, the sum of `weights` over each `Relation` that it has to the other sentence.

    Both are `[batch, time, other's time]`, and the result is `[batch, time, relations]`.
    """
    batch, time, _ = ops.shape(relations)
    firsts = ops.reshape(len(Relation) * ops.arange(batch * time), (batch, time, 1))
    weights, bins = (ops.reshape(x, (-1,)) for x in (weights, firsts + relations))
    sums = ops.segment_sum(weights, bins, batch * time * len(Relation))
    return ops.reshape(sums, (batch, time, len(Relation)))


@keras.saving.register_keras_serializable("cadan")
class Relations(keras.Layer):
    """The `Relation` of each word of one sentence to each word of another.

    It is called on a batch's word ids `[words]` and character ids `[words, characters]`, then on
    two sentences `[batch, time]` of their rows, where row 0 is padding. It gives integers
    `[batch, a's time, b's time]`. It learns nothing, and until `remember` has been called it knows
    only equal words and numerals.

    Args:
        vocabulary_size: How many words have an id.
        slots: The size of the table of related words.
    """

    def __init__(self, vocabulary_size: int, slots: int = 1, **kwargs: Any):
        super().__init__(**kwargs)
        self.vocabulary_size = vocabulary_size
        self.slots = slots

    def build(self, word_ids_shape: Shape) -> None:
        # Whole numbers, but in float32, since TensorFlow keeps int32 variables off a GPU.
        fixed = {"initializer": "zeros", "trainable": False, "autocast": False, "dtype": "float32"}
        self.words = self.add_weight((self.vocabulary_size, 4 + FAMILIES), name="words", **fixed)
        self.links = self.add_weight((self.slots,), name="links", **fixed)

    def remember(self, words: np.ndarray, links: np.ndarray) -> None:
        """Takes a thesaurus, whose sparse matrix of relations has its rows slid into one another.

        Args:
            words: For each word: its lemma's number, where that lemma's row starts, the series
                that it belongs to (1 for numbers), its value there, and its families. 0 is none.
            links: `8 * a + relation` at `(start of a + b) % slots`, for lemmas a and b. Only
                the relations up to NARROWER are listed.
        """
        self.words.assign(words)
        self.links.assign(links)

    def call(self, word_ids: Tensor, character_ids: Tensor, a: Tensor, b: Tensor) -> Tensor:
        lemma, start, series, value, *families = ops.unstack(
            ops.take(self.words, word_ids, axis=0), axis=1
        )
        numeral = is_digit(character_ids[:, 0])
        series = ops.where(numeral, 1.0, series)
        value = ops.where(numeral, numeral_values(character_ids), value)
        facts = ops.stack([start, value, lemma, series, *families])
        a, b = a[:, :, None], b[:, None]
        (a_start, a_value, *own), (b_start, b_value, *other) = (
            ops.unstack(ops.take(facts, sentence, axis=1)) for sentence in (a, b)
        )

        # 0 is shared with nothing, so it is told apart before the sentences are crossed.
        same_lemma, comparable, *related = (
            ops.equal(ours, ops.maximum(theirs, 0.5))
            for ours, theirs in zip(own, other, strict=True)
        )
        sisters = functools.reduce(ops.logical_or, related)
        forward = self._link(own[0], a_start, other[0])
        backward = self._link(other[0], b_start, own[0])
        relations = ops.where(
            forward > 0, forward, int(Relation.SISTER) * ops.cast(sisters, "int32")
        )
        for relation, holds in {  # A later one takes the place of an earlier.
            Relation.BROADER: ops.equal(backward, int(Relation.NARROWER)) & ops.equal(forward, 0),
            Relation.GREATER: comparable & (a_value > b_value),
            Relation.SMALLER: comparable & (a_value < b_value),
            Relation.FORM: same_lemma
            | (comparable & ops.equal(a_value, b_value) & (a_value < EXACT_BELOW)),
            Relation.SAME: ops.equal(a, b),
            Relation.NONE: ops.equal(a, 0) | ops.equal(b, 0),
        }.items():
            relations = ops.where(holds, int(relation), relations)
        return relations

    def _link(self, lemma: Tensor, start: Tensor, other: Tensor) -> Tensor:
        lemma, start, other = (ops.cast(x, "int32") for x in (lemma, start, other))
        slot = ops.take(self.links, ops.mod(start + other, self.slots), axis=0)
        relation = ops.cast(slot, "int32") - 8 * lemma
        return ops.where((relation > 0) & (relation < 8), relation, 0)  # Else another row's slot.

    def compute_output_spec(self, _: Tensor, __: Tensor, a: Tensor, b: Tensor) -> Tensor:
        return keras.KerasTensor((*a.shape, b.shape[1]), "int32")

    def get_config(self) -> dict[str, Any]:
        own = {"vocabulary_size": self.vocabulary_size, "slots": self.slots}
        return {**super().get_config(), **own}
