"""What goes into the reader, what passes between its parts, and what comes out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple


@dataclass(frozen=True)
class ReadOptions:
    """A column left at None is found by its usual names; the name "none" ignores it."""

    premise_column: str | None = None
    hypothesis_column: str | None = None
    label_column: str | None = None
    image_column: str | None = None
    id_column: str | None = None
    group_column: str | None = None
    label_map: Mapping[str, str] = field(default_factory=dict)
    images: Path | None = None
    no_premise: bool = False
    photo_alone: bool = False  # A row that names a photo may leave its premise empty.
    encoding: str | None = None
    sheet: str | None = None
    keep_columns: bool = False  # Fills in `Pair.cells` and `BadRow.cells`.


@dataclass(frozen=True, slots=True)
class Pair:
    """One usable row. Its text can always be encoded as UTF-8."""

    line: int
    id: str | int | None = None
    premise: str = ""
    hypothesis: str = ""
    label: str = ""  # Folded and mapped; "" when the row has none.
    group: str = ""
    image: str = ""  # The photo's name, which is enough to look up precomputed features.
    image_path: Path | None = None  # The photo's file, if there is one.
    image_problem: str = ""  # Cause and remedy, when an image column leads to no file.
    teacher: Mapping[str, float] | None = None
    caption: str = ""  # SNLI's id of the premise, such as 123.jpg#4.
    cells: Mapping[str, object] = field(default_factory=dict)  # Every column, if asked for.


@dataclass(frozen=True, slots=True)
class BadRow:
    """A row that gives no pair. `reason` is a stable key, and `message` is for the user."""

    line: int
    id: str | int | None
    reason: str
    message: str
    cells: Mapping[str, object] = field(default_factory=dict)  # As far as they can be told.


class RowError(Exception):
    """What is wrong with one row, before its file and line are attached."""

    def __init__(self, cause: str, reason: str = "malformed") -> None:
        super().__init__(cause)
        self.reason = reason


class Keyed(NamedTuple):
    """A row that brings its own column names."""

    names: tuple[str, ...]
    cells: Sequence[object]


class ClassLabel(NamedTuple):
    """A label that is stored as a number, with the name that its data set gives that number."""

    number: int
    name: str


class Record(NamedTuple):
    """What every format yields for a row."""

    line: int
    by_role: Mapping[str, object] | RowError  # "premise", "label" and so on.
    by_name: Mapping[str, object] | None = None  # Only with `keep_columns`.
