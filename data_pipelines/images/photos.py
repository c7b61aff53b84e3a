"""Photos on disk, where one that can't be used is a reason to report and not a crash."""

import stat
from pathlib import Path

import tensorflow as tf

from data_pipelines.base.graph_errors import plain_message
from data_pipelines.images import decoding
from data_pipelines.readers.limits import MAX_PHOTO_BYTES


class UnusablePhoto(Exception):
    """The message gives the cause and the remedy. The caller knows the path."""


def read_photo(path: Path) -> bytes:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):  # A pipe or a device could be read for ever.
            raise UnusablePhoto("The image's path is not that of a file.")
        if status.st_size > MAX_PHOTO_BYTES:
            raise UnusablePhoto(decoding.TOO_MANY_BYTES)
        return path.read_bytes()
    except (FileNotFoundError, ValueError):  # ValueError: the path holds a NUL.
        raise UnusablePhoto("The image file does not exist.") from None
    except OSError as error:
        raise UnusablePhoto(f"The image file cannot be read: {error.strerror}.") from None


def decode_photo(image: bytes, size: int, method: str = "bilinear") -> tf.Tensor:
    try:
        return decoding.decode(tf.constant(image), size, method)
    except tf.errors.InvalidArgumentError as error:
        raise UnusablePhoto(plain_message(error)) from None
