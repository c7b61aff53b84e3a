"""The account of a file's rows, so that none vanishes."""

import collections
import statistics
from dataclasses import dataclass, field

from data_pipelines.base.errors import CadanError
from data_pipelines.readers.in_memory import Table, place, unit

# Faults are taken for accidents while they are this few, or this small a share of the rows.
TOLERATED_ROWS = 2
TOLERATED_SHARE = 0.02

_EXPECTED = ("unlabelled", "no_photo")
_PHOTO_FAULTS = ("missing_photo", "bad_photo")
_LINES_SHOWN = 5
_ROWS_A_LABEL = 10  # From this average on, a label that only one row has stands out.


@dataclass
class _Skips:
    first_message: str
    first_lines: list[int] = field(default_factory=list)
    count: int = 0


class Tally:
    """Counts one file's rows, and those that were skipped by reason."""

    def __init__(self, source: str | Table) -> None:
        self.source = source
        self.rows = 0
        self._rows_naming_photos = 0
        self._skips: dict[str, _Skips] = {}
        self._labels: collections.Counter[str] = collections.Counter()
        self._first_lines: dict[str, int] = {}

    def count_row(self, *, names_photo: bool = False) -> None:
        """Call it for every row. With `names_photo`, lost photos are weighed against such rows."""
        self.rows += 1
        self._rows_naming_photos += names_photo

    def count_label(self, label: str, line: int) -> None:
        self._labels[label] += 1
        self._first_lines.setdefault(label, line)

    def warnings(self) -> list[str]:
        """Of labels that look like slips: a typing error, or text that a stray comma pushed on."""
        labels = self._labels
        is_large = labels.total() >= _ROWS_A_LABEL * len(labels)
        usual_words = statistics.median([len(label.split()) for label in labels] or [0])
        return [
            f"warning: {place(self.source, self._first_lines[label])}: no other row has the label "
            f"{label!r}. Check the row: in a CSV, a sentence with a comma needs quotes."
            for label, count in labels.items()
            if count == 1 and (is_large or len(label.split()) > usual_words)
        ][:_LINES_SHOWN]

    def skip(self, reason: str, line: int, message: str) -> None:
        skips = self._skips.setdefault(reason, _Skips(message))
        skips.count += 1
        if len(skips.first_lines) < _LINES_SHOWN:
            skips.first_lines.append(line)

    @property
    def skipped(self) -> dict[str, int]:
        return {reason: skips.count for reason, skips in self._skips.items()}

    def describe(self) -> list[str]:
        """A line for each reason: its count, its first lines, and for a fault the first cause."""
        return [self._describe(reason) for reason in self._skips]

    def check(self) -> None:
        """Refuses a file with too many faults for them to be accidents. Call it at the end."""
        photos = [reason for reason in self._skips if reason in _PHOTO_FAULTS]
        others = [reason for reason in self._skips if reason not in _PHOTO_FAULTS + _EXPECTED]
        self._check(others, self.rows, "cannot be read")
        self._check(photos, self._rows_naming_photos or self.rows, "lack a usable photo")

    def _check(self, reasons: list[str], rows: int, fault: str) -> None:
        count = sum(self._skips[reason].count for reason in reasons)
        if count > max(TOLERATED_ROWS, TOLERATED_SHARE * rows) or 0 < rows <= count:
            details = "".join(f"\n  {self._describe(reason)}" for reason in reasons)
            raise CadanError(
                f"{self.source}: {count:,} of {rows:,} rows {fault}, "
                f"too many to be an accident.{details}"
            )

    def _describe(self, reason: str) -> str:
        skips = self._skips[reason]
        lines = ", ".join(map(str, skips.first_lines))
        more = ", ..." if skips.count > len(skips.first_lines) else ""
        where = unit(self.source) + "s" * (skips.count > 1)
        summary = f"{skips.count:,} {reason} ({where} {lines}{more})"
        return summary if reason in _EXPECTED else f"{summary}: {skips.first_message}"
