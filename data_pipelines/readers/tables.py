"""What delimited text and workbooks share: finding the header, and picking cells under it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from data_pipelines.base.errors import CadanError
from data_pipelines.readers import sheets
from data_pipelines.readers.columns import Columns


@dataclass(frozen=True)
class Header:
    line: int
    names: Sequence[str]
    positions: dict[str, int]

    @classmethod
    def of(cls, line: int, names: Sequence[str], columns: Columns) -> "Header":
        positions = columns.locate(names)
        columns.require(positions, names, line)
        return cls(line, names, positions)

    def pick(self, cells: Sequence[object]) -> dict[str, object]:
        """A row's cells by role. The row may stop short of the last columns."""
        return {
            role: sheets.unguarded(cell) if isinstance(cell := cells[position], str) else cell
            for role, position in self.positions.items()
            if position < len(cells)
        }

    def is_repeated_in(self, picked: dict[str, object]) -> bool:
        """Files that were joined end to end have their header more than once."""
        if picked.get("hypothesis") != self.names[self.positions["hypothesis"]]:
            return False
        # The first column is left out, since its name may be behind a byte-order mark.
        others = {role: self.names[at] for role, at in self.positions.items() if at}
        return len(self.positions) > 1 and others.items() <= picked.items()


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
