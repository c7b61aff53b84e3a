"""From an image cell or a caption id to a file."""

import functools
import hashlib
import io
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from data_pipelines.base import atomic, cache
from data_pipelines.readers import cells
from data_pipelines.readers.spellings import NO_IMAGE

_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".gif", ".bmp")
_URL = re.compile(r"[a-z][a-z0-9+]+://|data:|www\.", re.IGNORECASE)
_LIST = re.compile(r"^\[.*\]$|\.(jpe?g|png|webp|gif|bmp)[\s,;|]", re.IGNORECASE)
_LOOKUPS_KEPT = 16_384
_DEPTH = 12  # Of folders under the photos' own, in which a Windows path's tail is looked for.


class FoundPhoto(NamedTuple):
    name: str = ""
    path: Path | None = None
    problem: str = ""


NO_PHOTO = FoundPhoto()


class PhotoFinder:
    """Finds photos under one folder. It checks that a file is there, not what is in it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._find = functools.lru_cache(_LOOKUPS_KEPT)(self._search)

    def of_caption(self, caption_id: str) -> FoundPhoto:
        name = photo_of_caption(caption_id)
        return FoundPhoto(name, self._find(name)) if name else NO_PHOTO

    def of_image(self, cell: object) -> FoundPhoto:
        if isinstance(cell, list):
            if len(cell) > 1:
                return _several(", ".join(item for item in cell if isinstance(item, str)))
            cell = cell[0] if cell else None
        if isinstance(cell, dict) and cell.keys() & {"bytes", "path"}:  # The hub's image type.
            cell = cell["bytes"] if isinstance(cell.get("bytes"), bytes) else cell.get("path")
        if isinstance(cell, bytes | bytearray | memoryview) and cell:
            return _unpacked(bytes(cell))
        if hasattr(type(cell), "__array_interface__"):
            return _of_pixels(cell)
        if isinstance(cell, str) and _URL.match(url := cells.text(cell, "image")[:200]):
            return FoundPhoto(
                url,
                problem=f"the image {url!r} is a URL, and photos are not downloaded. "
                "Save them in a folder, put their file names in the column, and pass --images.",
            )
        name = cells.name(cell, "image").replace("\\", "/")
        if name.lower() in NO_IMAGE:
            return NO_PHOTO
        if path := self._find(name):
            return FoundPhoto(name, path)
        if _LIST.search(name):
            return _several(name)
        return FoundPhoto(
            name,
            problem=f"there is no photo at {str(self._folder / name)!r}. Correct the name, or "
            "give the photos' folder with --images (--image_column none ignores the column).",
        )

    def _search(self, name: str) -> Path | None:
        for spelling in dict.fromkeys(_spellings(name)):
            try:
                if (path := self._folder / spelling).is_file():
                    return path
            except OSError:  # Too long for a file name, say.
                continue
        return None


def photo_of_caption(caption_id: str) -> str:
    """SNLI's `123.jpg#4` and SNLI-VE's `123` name a photo; `vg_len47` does not, and gives ""."""
    name = caption_id.partition("#")[0]
    if name.isdigit():
        name += ".jpg"
    return name if name.lower().endswith(_SUFFIXES) else ""


def _spellings(name: str) -> Iterator[str]:
    """What the file may be called here, when its name was written on another system."""
    yield name
    windows = PureWindowsPath(name)
    # Of C:/Users/me/photos/a.jpg, only some tail can be under the photos' folder.
    tails = ["/".join(windows.parts[start:]) for start in range(1, len(windows.parts))[-_DEPTH:]]
    for tail in tails if windows.drive else [name]:
        forms = (tail, unicodedata.normalize("NFC", tail), unicodedata.normalize("NFD", tail))
        for form in dict.fromkeys(forms):
            if (suffix := windows.suffix.lower()) in _SUFFIXES:
                stem, suffixes = form[: -len(suffix)], [suffix]
            else:
                stem, suffixes = form, ["", *_SUFFIXES]
            for suffix in suffixes:
                yield from (stem + suffix, stem + suffix.upper())


def _several(names: str) -> FoundPhoto:
    return FoundPhoto(
        names[:200],
        problem=f"the image cell is a list ({names[:200]!r}), and a pair takes one photo. "
        "Keep one plain file name, or repeat the row for each photo.",
    )


def _of_pixels(pixels: Any) -> FoundPhoto:
    """A Pillow image or a NumPy array, saved without loss."""
    from PIL import Image, ImageOps  # Slow to import, and no file needs it.

    saved = io.BytesIO()
    try:
        image = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
        if image.mode == "F":
            raise TypeError("its pixels are fractions")
        if image.mode.startswith("I"):  # 16 bits a pixel.
            image = image.convert("I").point(lambda value: value / 257).convert("L")
        image = ImageOps.exif_transpose(image)
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
        image.save(saved, "PNG", compress_level=1)
    except (OSError, TypeError, ValueError) as error:
        return FoundPhoto(
            "in memory",
            problem=f"the image cannot be read ({error}). Give a file's path or bytes, a Pillow "
            "image, or an array of uint8 shaped (height, width, 3).",
        )
    return _unpacked(saved.getvalue())


def _unpacked(content: bytes) -> FoundPhoto:
    """A photo stored among the pairs gets a file of its own in the cache, named by its content."""
    path = cache.cache_folder("embedded_photos") / hashlib.sha256(content).hexdigest()
    if not path.exists():
        with atomic.whole_file(path) as scratch:
            scratch.write_bytes(content)
    return FoundPhoto(path.name, path)
