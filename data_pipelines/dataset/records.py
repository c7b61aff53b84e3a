"""The record: one premise, its photo's features, and the hypotheses that share them."""

import dataclasses

import numpy as np
import tensorflow as tf

MAX_HYPOTHESES = 8  # Further ones start another record, so that a batch mixes premises.


@dataclasses.dataclass(frozen=True)
class Record:
    premise: str  # Tokens, one space apart.
    image_features: np.ndarray  # [feature size], or empty without a photo.
    hypotheses: list[str]
    labels: list[int]
    rows: list[int]  # Each pair's place among the rows of its file, from 0.
    teacher: np.ndarray  # [hypotheses * labels] probabilities, zeros for a pair without; or empty.


_FEATURES = {
    "premise": tf.io.FixedLenFeature([], tf.string),
    "image_features": tf.io.RaggedFeature(tf.float32),
    "hypotheses": tf.io.RaggedFeature(tf.string),
    "labels": tf.io.RaggedFeature(tf.int64),
    "rows": tf.io.RaggedFeature(tf.int64),
    "teacher": tf.io.RaggedFeature(tf.float32),
}


def parse(serialized: tf.Tensor, feature_size: int, label_count: int) -> dict[str, tf.Tensor]:
    """Records as columns: the first three have a row for each record, the rest for each pair."""
    parsed = tf.io.parse_example(serialized, _FEATURES)
    features, record = parsed["image_features"], parsed["hypotheses"].value_rowids()
    teacher = parsed["teacher"].to_tensor(shape=[None, MAX_HYPOTHESES * label_count])
    teacher = tf.reshape(teacher, [-1, MAX_HYPOTHESES, label_count])
    return {
        "premise": parsed["premise"],
        "image_features": features.to_tensor(shape=[None, max(feature_size, 1)]),
        "has_image": features.row_lengths() > 0,
        "record": tf.cast(record, tf.int32),
        "hypothesis": parsed["hypotheses"].values,
        "label": tf.cast(parsed["labels"].values, tf.int32),
        "row": parsed["rows"].values,
        "teacher": teacher[tf.sequence_mask(parsed["labels"].row_lengths(), MAX_HYPOTHESES)],
    }
