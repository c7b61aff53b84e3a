"""What delimited text and workbooks share: finding the header, and picking cells under it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from data_pipelines.base.errors import CadanError
from data_pipelines.readers import sheets
from data_pipelines.readers.columns import Columns
from data_pipelines.readers.records import Record


@dataclass(frozen=True)
class Header:
    """A table's column names, and the role of each."""

    columns: Columns
    names: Sequence[str]
    positions: dict[str, int]

    @classmethod
    def of(cls, line: int, names: Sequence[str], columns: Columns) -> "Header":
        positions = columns.locate(names)
        columns.require(positions, names, line)
        return cls(columns, names, positions)

    def record(self, line: int, cells: Sequence[object]) -> Record:
        cells = [sheets.unguarded(cell) if isinstance(cell, str) else cell for cell in cells]
        return self.columns.record(line, self.names, cells, self.positions)

    def is_repeated_in(self, cells: Sequence[object]) -> bool:
        """Files that were joined end to end have their header more than once."""
        # The first column is left out, since its name may be behind a byte-order mark.
        telling = {self.positions["hypothesis"], *filter(None, self.positions.values())}
        return len(self.positions) > 1 and all(
            at < len(cells) and cells[at] == self.names[at] for at in telling
        )


def no_header(rows: Iterable[tuple[int, Sequence[str]]], columns: Columns) -> CadanError:
    """The refusal of a table, in terms of whichever of its first rows is most like a header."""
    candidates = [(line, names) for line, names in rows if any(names)]
    if not candidates:
        return CadanError(f"{columns.source}: there are no pairs in it. Check how it was saved.")
    # Among rows with no known name, the first that has several cells: a title has only one.
    line, names = max(
        candidates, key=lambda row: (len(columns.recognised(row[1])), sum(map(bool, row[1])) > 1)
    )
    return columns.missing(columns.recognised(names), names, line)
