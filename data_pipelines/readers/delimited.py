"""CSV and TSV, from writers that quote their cells and from writers that never do.

`csv` alone cannot serve both: a sentence that starts with a quotation mark makes it swallow the
rows below. So a row is read as quoted only where that gives a well-formed row.
"""

import collections
import csv
import itertools
import re
from collections.abc import Callable, Iterator

from data_pipelines.readers import headerless, tables
from data_pipelines.readers.columns import Columns
from data_pipelines.readers.decoding import Line
from data_pipelines.readers.limits import (
    MAX_LINE_CHARACTERS,
    MAX_LINES_ABOVE_HEADER,
    MAX_LINES_IN_A_ROW,
)
from data_pipelines.readers.records import Record, RowError

_DELIMITERS = "\t,;|，"
_MAX_HEADER_CHARACTERS = 20_000
_END_OF_FILE = "\x1a"  # As Windows' `copy` leaves it.
_BACKSLASHED = re.compile(r'\\(["\\])')
_HOW_TO_QUOTE = "Put a cell with a separator or a line break in quotes, and double any inside it."


def records(lines: Iterator[Line], columns: Columns) -> Iterator[Record]:
    # The module's own limit is lower than ours, and would make a long cell look badly quoted.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    header, splitter = _start(lines, columns)
    names, width = header.names, len(header.names)
    last_needed = max(header.positions[role] for role in columns.needed)
    # GLUE writes one to five annotators' labels before the gold one, whatever its header says.
    label_is_last = names[-1] == "gold_label" and "label1" in names
    first_width = 0
    for number, cells in splitter:
        if cells is None:
            yield Record(number, RowError(f"the row's quotes do not pair up. {_HOW_TO_QUOTE}"))
            continue
        if "".join(cells).strip() in ("", "```", _END_OF_FILE):
            continue
        first_width = first_width or len(cells)
        # An unquoted comma pushes an empty last cell past the header too, so spare empty cells
        # pass only where the last one is never empty, or where the rows have them from the start.
        may_have_spare_cells = last_needed == width - 1 or len(cells) == first_width
        if label_is_last and len(cells) > names.index("label1") + 1:
            cells = [*(cells[:-1] + [""] * width)[: width - 1], cells[-1]]
        elif may_have_spare_cells and not "".join(cells[width:]).strip():
            del cells[width:]
        if not last_needed < len(cells) <= width:
            count = f"{len(cells)} cell{'s' * (len(cells) > 1)}"
            error = RowError(f"the row has {count}, and the header {width}. {_HOW_TO_QUOTE}")
            yield Record(number, error, columns.by_name(names, cells))
        elif not header.is_repeated_in(cells):
            yield header.record(number, cells)


def _start(lines: Iterator[Line], columns: Columns) -> tuple[tables.Header, "_Splitter"]:
    """The header, and the rows below it by the delimiter that shows it to be one."""
    passed: list[tuple[Line, dict[str, list[str]]]] = []
    for number, line in itertools.islice(lines, MAX_LINES_ABOVE_HEADER + 1):
        splits = {delimiter: _roughly(line, delimiter) for delimiter in _DELIMITERS}
        for delimiter in sorted(splits, key=lambda delimiter: -len(splits[delimiter])):
            if columns.is_header(splits[delimiter]):
                splitter = _Splitter(lines, delimiter)
                return tables.Header.of(number, splitter.header(line), columns), splitter
        passed.append(((number, line), splits))
    for delimiter in _DELIMITERS:
        if names := headerless.column_names([splits[delimiter] for _, splits in passed], columns):
            every_line = itertools.chain((line for line, _ in passed), lines)
            return tables.Header.of(1, names, columns), _Splitter(every_line, delimiter, len(names))
    widest = ((number, max(splits.values(), key=len)) for (number, _), splits in passed)
    raise tables.no_header(widest, columns)


