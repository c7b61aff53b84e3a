"""The batch that a model reads, built the same way for training and inside an export."""

from typing import Any, NamedTuple

import tensorflow as tf

from data_pipelines.text.vocabulary import Vocabulary, character_ids

Tensors = dict[str, tf.Tensor]

INPUTS = (
    "word_ids",
    "character_ids",
    "premise",
    "hypothesis",
    "premise_row",
    "image_features",
    "has_image",
)


class Lengths(NamedTuple):
    """How many tokens of each sentence a model reads."""

    premise: int
    hypothesis: int


class Shape(NamedTuple):
    """The sizes of a batch that is padded for XLA, which compiles once for each shape."""

    premise_length: int
    hypothesis_length: int
    pairs: int
    premises: int
    words: int


def pack(
    vocabulary: Vocabulary,
    lengths: Lengths,
    premises: tf.Tensor,
    image_features: tf.Tensor,
    has_image: tf.Tensor,
    hypotheses: tf.Tensor,
    premise_row: tf.Tensor,
) -> Tensors:
    """A model's inputs, in which each distinct word appears once and nothing is padded needlessly.

    Args:
        vocabulary: The model's words.
        lengths: Where sentences are cut.
        premises: [premises] tokenized strings.
        image_features: [premises, width].
        has_image: [premises].
        hypotheses: [pairs] tokenized strings.
        premise_row: [pairs], the premise of each hypothesis.
    """
    premise = token_matrix(premises, lengths.premise)
    hypothesis = token_matrix(hypotheses, lengths.hypothesis)
    # Padding is the empty word. Putting it first makes it row 0.
    tokens = [[""], tf.reshape(premise, [-1]), tf.reshape(hypothesis, [-1])]
    words, rows = tf.unique(tf.concat(tokens, 0))
    _, premise_rows, hypothesis_rows = tf.split(rows, [1, tf.size(premise), -1])
    return {
        "word_ids": vocabulary.word_ids(words),
        "character_ids": character_ids(words),
        "premise": tf.reshape(premise_rows, tf.shape(premise)),
        "hypothesis": tf.reshape(hypothesis_rows, tf.shape(hypothesis)),
        "premise_row": premise_row,
        "image_features": image_features,
        "has_image": has_image,
    }


def inputs_of(model: Any, batch: Tensors) -> Tensors:
    """The part of a batch that a Keras model takes."""
    return {name: batch[name] for name in model.input}


def token_matrix(texts: tf.Tensor, limit: int) -> tf.Tensor:
    """[n] tokenized strings -> [n, longest] tokens, cut at `limit` and padded with ""."""
    positions, tokens, size = tf.raw_ops.StringSplitV2(input=texts, sep="")
    size = tf.clip_by_value(size, [0, 1], [tf.int32.max, limit])  # Reductions need a column.
    kept = tf.raw_ops.SparseSlice(
        indices=positions, values=tokens, shape=size, start=[0, 0], size=size
    )
    return tf.raw_ops.SparseToDense(
        sparse_indices=kept.output_indices,
        output_shape=size,
        sparse_values=kept.output_values,
        default_value="",
        validate_indices=False,
    )


def pad(batch: Tensors, shape: Shape) -> Tensors:
    """Pads a packed batch with zeros. Tensors that `pack` did not make have a row for each pair."""
    sizes = {
        "word_ids": [shape.words],
        "character_ids": [shape.words],
        "premise": [shape.premises, shape.premise_length],
        "hypothesis": [shape.pairs, shape.hypothesis_length],
        "image_features": [shape.premises],
        "has_image": [shape.premises],
    }

    def grow(tensor: tf.Tensor, leading: list[int]) -> tf.Tensor:
        now, rest = tf.shape(tensor), tensor.shape[len(leading) :]
        amounts = [[0, size - now[axis]] for axis, size in enumerate(leading)]
        grown = tf.pad(tensor, amounts + [[0, 0]] * len(rest))
        return tf.ensure_shape(grown, [*map(tf.get_static_value, leading), *rest])

    return {name: grow(tensor, sizes.get(name, [shape.pairs])) for name, tensor in batch.items()}
