"""Rows that each bring their own column names: JSON objects, and pairs in memory."""

import functools
from collections.abc import Iterator

from data_pipelines.base.errors import CadanError
from data_pipelines.readers.columns import Columns
from data_pipelines.readers.limits import MAX_LINE_CHARACTERS
from data_pipelines.readers.records import Keyed, Record, RowError

_ROWS_TO_SHOW_COLUMNS = 1_000


def records(items: Iterator[tuple[int, Keyed | RowError]], columns: Columns) -> Iterator[Record]:
    """Picks each row's cells. Rows may differ in their keys, even from the first."""
    found: set[str] = set()
    names: dict[str, None] = {}

    @functools.lru_cache(maxsize=64)
    def locate(keys: tuple[str, ...]) -> dict[str, int]:
        positions = columns.locate(keys)
        found.update(positions)
        if len(names) < 100:
            names.update(dict.fromkeys(keys))
        return positions

    def picked() -> Iterator[Record]:
        for line, item in items:
            if isinstance(item, RowError):
                yield Record(line, item)
            else:
                yield columns.record(line, item.names, item.cells, locate(item.names))

    # Nothing is passed on until the needed keys have turned up, so that a file with other
    # names gets one message, and not a complaint about every row.
    held, size, rest = [], 0, picked()
    for record in rest:
        held.append(record)
        if found.issuperset(columns.needed):
            break
        size += len(str(record))
        if len(held) == _ROWS_TO_SHOW_COLUMNS or size > 16 * MAX_LINE_CHARACTERS:
            break
    if not held:
        return
    first = held[0]
    if not names and isinstance(first.by_role, RowError):
        raise CadanError(f"{columns.place(first.line)}: {first.by_role}")
    if not found.issuperset(columns.needed):
        raise columns.missing(found, names, first.line)
    yield from held
    yield from rest
    columns.require(found, names, first.line)
