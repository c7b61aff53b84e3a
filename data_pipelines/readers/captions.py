"""Photo captions in Flickr30k's format: `PHOTO#NUMBER`, a tab, and the caption."""

import re
from collections.abc import Iterator

from data_pipelines.base.errors import CadanError
from data_pipelines.readers import cells, decoding, sources
from data_pipelines.readers.photos import photo_of_caption
from data_pipelines.readers.records import Pair, RowError

_ID = re.compile(r".+#\w+")
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')  # As a spreadsheet saves a cell.
_SPACE_BEFORE_CLITIC = re.compile(r" (?=[,.;:!?]|'s\b|n't\b)")  # Flickr30k's are tokenized.


def read_captions(source: str) -> Iterator[Pair]:
    """Each caption, as the premise of a pair that has no hypothesis yet."""
    found = False
    with sources.open_source(source) as opened:
        for number, line in decoding.lines(decoding.pieces(opened, None), opened.name):
            if not line.strip():
                continue
            try:
                caption, text = _id_and_text(line)
            except RowError as error:
                raise CadanError(f"{opened.name}, line {number}: {error}") from None
            found = True
            yield Pair(number, premise=text, image=photo_of_caption(caption), caption=caption)
        if not found:
            raise CadanError(f"{opened.name}: there are no captions in it. Check how it was saved.")


def _id_and_text(line: str) -> tuple[str, str]:
    caption, text, *_ = (_unquoted(cell.strip()) for cell in (*line.split("\t"), ""))
    if not _ID.fullmatch(caption):
        raise RowError("write a photo, #, a number, a tab and the caption.")
    text = " ".join(cells.sentence(text, "caption").split())
    return cells.name(caption, "image"), _SPACE_BEFORE_CLITIC.sub("", text)


def _unquoted(cell: str) -> str:
    return quoted[1].replace('""', '"') if (quoted := _QUOTED.fullmatch(cell)) else cell
