"""A photo as the pictures show it: upright, small, over white, and without its metadata."""

import io

from PIL import Image, ImageOps

# A small file can hold a huge image, so these keep one thumbnail's memory to a few hundred MB.
MAX_PIXELS = 16_000_000
MAX_JPEG_PIXELS = 52_000_000  # A JPEG is shrunk as it is decoded.
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP")


def thumbnail(encoded: bytes, side: int) -> Image.Image | None:
    """The photo in RGB within a square, or None if it is too large or cannot be opened."""
    if _png_pixels(encoded) > MAX_PIXELS:
        return None
    limit = MAX_JPEG_PIXELS if encoded.startswith(b"\xff\xd8") else MAX_PIXELS
    try:
        with Image.open(io.BytesIO(encoded), formats=_FORMATS) as photo:
            if photo.width * photo.height > limit:
                return None
            photo.draft("RGB", (side, side))
            if photo.width * photo.height > MAX_PIXELS:  # A long, thin JPEG does not shrink.
                return None
            small = photo.convert("RGBA")
        small.thumbnail((side, side))
        upright = ImageOps.exif_transpose(small)
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        return None
    return Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB")


def _png_pixels(encoded: bytes) -> int:
    """Read from the header, since Pillow can fill a whole canvas just to open an animated PNG."""
    if not encoded.startswith(b"\x89PNG"):
        return 0
    return int.from_bytes(encoded[16:20]) * int.from_bytes(encoded[20:24])
