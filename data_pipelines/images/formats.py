"""A reader for each image format: it checks the header, and only then starts the decoder."""

import contextlib
import functools
from typing import NamedTuple

import tensorflow as tf

from data_pipelines.base.graph_errors import require
from data_pipelines.images.file_bytes import FileBytes

MAX_MEGAPIXELS = 120
MAX_SIDE = 65_535
MAX_JPEG_SCANS = 100  # Each is a pass over every pixel. Encoders write about ten.
MAX_GIF_BLOCKS = 40_000  # Of 255 bytes, so a first frame of 10 MB.

_JPEG_RATIOS = (1, 2, 4, 8)
_JPEG_END = b"\xff\xd9"
_EXIF_PREFIX = b"Exif\0\0"
_CUT_SHORT = "The image is cut short or damaged. Copy or download it again."


class Decoded(NamedTuple):
    pixels: tf.Tensor
    """uint8 [height, width, channels]: grey, RGB or RGBA."""
    exif: tf.Tensor


def read_jpeg(file: FileBytes, size: int) -> Decoded:
    def segment_length(at: tf.Tensor) -> tf.Tensor:
        is_padding = file[at + 1] == 0xFF
        return tf.where(is_padding, tf.ones_like(at), 2 + file.number(at + 2, 2, "big"))

    def is_exif(at: tf.Tensor) -> tf.Tensor:
        return file.holds(at, b"\xff\xe1") & file.holds(at + 4, _EXIF_PREFIX)

    def is_past_header(at: tf.Tensor) -> tf.Tensor:
        return (file[at] != 0xFF) | (file[at + 1] == 0xDA)

    exif_at = file.walk(2, step=segment_length, until=lambda at: is_exif(at) | is_past_header(at))
    exif = file.part(exif_at + 10, tf.where(is_exif(exif_at), segment_length(exif_at), 0))

    # The header can hold a thumbnail, with scans and an end marker of its own.
    body = file.walk(exif_at, step=segment_length, until=is_past_header)
    ends = file.count(_JPEG_END, after=body, up_to=1)
    scans = file.count(b"\xff\xda\0", after=body, up_to=MAX_JPEG_SCANS + 1)
    too_many_scans = f"The JPEG has over {MAX_JPEG_SCANS} scans. Save it again."
    has_scan = (ends > 0) | (scans > 0) & (body + segment_length(body) < file.length)
    with _only_if(has_scan, _CUT_SHORT), _only_if(scans <= MAX_JPEG_SCANS, too_many_scans):
        height, width, _ = tf.unstack(tf.io.extract_jpeg_shape(file.contents, tf.int64))

    # The decoder can shrink by a ratio for free. Twice the final size is left for antialiasing.
    fits = tf.minimum(height, width) >= [2 * size * ratio for ratio in _JPEG_RATIOS[1:]]

    def decode(contents: tf.Tensor) -> tf.Tensor:
        at_ratio = functools.partial(tf.io.decode_jpeg, contents, 3, dct_method="INTEGER_ACCURATE")
        return tf.switch_case(
            tf.math.count_nonzero(fits, dtype=tf.int32),
            [functools.partial(at_ratio, ratio=ratio) for ratio in _JPEG_RATIOS],
        )

    def decode_unended() -> tf.Tensor:
        """Some phones leave the end marker out. The picture is whole if more bytes add nothing."""
        pixels = decode(file.contents + _JPEG_END)
        longer = decode(file.contents + bytes(range(1, 255)) * 8 + _JPEG_END)
        with _only_if(tf.reduce_all(pixels == longer), _CUT_SHORT):
            return tf.identity(pixels)

    with _within_limits(width, height):
        pixels = tf.cond(ends > 0, lambda: decode(file.contents), decode_unended)
    return Decoded(pixels, exif)


