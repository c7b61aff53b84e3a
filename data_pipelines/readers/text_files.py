"""Tells the text formats apart by how they start."""

import itertools
import re
from collections.abc import Iterator

from data_pipelines.readers import decoding, delimited, json_rows
from data_pipelines.readers.columns import Columns
from data_pipelines.readers.limits import MAX_LINES_ABOVE_HEADER
from data_pipelines.readers.records import Record
from data_pipelines.readers.sources import Source

# An array, or an object that has only begun at the end of its first line.
_JSON_DOCUMENT = re.compile(r'\s*(\[\s*([{\["\]]|$)|\{\s*$)')
_JSON_OBJECT = re.compile(r"""\s*\{\s*["'}]""")
_JSON_NAME = re.compile(r"\.(jsonl?|ndjson)(\.(gz|bz2|xz))?$", re.IGNORECASE)


def records(source: Source, encoding: str | None, columns: Columns) -> Iterator[Record]:
    rest = decoding.pieces(source, encoding)
    head: list[str] = []

    def next_start() -> str:
        for piece in itertools.islice(rest, MAX_LINES_ABOVE_HEADER):
            head.append(piece)
            if not json_rows.NOT_DATA.match(piece):
                return piece
        return ""

    first = next_start()
    text = itertools.chain(head, rest)
    if _JSON_DOCUMENT.match(first):
        return json_rows.records(json_rows.document_items(text, source.name), columns)
    lines = decoding.lines(text, source.name)
    if _JSON_OBJECT.match(first) or _JSON_NAME.search(source.name) or _is_object(next_start()):
        return json_rows.records(json_rows.line_items(lines), columns)
    return delimited.records(lines, columns)


def _is_object(line: str) -> bool:
    """Of a second line, which shows JSON Lines for what they are when the first is broken."""
    return line.startswith('{"') and line.rstrip().endswith("}")
