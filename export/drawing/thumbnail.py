"""A photo as the pictures show it: upright, small, over white, and without its metadata."""

import io

from PIL import Image, ImageOps


def thumbnail(encoded: bytes, side: int) -> Image.Image | None:
    """The photo in RGB within a square, or None if there is none that Pillow can open."""
    try:
        with Image.open(io.BytesIO(encoded)) as photo:
            photo.draft("RGB", (side, side))
            upright = ImageOps.exif_transpose(photo).convert("RGBA")
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        return None
    upright.thumbnail((side, side))
    return Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB")
