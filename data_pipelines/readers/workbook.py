"""Excel workbooks, a row at a time."""

import itertools
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from typing import Any
from xml.etree.ElementTree import ParseError

import openpyxl

from data_pipelines.base.errors import CadanError
from data_pipelines.readers import headerless, sources, tables, workbook_xml
from data_pipelines.readers.columns import Columns
from data_pipelines.readers.limits import MAX_LINES_ABOVE_HEADER, MAX_WORKBOOK_BYTES
from data_pipelines.readers.records import Record, RowError

_ESCAPED_CONTROL = re.compile(r"_x(00[01][0-9A-F])_")  # Excel's spelling of a carriage return.


def records(source: sources.Source, sheet_name: str | None, columns: Columns) -> Iterator[Record]:
    _refuse_large(source)
    # Its warnings are about styles and drop-down lists, which would be lost if we saved the file.
    warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")
    try:
        book = openpyxl.load_workbook(source.stream, read_only=True, data_only=True)
        sheet = _choose_sheet(book.worksheets, source.inner or sheet_name, columns)
        line, names = _header_row(sheet, columns) or (0, _by_position(sheet, columns))
        header = tables.Header.of(line, names, columns)
        with workbook_xml.scanned(sheet) as merged:
            for number, cells in _with_merged_cells(sheet, line + 1, merged):
                is_empty = all(cell is None or not str(cell).strip() for cell in cells)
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
    with_pairs = [sheet for sheet in candidates if _header_row(sheet, columns)]
    if not with_pairs:
        filled = [sheet for sheet in candidates if any(any(names) for _, names in _top(sheet))]
        if len(filled) == 1:
            return filled[0]
        raise tables.no_header(itertools.chain.from_iterable(map(_top, candidates)), columns)
    if len(with_pairs) > 1:
        raise CadanError(f"{columns.source}: several sheets hold pairs. {_offer(with_pairs)}")
    return with_pairs[0]


def _header_row(sheet: Any, columns: Columns) -> tuple[int, Sequence[str]] | None:
    return next((row for row in _top(sheet) if columns.is_header(row[1])), None)


def _by_position(sheet: Any, columns: Columns) -> Sequence[str]:
    if names := headerless.column_names([cells for _, cells in _top(sheet)], columns):
        return names
    raise tables.no_header(_top(sheet), columns)


def _offer(sheets: list[Any]) -> str:
    titles = ", ".join(repr(sheet.title) for sheet in sheets)
    return f"Choose one of {titles} with --sheet, or as FILE.xlsx/SHEET."


def _top(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    top = sheet.iter_rows(max_row=MAX_LINES_ABOVE_HEADER + 1, values_only=True)
    for number, cells in enumerate(top, start=1):
        yield number, ["" if cell is None else str(cell).strip() for cell in cells]


def _with_merged_cells(
    sheet: Any, first_row: int, merged: workbook_xml.MergedDown
) -> Iterator[tuple[int, list[object]]]:
    """The rows as they look: a premise merged down beside its hypotheses belongs to each."""
    carried: dict[int, tuple[int, object]] = {}  # Column: the last row to fill, and with what.
    for number, row in enumerate(sheet.iter_rows(min_row=first_row), start=first_row):
        cells = [_value(cell) for cell in row]
        for column, (last_row, value) in carried.items():
            if number <= last_row:
                cells += [None] * (column + 1 - len(cells))
                cells[column] = value
        for column, last_row in merged.get(number, ()):
            carried[column] = last_row, cells[column] if column < len(cells) else None
        yield number, cells


def _value(cell: Any) -> object:
    if cell.data_type == "e":
        return RowError(f"cell {cell.coordinate} shows the error {cell.value}. Retype it as text.")
    if isinstance(cell.value, str):
        return _ESCAPED_CONTROL.sub(lambda code: chr(int(code[1], 16)), cell.value)
    return cell.value
