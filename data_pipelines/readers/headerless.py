"""Tables with no header, whose columns go by position."""

from collections.abc import Sequence

from data_pipelines.base import console
from data_pipelines.readers.columns import Columns
from data_pipelines.readers.labels import fold_label

_USUAL_ORDER = ("premise", "hypothesis", "label")
_USUAL_LABELS = ("entailment", "neutral", "contradiction")


def column_names(top: Sequence[Sequence[str]], columns: Columns) -> Sequence[str] | None:
    """Names for a table that starts with these rows, or None unless its first row is surely data.

    That is so if the flags give columns by number, or if it reads as two sentences and a label.
    """
    rows = [row for row in top if any(row)]
    if not rows:
        return None
    first, *others = rows
    if 2 * sum(len(row) == len(first) for row in rows) <= len(rows):
        return None
    numbers = [str(number) for number in range(1, len(first) + 1)]
    usual = _USUAL_ORDER[: len(first)]
    if columns.is_header(numbers):
        console.notice(f"{columns.source}: columns go by number, so its first row is a pair too.")
        return numbers
    if len(first) in (2, 3) and columns.is_header(usual) and _is_pair(first, others):
        console.notice(f"{columns.source}: it has no header, so it is read as {', '.join(usual)}.")
        return usual
    return None


def _is_pair(row: Sequence[str], others: Sequence[Sequence[str]]) -> bool:
    labels = {*_USUAL_LABELS, *(fold_label(other[-1][:200]) for other in others)}
    has_label = len(row) == 2 or fold_label(row[2][:200]) in labels
    return has_label and all(map(_is_sentence, row[:2]))


def _is_sentence(cell: str) -> bool:
    """Longer than a column's name, or ended as no name is."""
    ideographs = sum("\u4e00" <= character <= "\u9fff" for character in cell)
    return len(cell.split()) > 3 or ideographs > 5 or cell.endswith((*".!。！",))
