"""What REST and gRPC requests have in common: a signature, rows, and examples with a context."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from export.predicting.model import BadInput, Columns
from export.saving.guards import MAX_ROWS
from export.serving.version import InputTypes

# An example's features. A number stands in a list as None, since no feature may be one.
Example = Mapping[str, Sequence[bytes | None]]
EXAMPLE_KEYS = ("premise", "hypothesis", "image")


class Call(NamedTuple):
    signature: str
    inputs: Columns


def signature_named(known: InputTypes, name: str) -> str:
    name = name or "serving_default"
    if name not in known:
        raise BadInput(
            f'Serving signature name: "{name:.80}" not found in signature def. '
            f"This model has {', '.join(sorted(known))}."
        )
    return name


def check_row_count(rows: int) -> None:
    """The graph checks this too, but it is given slices, and only after every row is converted."""
    if rows > MAX_ROWS:
        raise BadInput(f"A request has {rows} rows, and the limit is {MAX_ROWS}.")


def check_classifies(known: InputTypes, signature: str, examples: int) -> None:
    if set(known[signature]) != {"inputs"}:
        raise BadInput(f'"{signature}" cannot classify. Add "signature_name": "classify".')
    if not examples:
        raise BadInput("'examples' must be a list of one or more objects.")
    check_row_count(examples)


def classification(context: Example, examples: Sequence[Example]) -> Call:
    """The call that `classify` makes inside the graph, with no copy of the context for each row."""
    columns = {}
    for name in EXAMPLE_KEYS:
        shared = context.get(name, [b""] if name == "image" else [])
        values = [example.get(name, shared) for example in examples]
        for index, value in enumerate(values):
            if len(value) != 1 or value[0] is None:
                raise BadInput(
                    f"Example {index} needs one string as its {name}, there or in the context."
                )
        columns[name] = np.array([value[0] for value in values], object)
    return Call("serving_default", columns)