def read_png(file: FileBytes) -> Decoded:
    exif_at = file.walk(
        8,
        step=lambda at: 12 + file.number(at, 4, "big"),
        until=lambda at: file.holds(at + 4, b"eXIf") | file.holds(at + 4, b"IDAT"),
    )
    exif_length = tf.where(file.holds(exif_at + 4, b"eXIf"), file.number(exif_at, 4, "big"), 0)

    is_whole = file.holds(12, b"IHDR") & (file.count(b"IEND", after=exif_at, up_to=1) > 0)
    width, height, bits = file.number(16, 4, "big"), file.number(20, 4, "big"), file[24]
    with _only_if(is_whole, _CUT_SHORT), _within_limits(width, height):
        # The alpha that the decoder adds to an image of under 8 bits is all but transparent.
        pixels = tf.cond(
            bits < 8,
            lambda: tf.io.decode_png(file.contents),
            lambda: tf.io.decode_png(file.contents, channels=4),
        )
    return Decoded(pixels, file.part(exif_at + 8, exif_length))


def read_webp(file: FileBytes) -> Decoded:
    exif_at, exif_length = _webp_chunk(file, b"EXIF")
    prefix = tf.cast(file.holds(exif_at, _EXIF_PREFIX), tf.int64) * len(_EXIF_PREFIX)

    is_animated = file.holds(12, b"VP8X") & (file[20] // 2 % 2 == 1)
    still = FileBytes(tf.cond(is_animated, lambda: _first_webp_frame(file), lambda: file.contents))

    packed = still.number(21, 4, "little")
    extended = tf.stack([still.number(24, 3, "little"), still.number(27, 3, "little")]) + 1
    lossless = tf.stack([packed, packed // 2**14]) % 2**14 + 1
    lossy = tf.stack([still.number(26, 2, "little"), still.number(28, 2, "little")]) % 2**14
    simple = tf.where(still.holds(12, b"VP8L"), lossless, lossy)
    width, height = tf.unstack(tf.where(still.holds(12, b"VP8X"), extended, simple))

    is_whole = 8 + file.number(4, 4, "little") <= file.length
    with _only_if(is_whole, _CUT_SHORT), _within_limits(width, height):
        pixels = tf.io.decode_image(still.contents, expand_animations=False)
    return Decoded(pixels, file.part(exif_at + prefix, exif_length))


def _webp_chunk(file: FileBytes, name: bytes) -> tuple[tf.Tensor, tf.Tensor]:
    """Where the contents of the first such chunk start, and their length, which is 0 if absent."""
    at = file.walk(
        12,
        step=lambda at: 8 + (file.number(at + 4, 4, "little") + 1) // 2 * 2,
        until=lambda at: file.holds(at, name),
    )
    return at + 8, tf.where(file.holds(at, name), file.number(at + 4, 4, "little"), 0)


def _first_webp_frame(file: FileBytes) -> tf.Tensor:
    """The first frame of an animation, as a file of its own.

    Asked for one frame of an animation, TensorFlow 2.20 corrupts its memory and crashes.
    """
    at, length = _webp_chunk(file, b"ANMF")
    sides, picture = file.part(at + 6, 6), file.part(at + 16, tf.maximum(length - 16, 0))
    body = b"WEBPVP8X\x0a\0\0\0\x10\0\0\0" + sides + picture  # Its one flag: there may be alpha.
    digits = tf.strings.length(body) // [1, 2**8, 2**16, 2**24] % 256
    body_length = tf.strings.reduce_join(tf.gather([bytes([byte]) for byte in range(256)], digits))
    return b"RIFF" + body_length + body


def read_gif(file: FileBytes) -> Decoded:
    """The decoder unpacks every frame even when asked for one, so it is shown only the first."""

    def palette_length(flags: tf.Tensor) -> tf.Tensor:
        return flags // 128 * 3 * 2 ** (flags % 8 + 1)

    def is_extension(at: tf.Tensor) -> tf.Tensor:
        return file[at] == ord("!")

    # Extensions and frames hold blocks that start with their length. An empty block ends them.
    first = 13 + palette_length(file[10])
    extensions_end = file.walk(
        tf.where(is_extension(first), first + 2, file.length),
        step=lambda at: tf.where(file[at] == 0, tf.cast(3, tf.int64), 1 + file[at]),
        until=lambda at: (file[at] == 0) & ~is_extension(at + 1),
        max_steps=MAX_GIF_BLOCKS,
    )
    frame = tf.where(is_extension(first), extensions_end + 1, first)
    frame_end = file.walk(
        frame + 11 + palette_length(file[frame + 9]),
        step=lambda at: 1 + file[at],
        until=lambda at: file[at] == 0,
        max_steps=MAX_GIF_BLOCKS,
    )

    width, height = file.number(frame + 5, 2, "little"), file.number(frame + 7, 2, "little")
    with (
        _only_if(file.holds(frame, b",") & (frame_end < file.length), _CUT_SHORT),
        _only_if(file[frame_end] == 0, "The GIF's first frame is over 10 MB. Save it as JPEG."),
        _within_limits(width, height),
    ):
        pixels = tf.io.decode_gif(file.part(0, frame_end + 1) + b";")[0]
    return Decoded(pixels, tf.constant(b""))


def read_bmp(file: FileBytes) -> Decoded:
    start, header_length = file.number(10, 4, "little"), file.number(14, 4, "little")
    width, signed_height = file.number(18, 4, "little"), file.number(22, 4, "little")
    height = tf.minimum(signed_height, 2**32 - signed_height)  # Negative when stored top down.
    bits, compression = file.number(28, 2, "little"), file.number(30, 4, "little")
    masks = [file.number(at, 4, "little") for at in (54, 58, 62)]  # Red, green and blue.
    end = start + (width * bits + 31) // 32 * 4 * height

    is_plain = (compression == 0) | (compression == 3)
    is_supported = (header_length >= 40) & is_plain & tf.reduce_any(tf.equal(bits, [8, 24, 32]))
    with (
        _only_if(is_supported, "This kind of BMP cannot be read. Convert it to JPEG or PNG."),
        _within_limits(width, height),
        _only_if((end <= file.length) & (start >= 14 + header_length), _CUT_SHORT),
    ):
        pixels = tf.io.decode_bmp(file.part(0, end), channels=3)  # It refuses trailing bytes.

    def through_palette() -> tf.Tensor:
        """The decoder takes palette indices for shades of grey."""
        colours = 14 + header_length + 4 * tf.range(256, dtype=tf.int64)
        palette = tf.cast(file[colours[:, None] + [2, 1, 0]], tf.uint8)
        return tf.gather(palette, tf.cast(pixels[..., 0], tf.int32))

    def through_masks() -> tf.Tensor:
        """The decoder takes any four bytes for blue, green, red and alpha."""
        words = tf.io.decode_raw(file.part(start, end - start), tf.int32)
        words = tf.cast(tf.reshape(words, tf.shape(pixels)[:2]), tf.int64)
        channels = []
        for mask in masks:
            share = tf.math.divide_no_nan(
                tf.cast(tf.bitwise.bitwise_and(words, mask), tf.float32), tf.cast(mask, tf.float32)
            )
            channels.append(tf.cast(tf.round(255 * share), tf.uint8))
        stored = tf.stack(channels, axis=-1)
        return tf.cond(height == signed_height, lambda: stored[::-1], lambda: stored)

    has_masks = (compression == 3) & (bits == 32) & (sum(masks) > 0)
    colours = tf.case([(bits == 8, through_palette), (has_masks, through_masks)], lambda: pixels)
    return Decoded(colours, tf.constant(b""))


def _only_if(
    condition: tf.Tensor, *message_parts: str | tf.Tensor
) -> contextlib.AbstractContextManager[None]:
    return tf.control_dependencies([require(condition, *message_parts)])


def _within_limits(width: tf.Tensor, height: tf.Tensor) -> contextlib.AbstractContextManager[None]:
    sides_fit = (tf.minimum(width, height) > 0) & (tf.maximum(width, height) <= MAX_SIDE)
    return _only_if(
        sides_fit & (width * height <= MAX_MEGAPIXELS * 10**6),
        *("The image is ", width, " x ", height, " pixels. "),
        f"The limits are {MAX_MEGAPIXELS} megapixels, and 1 to {MAX_SIDE} a side. Resize it.",
    )
