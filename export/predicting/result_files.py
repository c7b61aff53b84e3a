"""Where `predict` puts its results: JSON Lines, one JSON array, or a spreadsheet's CSV."""

import contextlib
import json
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from data_pipelines.base.atomic import whole_file
from data_pipelines.base.errors import CadanError
from data_pipelines.readers import Pair
from data_pipelines.readers.sheets import write_sheet
from export.predicting.answering import Result

Write = Callable[[Result], object]


def check_name(path: Path) -> None:
    if path.suffix.lower() not in (".jsonl", ".csv"):
        raise CadanError(f"--output {path}: end the name in .jsonl or .csv.")


@contextlib.contextmanager
def to_file(path: Path, labels: Sequence[str]) -> Iterator[Write]:
    """The file appears, or replaces an older one, only once every row is in it."""
    try:
        if path.suffix.lower() == ".csv":
            with _to_sheet(path, labels) as write:
                yield write
        else:
            with whole_file(path) as scratch, scratch.open("w", encoding="utf-8") as file:
                yield lambda result: print(_json(result), file=file)
    except OSError as error:
        raise CadanError(f"{path}: {error.strerror}. Choose another --output.") from None


@contextlib.contextmanager
def _to_sheet(path: Path, labels: Sequence[str]) -> Iterator[Write]:
    """Rows wait in a scratch file, since any of them may bring a column of its own."""
    shares = [f"p({label})" for label in labels]
    own = ["id", "line", "premise", "hypothesis", "image", "label", *shares, "error"]
    columns = dict.fromkeys(own)
    with tempfile.TemporaryFile("w+", encoding="utf-8") as waiting:

        def write(result: Result) -> None:
            cells = _cells(result)
            cells |= _kept(result, cells, taken=[*own, "cut"])
            columns.update(dict.fromkeys(cells))
            print(json.dumps(cells, default=str), file=waiting)

        yield write
        waiting.seek(0)
        with write_sheet(path, list(columns)) as write_row:
            for line in waiting:
                write_row(json.loads(line))


@contextlib.contextmanager
def to_stdout(as_array: bool) -> Iterator[Write]:
    """A line for each result. As an array too they are printed as they come."""
    if not as_array:
        yield lambda result: print(_json(result), flush=True)
        return
    separators = iter(["\n"])
    sys.stdout.write("[")
    try:
        yield lambda result: sys.stdout.write(next(separators, ",\n") + _json(result))
    finally:
        print("\n]")


def _json(result: Result) -> str:
    place = {"id": result.row.id, "line": result.row.line}
    cells = {**place, **(result.answer or {"error": result.error})}
    cells |= _kept(result, cells, taken=[*place, "label", "probabilities", "cut", "error"])
    text = json.dumps(cells, ensure_ascii=False, default=str)
    # JSON allows these in a string, yet `str.splitlines` and some editors end a line at them.
    return text.translate({code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)})


def _cells(result: Result) -> dict[str, Any]:
    row = result.row
    cells: dict[str, Any] = {"id": row.id, "line": row.line, "error": result.error}
    if isinstance(row, Pair):
        cells |= {"premise": row.premise, "hypothesis": row.hypothesis, "image": row.image}
    if result.answer:
        cells["label"] = result.answer["label"]
        cells |= {f"p({label})": p for label, p in result.answer["probabilities"].items()}
        if cut := result.answer.get("cut"):
            cells["cut"] = " and ".join(cut)
    return cells


def _kept(result: Result, written: Mapping[str, Any], taken: Sequence[str]) -> dict[str, Any]:
    """The input's own cells. One whose name is taken, such as its label, becomes `input_label`."""
    repeated = {name for name in ("id", "premise", "hypothesis", "image") if name in written}
    return {
        f"input_{name}" if name in taken else name: cell
        for name, cell in result.row.cells.items()
        if name not in repeated or str(cell or "") != str(written[name] or "")
    }
