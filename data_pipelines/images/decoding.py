"""The one rule that turns an image file's bytes into an encoder's input.

It is made of core TensorFlow ops, so `prepare` and a served model see the same pixels and refuse
the same files.
"""

import functools

import tensorflow as tf

from data_pipelines.base.graph_errors import require
from data_pipelines.images import formats
from data_pipelines.images.file_bytes import FileBytes
from data_pipelines.images.orientation import upright
from data_pipelines.readers.limits import MAX_PHOTO_BYTES

VERSION = 1
"""Part of each encoder's fingerprint, so raising it parts new exports from live ones.

Raise it when the rule changes. A correction to one format goes in `CORRECTED` instead.
"""

CORRECTED = {b"BM": b"channel masks"}
"""By a format's first two bytes, what keeps its features apart from those cached before."""

TOO_MANY_BYTES = f"The image is over the limit of {MAX_PHOTO_BYTES >> 20} MiB. Save a smaller copy."

_BAND_PIXELS = 2**21
_SNIFFED_BYTES = 64

_CONVERT = "which cannot be read. Convert it to JPEG or PNG."
_SEND_BYTES = 'Send the bytes of the file: over REST, as {"b64": "<the bytes in base64>"}.'
_REFUSALS = {
    r"$": "The image file is empty.",
    r"....ftypavi[fs]": f"The image is AVIF, {_CONVERT}",
    r"....ftyp(hei|hev|mif1|msf1)": f"The image is HEIC, {_CONVERT}",
    r"II[*+]\x00|MM\x00[*+]": f"The image is TIFF or camera raw, {_CONVERT}",
    r"\xff\x0a|....JXL ": f"The image is JPEG XL, {_CONVERT}",
    r"%PDF": f"The image is a PDF, {_CONVERT}",
    r"(\xef\xbb\xbf)?\s*<": f"The image is SVG or a web page, {_CONVERT}",
    r"\s*data:": f"The image is a data: URI. {_SEND_BYTES}",
    r"\s*[A-Za-z][\w+.-]*://": f"The image is a URL, and nothing is fetched. {_SEND_BYTES}",
    r"[\w+/=\r\n-]{32,}$": f"The image is bare base64 text. {_SEND_BYTES}",
    r"[[:print:]\s]+$": f"The image is text, perhaps a file's name. {_SEND_BYTES}",
    r"": "The image is not a JPEG, PNG, WebP, GIF or BMP file. Convert it to one of these.",
}


@tf.function(autograph=False)
def decode(image: tf.Tensor, size: int, method: str = "bilinear") -> tf.Tensor:
    """A scalar string as float32 [size, size, 3] in 0..255: upright, over white, and squashed.

    `method` is "bilinear", or "bicubic", which gives the pixels that Pillow's filter does.
    A file that can't be used raises `tf.errors.InvalidArgumentError`: see `plain_message`.
    """
    small_enough = require(tf.strings.length(image) <= MAX_PHOTO_BYTES, TOO_MANY_BYTES)
    with tf.control_dependencies([small_enough]):
        file = FileBytes(tf.identity(image))
    # SigLIP's features show it when a JPEG's decoder shrinks it to near the final size.
    jpeg_size = 4 * size if method == "bicubic" else size
    readers = {
        r"\xff\xd8\xff": functools.partial(formats.read_jpeg, file, jpeg_size),
        r"\x89PNG\r\n\x1a\n": functools.partial(formats.read_png, file),
        r"RIFF....WEBP": functools.partial(formats.read_webp, file),
        r"GIF8[79]a": functools.partial(formats.read_gif, file),
        r"BM.{13}\x00{3}": functools.partial(formats.read_bmp, file),
    }
    kind = _first_match([*readers, *_REFUSALS], file)
    refusal = tf.gather([""] * len(readers) + list(_REFUSALS.values()), kind)
    with tf.control_dependencies([require(kind < len(readers), refusal)]):
        pixels, exif = tf.switch_case(tf.identity(kind), list(readers.values()))
    return upright(_squash(pixels, size, method), exif)


def _first_match(patterns: list[str], file: FileBytes) -> tf.Tensor:
    # Patterns match characters, so each byte becomes the character of that number.
    start = tf.io.decode_raw(file.part(0, _SNIFFED_BYTES), tf.uint8)
    text = tf.strings.unicode_encode(tf.cast(start, tf.int32), "UTF-8")
    matches = [tf.strings.regex_full_match(text, f"(?s)({pattern}).*") for pattern in patterns]
    return tf.argmax(tf.cast(matches, tf.int32), output_type=tf.int32)


def _squash(pixels: tf.Tensor, size: int, method: str) -> tf.Tensor:
    """Narrows a band of rows at a time, so that a large image is never whole in float32."""
    height, width = tf.shape(pixels)[0], tf.shape(pixels)[1]
    rows = _BAND_PIXELS // tf.maximum(width, size)

    def add_band(top: tf.Tensor, narrowed: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        band = _over_white(tf.cast(pixels[top : top + rows], tf.float32))
        band = tf.image.resize(band, [tf.shape(band)[0], size], method, antialias=True)
        return top + rows, tf.concat([narrowed, band], axis=0)

    _, narrowed = tf.while_loop(
        lambda top, _: top < height,
        add_band,
        (0, tf.zeros([0, size, 3])),
        shape_invariants=(tf.TensorShape([]), tf.TensorShape([None, size, 3])),
        parallel_iterations=1,
    )
    if method == "bicubic":  # Pillow rounds after each pass.
        return _as_bytes(tf.image.resize(_as_bytes(narrowed), [size, size], method, antialias=True))
    return tf.clip_by_value(tf.image.resize(narrowed, [size, size], antialias=True), 0, 255)


def _as_bytes(pixels: tf.Tensor) -> tf.Tensor:
    return tf.clip_by_value(tf.floor(pixels + 0.5), 0, 255)


def _over_white(pixels: tf.Tensor) -> tf.Tensor:
    """Grey, RGB or RGBA as RGB."""
    height, width, channels = tf.unstack(tf.shape(pixels), 3)
    rgb = tf.cond(
        channels == 4,
        lambda: 255 - (255 - pixels[..., :3]) * (pixels[..., 3:] / 255),
        lambda: tf.broadcast_to(pixels, [height, width, 3]),
    )
    return tf.ensure_shape(rgb, [None, None, 3])
