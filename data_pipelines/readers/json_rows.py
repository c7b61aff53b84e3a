"""JSON Lines, and JSON arrays of any size."""

import itertools
import json
import re
from collections.abc import Iterator

from data_pipelines.base.errors import CadanError
from data_pipelines.readers import json_layouts, keyed_rows
from data_pipelines.readers.columns import Columns
from data_pipelines.readers.decoding import Line
from data_pipelines.readers.limits import MAX_LINE_CHARACTERS
from data_pipelines.readers.records import Keyed, Record, RowError

Item = tuple[int, object]

NOT_DATA = re.compile(r"\s*($|//|#|```)")  # An empty line, a comment or a code fence.
_DECODER = json.JSONDecoder(strict=False)  # A raw tab in a string has only one meaning.
_BETWEEN_ITEMS = re.compile(r"(?:[\s,]+|(?://|```).*\n)*+")
_READ_CHARACTERS = 2**16


def records(items: Iterator[Item], columns: Columns) -> Iterator[Record]:
    if start := list(itertools.islice(items, 2)):
        json_layouts.refuse_other_layout(*start[0], len(start) == 1, columns)
    keyed = ((line, _keyed(item)) for line, item in itertools.chain(start, items))
    return keyed_rows.records(keyed, columns)


def line_items(lines: Iterator[Line]) -> Iterator[Item]:
    for number, line in lines:
        if line[0] != "{" and NOT_DATA.match(line):
            continue
        try:
            # Files that were joined keep their byte-order marks; a pasted array keeps its commas.
            line = line.strip("\ufeff \t\n,")
            item, end = _DECODER.raw_decode(line)
            if end < len(line):
                raise json.JSONDecodeError("Extra data", line, end)
        except (ValueError, RecursionError) as error:
            item = RowError(f"{_not_json(error)} Write one JSON object a line.")
        yield number, item


def document_items(text: Iterator[str], name: str) -> Iterator[Item]:
    """The items of an array, or objects that follow one another, however they are laid out."""
    window = _Window(text)
    in_array, count = False, 0
    while start := window.skip_to_item():
        if start == "[]"[in_array]:
            in_array = not in_array
            window.advance(window.position + 1)
            continue
        try:
            item, end = _DECODER.raw_decode(window.text, window.position)
        except (ValueError, RecursionError) as error:
            if len(window.text) - window.position <= MAX_LINE_CHARACTERS and window.extend():
                continue
            raise CadanError(
                f"{name}, line {window.line}: item {count + 1} is over {MAX_LINE_CHARACTERS:,} "
                f"characters long, or else {_not_json(error)} Write an array of objects."
            ) from None
        count += 1
        # An array that is all on one line numbers its items instead.
        yield max(window.line, count), item
        window.advance(end)
    if in_array:
        raise CadanError(f"{name}: the JSON array never closes, so it is cut short. Save it again.")


class _Window:
    """The part of a long text that is being parsed."""

    def __init__(self, pieces: Iterator[str]) -> None:
        self._pieces = pieces
        self.text = ""
        self.position = 0
        self.line = 1

    def advance(self, position: int) -> None:
        self.line += self.text.count("\n", self.position, position)
        self.position = position

    def skip_to_item(self) -> str:
        """The next character that matters, or "" at the end."""
        while True:
            if gap := _BETWEEN_ITEMS.match(self.text, self.position):
                self.advance(gap.end())
            if self.position < len(self.text) or not self.extend():
                return self.text[self.position : self.position + 1]

    def extend(self) -> bool:
        """Drops what has been parsed and reads on. False if there was nothing more."""
        more, size = [], 0
        while size < _READ_CHARACTERS and (piece := next(self._pieces, "")):
            more.append(piece)
            size += len(piece)
        self.text, self.position = self.text[self.position :] + "".join(more), 0
        return bool(more)


def _not_json(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        near = error.doc[max(0, error.pos - 20) : error.pos + 20]
        return f"this is not valid JSON ({error.msg}: {near!r})."
    return "this JSON is nested too deeply, or has too long a number."


def _keyed(item: object) -> Keyed | RowError:
    if isinstance(item, dict):
        return Keyed(tuple(item), list(item.values()))
    if isinstance(item, RowError):
        return item
    return RowError('this is not a JSON object. Write {"premise": ..., "hypothesis": ...}.')
