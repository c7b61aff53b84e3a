"""The `tf.Example` that the `classify` signature takes."""

import tensorflow as tf

_FEATURES = {
    "premise": tf.io.FixedLenFeature([], tf.string),
    "hypothesis": tf.io.FixedLenFeature([], tf.string),
    "image": tf.io.FixedLenFeature([], tf.string, default_value=""),
}


def parse_examples(serialized: tf.Tensor) -> dict[str, tf.Tensor]:
    """The inputs of `serving_default`."""
    return tf.io.parse_example(serialized, _FEATURES)
