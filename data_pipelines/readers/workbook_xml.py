"""What openpyxl does not offer for a streamed sheet. Its only private call is made here."""

import contextlib
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from openpyxl.utils import range_boundaries

MergedDown = dict[int, list[tuple[int, int]]]
"""By first row, the column (from 0) and the last row of each merged range."""

_MERGED_RANGE = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_ROW = b"<row r="
_BLOCK_BYTES = 2**16


@contextlib.contextmanager
def scanned(sheet: Any) -> Iterator[MergedDown]:
    """Finds the merged ranges, and meanwhile spares openpyxl the long runs of empty rows.

    It reports merged ranges only if it may load the whole sheet, and it keeps every row's format
    in memory, which is a million rows where whole columns were formatted.
    """
    references, tail = set(), b""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "sheet.xml")
        with sheet._get_source() as xml, copy.open("wb") as file:
            while block := xml.read(_BLOCK_BYTES):
                references.update(_MERGED_RANGE.findall(tail + block))
                tail = block[-64:]
                file.write(_without_empty_rows(block))
        sheet._get_source = lambda: copy.open("rb")
        merged: MergedDown = {}
        for reference in references:
            column, first_row, _, last_row = range_boundaries(reference.decode())
            merged.setdefault(first_row, []).append((column - 1, last_row))
        yield merged


def _without_empty_rows(block: bytes) -> bytes:
    """Drops the block's whole rows if none has a value. The others carry their own numbers."""
    start, end = block.find(_ROW), block.rfind(_ROW)
    has_values = b"</v>" in block or b"</is>" in block
    return block if has_values or start < 0 else block[:start] + block[end:]
