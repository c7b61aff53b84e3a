"""CSV files that are meant to be opened in a spreadsheet."""

import contextlib
import csv
import numbers
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from data_pipelines.base import atomic

# Text that a spreadsheet would run. Apostrophes already in front of it count, so that one can
# always be taken off again.
_FORMULA = re.compile(r"'*(\s*[=+\-@＝＋－＠]|[\t\r])")


@contextlib.contextmanager
def write_sheet(
    path: Path, columns: Sequence[str]
) -> Iterator[Callable[[Mapping[str, object]], None]]:
    """Yields a function that writes a row. The file appears when the block succeeds.

    Numbers stay numbers, text never becomes a formula, and a column that a row lacks is empty.
    """
    with (
        atomic.whole_file(Path(path)) as scratch,
        # Excel takes a file for UTF-8 only if it starts with a byte-order mark.
        scratch.open("w", encoding="utf-8-sig", errors="replace", newline="") as file,
    ):
        # With all text in quotes, a semicolon in it cannot start a cell of its own.
        writer = csv.DictWriter(file, columns, quoting=csv.QUOTE_NONNUMERIC)

        def write(row: Mapping[str, object]) -> None:
            writer.writerow({column: _guarded(value) for column, value in row.items()})

        write({column: column for column in columns})
        yield write


def unguarded(cell: str) -> str:
    """The text that was written, for a sheet that comes back with its labels filled in."""
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell


def _guarded(value: object) -> object:
    if value is None or isinstance(value, numbers.Real):
        return value
    text = str(value)
    return f"'{text}" if _FORMULA.match(text) else text
