"""Photo captions in Flickr30k's format: `PHOTO#NUMBER`, a tab, and the caption."""

import re
from collections.abc import Iterator
from pathlib import Path

from data_pipelines.errors import CadanError
from data_pipelines.readers import cells, decoding, sources
from data_pipelines.readers.photos import Photos
from data_pipelines.readers.records import Pair, RowError

_LINE = re.compile(r"([^\t#]+#\w+)[\t ](.*)")
_SPACE_BEFORE_CLITIC = re.compile(r" (?=[,.;:!?]|'s\b|n't\b)")  # Flickr30k's are tokenized.


def read_captions(source: str) -> Iterator[Pair]:
    """Each caption, as the premise of a pair that has no hypothesis yet."""
    photos = Photos(Path())
    with sources.open_source(source) as opened:
        for number, line in decoding.lines(decoding.pieces(opened, None), opened.name):
            if not line.strip():
                continue
            try:
                if not (found := _LINE.fullmatch(line.strip())):
                    raise RowError("write a photo, #, a number, a tab and the caption.")
                caption, text = cells.name(found[1], "image"), cells.sentence(found[2], "caption")
            except RowError as error:
                raise CadanError(f"{opened.name}, line {number}: {error}") from None
            premise, photo = _SPACE_BEFORE_CLITIC.sub("", text), photos.of_caption(caption)
            yield Pair(number, premise=premise, image=photo.name, caption=caption)
