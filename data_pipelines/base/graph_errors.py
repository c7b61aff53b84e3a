"""Guards that live in a TensorFlow graph, and their messages without TensorFlow's wrapping.

TF Serving runs the graph and nothing else, so a check written in Python would not be served.
"""

import re

import tensorflow as tf

# Stack traces come first in a message and may quote source code, so these match whole lines.
_ASSERTION = re.compile(r"^(?:.*\}\})?\s*assertion failed: \[(.*)\](?: \[Op:.*)?\s*$", re.MULTILINE)
_ESCAPED = re.compile(r"""\\(["'\\])""")
_DECODER = re.compile(r"jpeg::Uncompress|Invalid (?:JPEG|PNG|GIF)|Failed to decode WebP")
_WRAPPING = re.compile(r"\{\{.*?\}\}|\[\[.*?\]\]|\[Op:.*")


def require(condition: tf.Tensor, *message_parts: str | int | tf.Tensor) -> tf.Operation:
    """An op that fails with the parts, which are scalars, joined as they are into one line.

    A `tf.function` always runs it, but in no set order. Work that must not start unless the
    condition holds goes under `tf.control_dependencies([require(...)])`.
    """
    parts = [tf.convert_to_tensor(part) for part in message_parts]
    texts = [part if part.dtype == tf.string else tf.strings.as_string(part) for part in parts]
    # The raw op, since `tf.debugging.Assert` words its error differently when it runs eagerly.
    return tf.raw_ops.Assert(condition=condition, data=[tf.strings.join(texts)])


def plain_message(error: tf.errors.OpError) -> str:
    """The sentence that a guard or a kernel wrote, without node names and stack traces."""
    if assertion := _ASSERTION.search(error.message):
        return _ESCAPED.sub(r"\1", assertion[1])
    if _DECODER.search(error.message):
        return "The image is damaged and cannot be decoded. Save it again as JPEG or PNG."
    lines = _WRAPPING.sub("", error.message).strip().splitlines()
    return lines[-1].strip() if lines else type(error).__name__