def _roughly(line: str, delimiter: str) -> list[str]:
    start = line[:_MAX_HEADER_CHARACTERS]
    cells = next(csv.reader([start], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in cells]


class _Splitter:
    """Splits lines into rows of cells, and takes back the lines that a stray quote reached for."""

    def __init__(self, lines: Iterator[Line], delimiter: str, width: int = 0) -> None:
        self._lines = lines
        self._taken_back: collections.deque[Line] = collections.deque()
        self._delimiter = delimiter
        self._width = width
        self._has_backslashed_quotes = False
        self._is_published = False

    def header(self, line: str) -> list[str]:
        cells, _ = self._quoted(line)
        names = [name.strip() for name in cells or self._plain(line)]
        self._width = len(names)
        self._is_published = self._delimiter == "\t" and "sentence1_binary_parse" in names
        return names

    def __iter__(self) -> Iterator[tuple[int, list[str] | None]]:
        while entry := self._next_line():
            number, line = entry
            yield number, self._split(line) if '"' in line else self._plain(line)

    def _split(self, line: str) -> list[str] | None:
        plain = self._plain(line)
        # SNLI, MultiNLI and GLUE never quote, unless a spreadsheet has saved them again.
        if self._is_published and not re.search(r'\t"\(|""', line):
            return plain
        quoted, more = self._quoted(line)
        if self._has_backslashed_quotes and (quoted is None or more or len(quoted) != self._width):
            self._taken_back.extendleft(reversed(more))
            quoted, more = self._quoted(line, _with_doubled_quotes)
            if (
                quoted is not None
                and len(quoted) == self._width
                and self._is_quoted_row(quoted, plain, more)
            ):
                return quoted
            self._taken_back.extendleft(reversed(more))
            quoted, more = self._quoted(line)
        if quoted is not None and self._is_quoted_row(quoted, plain, more):
            return quoted
        self._taken_back.extendleft(reversed(more))
        # In a CSV, quotes in several cells may be those of one cell that has commas in it.
        is_plain = self._delimiter == "\t" or sum('"' in cell for cell in plain) == 1
        return plain if is_plain else None

    def _is_quoted_row(self, quoted: list[str], plain: list[str], more: list[Line]) -> bool:
        """Two stray quotes can pair up into what looks like a quoted cell."""
        if more and any(quoted[self._width :]):
            return False
        with_tabs = [cell for cell in quoted if "\t" in cell] if self._delimiter == "\t" else []
        if not with_tabs:
            return True
        # A cell with both tabs and line breaks is rarer than whole rows between two quote marks.
        spans_rows = any("\n" in cell for cell in with_tabs) and len(plain) >= len(quoted)
        fits = len(quoted) == self._width or (not more and len(plain) > self._width)
        return fits and not spans_rows

    def _quoted(
        self, line: str, respell: Callable[[str], str] = str
    ) -> tuple[list[str] | None, list[Line]]:
        """The row by CSV's rules, or None if it breaks them; and the further lines that it took."""
        more: list[Line] = []

        def feed() -> Iterator[str]:
            yield line
            size = len(line)
            while len(more) + 1 < MAX_LINES_IN_A_ROW and size < MAX_LINE_CHARACTERS:
                if not (entry := self._next_line()):
                    return
                more.append(entry)
                size += len(entry[1])
                yield entry[1]

        reader = csv.reader(
            map(respell, feed()), delimiter=self._delimiter, skipinitialspace=True, strict=True
        )
        try:
            return next(reader), more
        except csv.Error:
            self._taken_back.extendleft(reversed(more))
            return None, []

    def _plain(self, line: str) -> list[str]:
        return line.removesuffix("\n").split(self._delimiter)

    def _next_line(self) -> Line | None:
        if self._taken_back:
            return self._taken_back.popleft()
        if (entry := next(self._lines, None)) and '\\"' in entry[1]:
            self._has_backslashed_quotes = True
        return entry


def _with_doubled_quotes(line: str) -> str:
    """Spark and MySQL put a backslash before a quote, where CSV doubles it."""
    return _BACKSLASHED.sub(lambda escape: '""' if escape[1] == '"' else "\\", line)
