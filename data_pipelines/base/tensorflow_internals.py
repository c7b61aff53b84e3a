"""Every private call into TensorFlow, so that an upgrade has one file to check."""

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf
from tensorflow.core.protobuf import config_pb2


def is_tracing_for_xla() -> bool:
    return tf.__internal__.get_enclosing_xla_context() is not None


def callable_of(
    session: tf.compat.v1.Session, feeds: Sequence[str], fetches: Sequence[str]
) -> Callable[..., list[Any]]:
    """Resolves the tensors once: `Session.run` would spend a tenth of a short request on it."""
    return session._make_callable_from_options(
        config_pb2.CallableOptions(feed=feeds, fetch=fetches)
    )
