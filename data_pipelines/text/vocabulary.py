"""The words that a model knows, and the ids by which it sees words and characters."""

from collections.abc import Sequence

import tensorflow as tf

PADDING, UNKNOWN = 0, 1
RESERVED = ("", "<unknown>")  # The tokenizer can produce neither.
WORD_LENGTH = 16  # Characters read of each word.
ALPHABET_SIZE = 2048  # Later code points share rows, so that no alphabet has to be stored.


class Vocabulary(tf.Module):
    """Word ids. `words` starts with the `RESERVED` ones."""

    def __init__(self, words: Sequence[str]):
        super().__init__()
        rows = tf.lookup.KeyValueTensorInitializer(tf.constant(words), tf.range(len(words)))
        self._table = tf.lookup.StaticHashTable(rows, default_value=UNKNOWN)

    def word_ids(self, words: tf.Tensor) -> tf.Tensor:
        return self._table.lookup(words)


def character_ids(words: tf.Tensor) -> tf.Tensor:
    """[n] strings -> [n, WORD_LENGTH] ids, with 0 after a word's end."""
    wide = tf.strings.unicode_transcode(words, "UTF-8", "UTF-32-BE")
    codes = tf.io.decode_raw(wide, tf.int32, little_endian=False, fixed_length=4 * WORD_LENGTH)
    return tf.minimum(codes, 1 + codes % (ALPHABET_SIZE - 1))
