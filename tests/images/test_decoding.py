import base64
import functools
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from data_pipelines.images import formats
from data_pipelines.images.file_bytes import FileBytes
from data_pipelines.images.photos import UnusablePhoto, decode_photo
from data_pipelines.readers.limits import MAX_PHOTO_BYTES
from tests.images.pictures import as_pillow_sees, encoded, picture

SIZE = 64
FORMATS = ["JPEG", "PNG", "WEBP", "GIF", "BMP"]


def decode(contents):
    return decode_photo(contents, SIZE).numpy()


def refusal(contents):
    with pytest.raises(UnusablePhoto) as error:
        decode(contents)
    return str(error.value)


def assert_like_pillow(contents, tolerance=1.5):
    np.testing.assert_allclose(decode(contents), as_pillow_sees(contents, SIZE), atol=tolerance)


def see_through(mode):
    image = picture().convert(mode)
    image.putalpha(picture(seed=1).convert("L"))
    return image


def exif(orientation, endian):
    tags = Image.Exif()
    tags.endian = endian
    tags.update({0x010F: "A maker", 0x0112: orientation, 0x0131: "Some software"})
    return tags.tobytes()


def patched(contents, at, replacement):
    return contents[:at] + replacement + contents[at + len(replacement) :]


def jpeg_segment(marker, contents):
    return bytes([0xFF, marker]) + struct.pack(">H", len(contents) + 2) + contents


