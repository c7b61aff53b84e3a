"""Names the JSON layouts that hold pairs but not one to an object, and the way out of each."""

from collections.abc import Iterator

from data_pipelines.base.errors import CadanError
from data_pipelines.readers.columns import Columns

_FROM_PANDAS = 'In pandas, save with to_json(orient="records").'
_DEPTH = 3
_KEYS_SEARCHED = 50


def refuse_other_layout(line: int, first: object, is_alone: bool, columns: Columns) -> None:
    """Looks at a file's first item."""
    if not isinstance(first, dict):
        return
    keys = list(first)
    if "hypothesis" in columns.recognised(keys):
        if is_alone and all(isinstance(cell, dict | list) for cell in first.values()):
            raise CadanError(
                f"{columns.place(line)}: this is one object of whole columns. "
                f"Write one object for each pair. {_FROM_PANDAS}"
            )
    elif key := next((k for k in keys[:_KEYS_SEARCHED] if _holds_pairs(first[k], columns)), None):
        way_out = (
            "In Label Studio, export as JSON-MIN or CSV."
            if key == "data" and first.keys() & {"annotations", "completions"}
            else f"Write one flat object for each pair. {_FROM_PANDAS}"
        )
        raise CadanError(f"{columns.place(line)}: the pairs are nested under {key!r}. {way_out}")


def _holds_pairs(value: object, columns: Columns) -> bool:
    return any("hypothesis" in columns.recognised(names) for names in _names(value, _DEPTH))


def _names(value: object, depth: int) -> Iterator[list[str]]:
    """The keys of each object inside, and each list of text, which may be a header."""
    if isinstance(value, dict | list) and depth:
        yield [name for name in list(value)[:_KEYS_SEARCHED] if isinstance(name, str)]
        for inner in (
            list(value.values())[:_KEYS_SEARCHED] if isinstance(value, dict) else value[:1]
        ):
            yield from _names(inner, depth - 1)
