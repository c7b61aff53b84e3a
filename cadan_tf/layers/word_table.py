"""The word embedding E of section 3.2, as little more than a look-up."""

from typing import Any

import keras
from keras import ops

from cadan_tf.layers.numerals import is_digit
from cadan_tf.layers.tensor import Shape, Tensor


@keras.saving.register_keras_serializable("cadan")
class WordTable(keras.Layer):
    """A word's vector, projected. Common words and numerals add a learned offset.

    Pretrained vectors put "before" beside "after" and "all" beside "some", and the offsets move
    them apart. Called on word ids `[words]` and character ids `[words, characters]`, it gives
    `[words, units]`.

    Args:
        vocabulary_size: Rows of the word table, the commonest words first.
        word_size: Columns of the word table.
        units: The width of the result.
        train_words: Whether the word table learns.
        common_words: How many of the first words have an offset.
    """

    def __init__(
        self,
        vocabulary_size: int,
        word_size: int = 300,
        units: int = 200,
        train_words: bool = False,
        common_words: int = 3072,
        **kwargs: Any,
    ):
        super().__init__(**kwargs)
        self.vocabulary_size = vocabulary_size
        self.word_size = word_size
        self.units = units
        self.train_words = train_words
        self.common_words = common_words

    def build(self, word_ids_shape: Shape) -> None:
        self.table = self.add_weight(
            (self.vocabulary_size, self.word_size),
            keras.initializers.RandomNormal(stddev=0.1),
            trainable=self.train_words,
            autocast=False,  # Mixed precision would cast the whole table at every step.
            name="word_table",
        )
        self.kernel = self.add_weight((self.word_size, self.units), name="kernel")
        # One more row serves all the rarer words.
        self.offsets = self.add_weight((self.common_words + 1, self.units), "zeros", name="offsets")
        self.numeral = self.add_weight((self.units,), "random_normal", name="numeral")

    def call(self, word_ids: Tensor, character_ids: Tensor) -> Tensor:
        vectors = ops.cast(ops.take(self.table, word_ids, axis=0), self.compute_dtype)
        offsets = ops.take(self.offsets, ops.minimum(word_ids, self.common_words), axis=0)
        numeral = ops.cast(is_digit(character_ids[:, :1]), self.compute_dtype) * self.numeral
        return ops.matmul(vectors, self.kernel) + offsets + numeral

    def compute_output_shape(self, word_ids_shape: Shape) -> Shape:
        return (*word_ids_shape, self.units)

    def get_config(self) -> dict[str, Any]:
        names = ("vocabulary_size", "word_size", "units", "train_words", "common_words")
        return {**super().get_config(), **{name: getattr(self, name) for name in names}}
