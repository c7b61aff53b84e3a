"""Pairs that are already in Python: a DataFrame, a Hugging Face Dataset, or any rows."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import Any

from data_pipelines.base.errors import CadanError
from data_pipelines.readers.records import Keyed, RowError

_BY_POSITION = ("premise", "hypothesis", "image")
_FORMS = "Pass a path, a DataFrame, a Dataset, or a list of dicts or (premise, hypothesis) tuples."


class Table:
    """Rows in memory, which can be read again and again. Its `str` is its name in messages."""

    def __init__(self, pairs: Any, name: str = "pairs") -> None:
        self.name = name
        if isinstance(pairs, Set):
            raise CadanError(f"{name}: a set has no order to answer in. Pass a list.")
        if isinstance(pairs, Mapping):
            raise CadanError(
                f"{name}: this is one dict, with the keys {', '.join(map(repr, list(pairs)[:10]))}."
                " Choose one split of a DatasetDict, put a single pair in a list, or make a "
                "DataFrame of columns."
            )
        if isinstance(pairs, str | bytes) or not _is_iterable(pairs):
            raise CadanError(f"{name}: cannot read pairs from {type(pairs).__name__}. {_FORMS}")
        # By column, what a Dataset's label numbers stand for.
        self.label_names: dict[str, Sequence[str]] = {}
        if hasattr(pairs, "with_format"):
            features = pairs.features or {}
            self.label_names = {k: f.names for k, f in features.items() if hasattr(f, "names")}
            pairs = pairs.with_format(None)
        self._pairs: Any = list(pairs) if isinstance(pairs, Iterator) else pairs

    def __str__(self) -> str:
        return self.name

    def items(self) -> Iterator[tuple[int, Keyed | RowError]]:
        pairs = self._pairs
        if hasattr(pairs, "itertuples"):  # pandas
            names = tuple(map(str, pairs.columns))
            for number, row in enumerate(pairs.itertuples(index=False, name=None)):
                yield number, Keyed(names, [_plain(cell) for cell in row])
        elif hasattr(pairs, "iter_rows"):  # Polars
            yield from enumerate(map(_keyed, pairs.iter_rows(named=True)))
        else:
            rows = pairs.to_pylist() if hasattr(pairs, "to_pylist") else pairs  # Arrow
            yield from enumerate(map(_keyed, rows))


def as_source(pairs: Any, name: str = "pairs") -> str | Table:
    """A path as text, and anything else as a `Table` called `name`."""
    if isinstance(pairs, str | os.PathLike):
        return os.path.expanduser(pairs)  # noqa: PTH111 (Path would spoil hf://)
    return pairs if isinstance(pairs, Table) else Table(pairs, name)


def place(source: str | Table, line: int) -> str:
    """Where a pair is, as messages say it: "a.csv, line 4" or "pairs, row 3"."""
    return f"{source}, {unit(source)} {line}"


def unit(source: str | Table) -> str:
    return "row" if isinstance(source, Table) else "line"


def _is_iterable(pairs: Any) -> bool:
    return isinstance(pairs, Iterable) or hasattr(pairs, "__getitem__")


def _keyed(row: Any) -> Keyed | RowError:
    if hasattr(row, "keys"):  # A dict, or a row of pandas.
        return Keyed(tuple(map(str, row.keys())), [_plain(cell) for _, cell in row.items()])
    if isinstance(row, tuple | list) or getattr(row, "ndim", None) == 1:
        if "hypothesis" in getattr(row, "_fields", ()):
            return _keyed(row._asdict())
        if len(row) in (2, 3):
            return Keyed(_BY_POSITION[: len(row)], [_plain(cell) for cell in row])
        found = f"has {len(row)} item{'s' * (len(row) != 1)}"
    else:
        found = f"is of type {type(row).__name__}"
    return RowError(
        f"the row {found}. Give a dict, (premise, hypothesis) or (premise, hypothesis, image)."
    )


def _plain(cell: Any) -> object:
    """Python's own value for NumPy's and pandas', and None for any kind of gap."""
    if getattr(cell, "ndim", None) in (0, 1):
        cell = cell.tolist()
    if isinstance(cell, os.PathLike):
        return os.fspath(cell)
    is_gap = type(cell).__name__ in ("NAType", "NaTType") or (type(cell) is float and cell != cell)
    return None if is_gap else cell
