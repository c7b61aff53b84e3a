"""Excel workbooks, a row at a time."""

import itertools
import re
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import ParseError

import openpyxl
from openpyxl.utils import range_boundaries

from data_pipelines.base.errors import CadanError
from data_pipelines.readers import sources, tables
from data_pipelines.readers.columns import Columns
from data_pipelines.readers.limits import MAX_LINES_ABOVE_HEADER, MAX_WORKBOOK_BYTES
from data_pipelines.readers.records import Record, RowError

_MERGED_RANGE = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_ESCAPED_CONTROL = re.compile(r"_x(00[01][0-9A-F])_")  # Excel's spelling of a carriage return.


def records(source: sources.Source, sheet_name: str | None, columns: Columns) -> Iterator[Record]:
    _refuse_large(source)
    # Its warnings are about styles and drop-down lists, which would be lost if we saved the file.
    warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")
    try:
        book = openpyxl.load_workbook(source.stream, read_only=True, data_only=True)
        sheet = _choose_sheet(book.worksheets, source.inner or sheet_name, columns)
        line, names = next(row for row in _top(sheet) if columns.is_header(row[1]))
        header = tables.Header.of(line, names, columns)
        for number, cells in _with_merged_cells(sheet, line + 1):
            is_empty = all(cell is None or str(cell).isspace() or cell == "" for cell in cells)
            if not is_empty and not header.is_repeated_in(cells):
                yield header.record(number, cells)
    except (ParseError, LookupError, TypeError, ValueError) as error:  # As openpyxl meets damage.
        raise sources.damaged(source.name, error) from None


def _refuse_large(source: sources.Source) -> None:
    parts = zipfile.ZipFile(source.stream).infolist()
    if sum(part.file_size for part in parts if "/media/" not in part.filename) > MAX_WORKBOOK_BYTES:
        raise CadanError(
            f"{source.name}: the workbook unpacks to over {MAX_WORKBOOK_BYTES // 2**20} MiB. "
            "Save the sheet as CSV, which may have any size."
        )


def _choose_sheet(sheets: list[Any], wanted: str | None, columns: Columns) -> Any:
    for sheet in sheets:
        sheet.reset_dimensions()  # Some writers understate them, which would hide rows.
    if wanted:
        candidates = [sheet for sheet in sheets if sheet.title.casefold() == wanted.casefold()]
        if not candidates:
            raise CadanError(f"{columns.source}: no sheet is called {wanted!r}. {_offer(sheets)}")
    else:
        candidates = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    with_pairs = [s for s in candidates if any(columns.is_header(names) for _, names in _top(s))]
    if not with_pairs:
        raise tables.no_header(itertools.chain.from_iterable(map(_top, candidates)), columns)
    if len(with_pairs) > 1:
        raise CadanError(f"{columns.source}: several sheets hold pairs. {_offer(with_pairs)}")
    return with_pairs[0]


def _offer(sheets: list[Any]) -> str:
    titles = ", ".join(repr(sheet.title) for sheet in sheets)
    return f"Choose one of {titles} with --sheet, or as FILE.xlsx/SHEET."


def _top(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    top = sheet.iter_rows(max_row=MAX_LINES_ABOVE_HEADER + 1, values_only=True)
    for number, cells in enumerate(top, start=1):
        yield number, ["" if cell is None else str(cell).strip() for cell in cells]


def _with_merged_cells(sheet: Any, first_row: int) -> Iterator[tuple[int, list[object]]]:
    """The rows as they look: a premise merged down beside its hypotheses belongs to each."""
    last_rows = _merged_down(sheet)
    carried: dict[int, tuple[int, object]] = {}  # Column: the last row to fill, and with what.
    for number, row in enumerate(sheet.iter_rows(min_row=first_row), start=first_row):
        cells = [_value(cell) for cell in row]
        for column, (last_row, value) in carried.items():
            if number <= last_row:
                cells += [None] * (column + 1 - len(cells))
                cells[column] = value
        for column, last_row in last_rows.get(number, ()):
            carried[column] = last_row, cells[column] if column < len(cells) else None
        yield number, cells


def _merged_down(sheet: Any) -> dict[int, list[tuple[int, int]]]:
    """By first row, the column and last row of each merged range.

    They are listed after the cells, and openpyxl reports them only if it may load the whole sheet.
    """
    references, tail = set(), b""
    with sheet._get_source() as xml:
        while block := xml.read(2**20):
            references.update(_MERGED_RANGE.findall(tail + block))
            tail = block[-64:]
    merged: dict[int, list[tuple[int, int]]] = {}
    for reference in references:
        column, first_row, _, last_row = range_boundaries(reference.decode())
        merged.setdefault(first_row, []).append((column - 1, last_row))
    return merged


def _value(cell: Any) -> object:
    if cell.data_type == "e":
        return RowError(f"cell {cell.coordinate} shows the error {cell.value}. Retype it as text.")
    if isinstance(cell.value, str):
        return _ESCAPED_CONTROL.sub(lambda code: chr(int(code[1], 16)), cell.value)
    return cell.value
