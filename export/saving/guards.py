"""The checks that a request passes before any work is done on it."""

import tensorflow as tf

from data_pipelines.base.graph_errors import require
from data_pipelines.readers.limits import MAX_SENTENCE_BYTES

MAX_ROWS = 4096
MAX_EXPLAINED_TOKENS = 1_000_000  # Rows times the longest sentence, which `explain` pads all to.

PRECOMPUTED = (
    "This model was trained on precomputed features, so it cannot read an image. "
    "Send image_features to the signature named features."
)
ENCODER_LEFT_OUT = (
    "This export does not hold its image encoder, so this server cannot read an image. "
    "Use `cadan serve`, which fetches the encoder, or run `cadan export`, which puts it in."
)


def request(premise: tf.Tensor, hypothesis: tf.Tensor, **others: tf.Tensor) -> list[tf.Operation]:
    """TF Serving does not compare the lengths of a request's columns, so the graph does."""
    rows = tf.shape(premise)[0]
    checks = [row_count(rows)]
    for name, column in {"hypothesis": hypothesis, **others}.items():
        found = tf.shape(column)[0]
        message = ("Columns differ in length: premise has ", rows, f" rows and {name} has ", found)
        checks.append(require(tf.equal(found, rows), *message, "."))
    longest = tf.reduce_max(tf.strings.length(tf.concat([premise, hypothesis], 0)))
    limit = f" bytes, and the limit is {MAX_SENTENCE_BYTES}."
    return [*checks, require(longest <= MAX_SENTENCE_BYTES, "A sentence has ", longest, limit)]


def row_count(rows: tf.Tensor) -> tf.Operation:
    return require(rows <= MAX_ROWS, "A request has ", rows, f" rows, and the limit is {MAX_ROWS}.")


def finite(features: tf.Tensor) -> tf.Operation:
    return require(
        tf.reduce_all(tf.abs(features) < 1e18),  # False for NaN, and far from any overflow.
        "image_features holds a value that is not finite, or is absurdly large.",
    )


def no_image(image: tf.Tensor, why: str) -> tf.Operation:
    return require(tf.reduce_all(tf.equal(image, "")), why)


def explainable(lengths: tf.Tensor) -> tf.Operation:
    return require(
        tf.size(lengths) * tf.reduce_max(tf.concat([[0], lengths], 0)) <= MAX_EXPLAINED_TOKENS,
        f"explain pads every row to the longest, up to {MAX_EXPLAINED_TOKENS} tokens in all. "
        "Send fewer rows at a time.",
    )
