"""`cadan_lexical` with stock Keras embeddings, GRUs and dropout, on ordinary padded batches.

Keras has no layers for its comparisons, so those are ours. It is given the words' relations.
"""

from collections.abc import Mapping

import keras
from keras import layers, ops

from cadan_tf.layers import Attention, Comparison, Matching, Overlap, Pooling
from cadan_tf.layers.tensor import Tensor
from cadan_tf.models import ModelConfig

COMMON_WORDS = 3072


def stock_lexical(config: ModelConfig) -> keras.Model:
    sides = [keras.Input((None,), dtype="int32", name=name) for name in ("premise", "hypothesis")]
    relations = keras.Input((None, None), dtype="int32", name="relations")
    width, dropout = config.state_size, layers.Dropout(config.dropout)
    table = layers.Embedding(config.vocabulary_size, config.word_size, trainable=False)
    project, offsets = layers.Dense(width), layers.Embedding(COMMON_WORDS + 1, width)
    # Padding comes last, so the GRUs are spared a mask, though the backward ones then read it.
    gru_1, gru_2 = (
        layers.Bidirectional(layers.GRU(width // 2, return_sequences=True)) for _ in range(2)
    )
    word_attention, sentence_attention = (Attention(config.scaled(50)) for _ in range(2))
    largest = Pooling("max")

    def read(ids: Tensor) -> Tensor:
        words = dropout(project(table(ids)) + offsets(ops.minimum(ids, COMMON_WORDS)))
        return gru_1(words) + words

    (a, b), (a_mask, b_mask) = map(read, sides), (ops.not_equal(ids, 0) for ids in sides)
    c_a, _ = word_attention(a, largest(a, mask=a_mask), mask=a_mask)
    c_b, _ = word_attention(b, largest(b, mask=b_mask), mask=b_mask)
    a_to_b, b_to_a = relations, ops.transpose(relations, (0, 2, 1))
    v_a = Comparison()(a, b, a_to_b, b_mask, features=Overlap()(a_to_b))
    v_b = Comparison()(b, a, b_to_a, a_mask, features=Overlap()(b_to_a))
    again = gru_2(dropout(v_b)) + v_b
    v_b = Comparison()(again, a + v_a, b_to_a, a_mask) + again
    c2_a, _ = sentence_attention(v_a, c_b, mask=a_mask)
    c2_b, _ = sentence_attention(v_b, c_a, mask=b_mask)
    parts = [Matching()(c2_a, c2_b), largest(v_a, mask=a_mask), largest(v_b, mask=b_mask)]
    hidden = layers.Dense(config.mlp_size, "relu")(dropout(ops.concatenate(parts, axis=-1)))
    return keras.Model([*sides, relations], layers.Dense(config.label_count)(hidden))


def unpack(batch: Mapping[str, Tensor], thesaurus: keras.Layer) -> tuple[Tensor, ...]:
    """The inputs, labels and weights that `fit` takes, from a packed batch."""
    a, b = ops.take(batch["premise"], batch["premise_row"], axis=0), batch["hypothesis"]
    ids = (ops.take(batch["word_ids"], rows) for rows in (a, b))
    relations = thesaurus(batch["word_ids"], batch["character_ids"], a, b)
    return (*ids, relations), batch["label"], batch["weight"]