ANIMATION = {"save_all": True, "append_images": [picture(seed=1), picture(seed=2)], "loop": 0}
KINDS = {
    "jpeg": (picture(), "JPEG", {}),
    "grey jpeg": (picture().convert("L"), "JPEG", {}),
    "cmyk jpeg": (picture().convert("CMYK"), "JPEG", {}),
    "progressive jpeg": (picture(), "JPEG", {"progressive": True}),
    "png": (picture(), "PNG", {}),
    "grey png": (picture().convert("L"), "PNG", {}),
    "1-bit png": (picture().convert("1"), "PNG", {}),
    "palette png": (picture().quantize(200), "PNG", {}),
    "4-bit palette png": (picture().quantize(16), "PNG", {"bits": 4}),
    "4-bit png with a clear colour": (picture().quantize(16), "PNG", {"transparency": 3}),
    "png with a clear colour": (picture().convert("L"), "PNG", {"transparency": 120}),
    "png with alpha": (see_through("RGB"), "PNG", {}),
    "grey png with alpha": (see_through("L"), "PNG", {}),
    "animated png": (picture(), "PNG", ANIMATION),
    "png of several bands": (picture(2100, 1100), "PNG", {"compress_level": 0}),
    "one pixel": (picture(1, 1), "PNG", {}),
    "webp": (picture(), "WEBP", {}),
    "lossless webp": (picture(), "WEBP", {"lossless": True}),
    "webp with alpha": (see_through("RGB"), "WEBP", {}),
    "animated webp": (picture(), "WEBP", ANIMATION),
    "animated webp with alpha": (see_through("RGB"), "WEBP", ANIMATION),
    "animated lossless webp": (picture(), "WEBP", ANIMATION | {"lossless": True}),
    "gif": (picture(), "GIF", {}),
    "animated gif": (picture(), "GIF", ANIMATION | {"comment": "long " * 100}),
    "bmp": (picture(95), "BMP", {}),
    "grey bmp": (picture(95).convert("L"), "BMP", {}),
    "palette bmp": (picture().quantize(40), "BMP", {}),
    "32-bit bmp": (picture().convert("RGBA"), "BMP", {}),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_file_gives_pillows_pixels(kind):
    image, format, options = KINDS[kind]
    assert_like_pillow(encoded(image, format, **options))


def test_a_16_bit_png_is_scaled_to_8():
    grey = picture().convert("L")
    deep = Image.fromarray(np.asarray(grey).astype(np.uint16) * 257)
    np.testing.assert_array_equal(decode(encoded(deep, "PNG")), decode(encoded(grey, "PNG")))


@pytest.mark.parametrize("side", [300, 600, 1100])
def test_a_large_jpeg_is_shrunk_while_it_is_decoded(side):
    contents = encoded(picture(side + 40, side), "JPEG")
    assert np.abs(decode(contents) - as_pillow_sees(contents, SIZE)).mean() < 1.5


def test_fine_stripes_are_averaged():
    stripes = Image.fromarray(np.tile(np.uint8([0, 255]), (448, 224)))
    np.testing.assert_allclose(decode(encoded(stripes, "PNG")), 127.5, atol=8)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("endian", ["<", ">"])
def test_every_exif_orientation_is_turned_upright(format, endian):
    for orientation in range(10):  # 0 and 9 mean nothing.
        assert_like_pillow(encoded(picture(), format, exif=exif(orientation, endian)))


def test_a_phone_photo_with_a_thumbnail_and_a_video_attached():
    thumbnail = encoded(picture(8, 8), "JPEG", exif=exif(3, "<"))
    header = jpeg_segment(0xE2, thumbnail) + b"\xff\xff" + jpeg_segment(0xE1, exif(6, ">"))
    plain = encoded(picture(), "JPEG")
    photo = plain[:2] + header + plain[2:]
    np.testing.assert_array_equal(decode(photo + b"video" * 100), np.rot90(decode(plain), -1))
    assert "cut short" in refusal(photo[:-50])


def test_a_bmp_may_be_stored_top_down_and_padded():
    plain = encoded(picture(), "BMP")
    top_down = patched(plain, 22, struct.pack("<i", -picture().height)) + b"\0\0"
    np.testing.assert_allclose(decode(top_down), decode(plain)[::-1], atol=1e-2)


@pytest.mark.parametrize("shifts", [(16, 8, 0), (0, 8, 16), (24, 16, 8), (20, 10, 0)])
@pytest.mark.parametrize("top_down", [False, True])
def test_a_bmps_channel_masks_are_followed(shifts, top_down):
    largest = 2 ** abs(shifts[0] - shifts[1]) - 1
    levels = np.round(np.asarray(picture()) / 255 * largest).astype("<u4")
    words = (levels << np.array(shifts, "<u4")).sum(axis=-1, dtype="<u4")
    height, width = words.shape
    header = struct.pack(
        "<2sI4xIIiiHHI20x3I",
        *(b"BM", 66 + words.nbytes, 66, 40, width, -height if top_down else height, 1, 32, 3),
        *(largest << shift for shift in shifts),
    )
    masked = header + (words if top_down else words[::-1]).tobytes()
    np.testing.assert_array_equal(decode(masked), decode(encoded(picture(), "BMP")))


def test_a_whole_jpeg_needs_no_end_marker():
    panorama = (Path(__file__).with_name("cases") / "panorama-no-end-marker.jpg").read_bytes()
    assert_like_pillow(panorama)
    for progressive in (False, True):
        whole = encoded(picture(), "JPEG", progressive=progressive)
        np.testing.assert_array_equal(decode(whole[:-2]), decode(whole))
        assert "cut short" in refusal(whole[:-40])


def test_the_decoder_never_sees_a_gifs_later_frames():
    plain = encoded(picture(), "GIF")
    huge_frame = b"," + struct.pack("<HHHHB", 0, 0, 30_000, 30_000, 0) + b"\x08\x01\0\0"
    np.testing.assert_array_equal(decode(plain[:-1] + huge_frame + b";"), decode(plain))


def test_the_decoder_never_sees_a_webp_animation():
    """One would crash the TensorFlow 2.20 inside TF Serving. This one could not even be opened."""
    animation = encoded(picture(), "WEBP", **ANIMATION)
    second_frame = animation.index(b"ANMF", animation.index(b"ANMF") + 1)
    damaged = patched(animation, second_frame + 4, b"\xff" * 40)
    np.testing.assert_array_equal(decode(damaged), decode(animation))


def claiming_size(kind, width, height):
    """A small file whose header claims another size."""
    format, _, flavour = kind.partition(" ")
    image = see_through("RGB") if flavour == "extended" else picture()
    contents = encoded(image, format, lossless=flavour == "lossless")
    match kind:
        case "JPEG":
            at = contents.index(b"\xff\xc0") + 5
            return patched(contents, at, struct.pack(">HH", height, width))
        case "PNG":
            contents = patched(contents, 16, struct.pack(">II", width, height))
            return patched(contents, 29, struct.pack(">I", zlib.crc32(contents[12:29])))
        case "GIF":
            at = contents.index(b",\0\0\0\0") + 5
            return patched(contents, at, struct.pack("<HH", width, height))
        case "BMP":
            return patched(contents, 18, struct.pack("<ii", width, height))
        case "WEBP lossy":
            return patched(contents, 26, struct.pack("<HH", width, height))
        case "WEBP lossless":
            return patched(contents, 21, struct.pack("<I", width - 1 | height - 1 << 14))
        case "WEBP extended":
            return patched(contents, 24, (width - 1 | height - 1 << 24).to_bytes(6, "little"))


@pytest.mark.parametrize(
    "kind", ["JPEG", "PNG", "GIF", "BMP", "WEBP lossy", "WEBP lossless", "WEBP extended"]
)
def test_too_many_pixels_are_refused_from_the_header(kind):
    message = refusal(claiming_size(kind, 16_000, 9_000))
    assert message.startswith("The image is 16000 x 9000 pixels. The limits are 120 megapixels")


@pytest.mark.parametrize("size", [(70_000, 1), (2**32 - 1, 2**32 - 1), (0, 5)])
def test_a_side_has_limits_too(size):
    assert "{} x {} pixels".format(*size) in refusal(claiming_size("PNG", *size))


@pytest.mark.parametrize("format", ["jpeg", "png", "webp", "gif", "bmp"])
def test_the_decoder_waits_for_every_guard(format):
    read = getattr(formats, f"read_{format}")
    sizes = [SIZE] if format == "jpeg" else []
    traced = tf.function(lambda image: read(FileBytes(image), *sizes).pixels, autograph=False)
    graph = traced.get_concrete_function(tf.TensorSpec([], tf.string)).graph

    @functools.cache
    def guards_before(op):
        earlier = [*op.control_inputs, *(tensor.op for tensor in op.inputs)]
        return frozenset({op} if op.type == "Assert" else ()).union(*map(guards_before, earlier))

    guards = {op for op in graph.get_operations() if op.type == "Assert"}
    # The first op to make pixels is the decoder, or a choice among decoders.
    decoder = next(
        op
        for op in graph.get_operations()
        if any(out.dtype == tf.uint8 and out.shape.rank != 1 for out in op.outputs)
        and op.type != "GatherV2"
    )
    assert guards and guards_before(decoder) == guards


def test_a_50_megapixel_photo_is_accepted():
    contents = encoded(Image.new("L", (8700, 5800), 90), "JPEG")
    np.testing.assert_allclose(decode(contents), 90, atol=1)


def test_too_many_bytes_are_refused():
    assert "64 MiB" in refusal(encoded(picture(), "JPEG").ljust(MAX_PHOTO_BYTES + 1, b"\0"))


def test_a_jpeg_of_endless_scans_is_refused():
    contents = encoded(picture(), "JPEG", progressive=True)
    last_scan = contents[contents.rindex(b"\xff\xda") : -2]
    assert "scans" in refusal(contents[:-2] + last_scan * formats.MAX_JPEG_SCANS + b"\xff\xd9")


@pytest.mark.parametrize("format", FORMATS)
def test_a_file_that_is_cut_short_says_so(format):
    contents = encoded(picture(), format)
    for length in (40, len(contents) // 2, len(contents) - 10):
        assert "cut short" in refusal(contents[:length])


def test_damage_that_only_the_decoder_finds_is_named_plainly():
    message = refusal(patched(encoded(picture(), "PNG"), 100, b"damage"))
    assert message == "The image is damaged and cannot be decoded. Save it again as JPEG or PNG."


BASE64 = base64.b64encode(encoded(picture(), "JPEG"))
REFUSED = {
    "empty": (b"", "empty"),
    "HEIC": (b"\0\0\0\x18ftypheic\0\0\0\0mif1heic", "Convert it to JPEG"),
    "AVIF": (b"\0\0\0\x20ftypavif\0\0\0\0avifmif1", "Convert it to JPEG"),
    "TIFF": (encoded(picture(), "TIFF"), "Convert it to JPEG"),
    "SVG": (b'<svg xmlns="http://www.w3.org/2000/svg"/>', "Convert it to JPEG"),
    "kind of BMP": (encoded(picture().convert("1"), "BMP"), "Convert it to JPEG"),
    "URL": (b"https://example.com/cat.jpg", '{"b64": '),
    "data: URI": (b"data:image/jpeg;base64," + BASE64, '{"b64": '),
    "bare base64": (BASE64, '{"b64": '),
    "file's name": (b"BMW photos/cat.jpg", '{"b64": '),
    "not a JPEG": (bytes(range(200, 256)), "Convert it"),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_is_no_readable_image_is_named_with_the_remedy(cause):
    contents, remedy = REFUSED[cause]
    message = refusal(contents)
    assert cause in message and remedy in message


SAMPLES = [encoded(picture(24, 16), format, exif=exif(6, "<")) for format in FORMATS]


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.sampled_from(SAMPLES), st.integers(0, 200), st.binary(min_size=1, max_size=4))
def test_a_damaged_file_gives_pixels_or_a_plain_sentence(contents, at, damage):
    try:
        pixels = decode(patched(contents, at, damage))
    except UnusablePhoto as error:
        assert str(error).startswith(("The ", "This ")) and "\n" not in str(error)
    else:
        assert pixels.shape == (SIZE, SIZE, 3) and pixels.min() >= 0 and pixels.max() <= 255
