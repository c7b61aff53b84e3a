"""TF Serving's REST bodies, to and from tensors. As strict as it is, so clients can move over."""

import base64
import functools
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import orjson
from google.protobuf import json_format

from export.predicting.local import LocalModel
from export.predicting.model import BadInput, Columns
from export.serving import calls
from export.serving.calls import Call
from export.serving.live import Status
from export.serving.version import Version

# Brackets and quotation marks. Each stands for an object of some 60 bytes, and the largest
# request that can be answered needs a thirtieth as many.
MAX_MARKS = 2_000_000

Json = dict[str, Any]
Writer = Callable[[Columns], bytes]

_DECODER = json.JSONDecoder()


def parse(body: bytes | bytearray) -> Json:
    """The first JSON value. Like TF Serving, it takes no notice of what follows."""
    if len(body) > MAX_MARKS and sum(map(body.count, b'[{"')) > MAX_MARKS:
        raise BadInput(f"The body has over {MAX_MARKS} brackets and quotes. Send fewer rows.")
    try:
        request, _ = _DECODER.raw_decode(body.decode(errors="surrogateescape").lstrip(" \t\r\n"))
    except (RecursionError, ValueError) as error:
        raise BadInput(f"JSON Parse error: {error}") from None
    if not isinstance(request, dict):
        raise BadInput("The body must be a JSON object.")
    return request


def read_predict(version: Version, body: bytes | bytearray) -> tuple[Call, Writer]:
    """`instances` (rows) are answered with `predictions`, and `inputs` (columns) with `outputs`."""
    request = parse(body)
    signature = _signature_name(version, request)
    types = version.inputs[signature]
    by_rows = "instances" in request
    if by_rows == ("inputs" in request):
        raise BadInput("The body must have exactly one of 'instances' and 'inputs'.")
    names = list(types)
    given = _from_rows(request["instances"], names) if by_rows else _named(request["inputs"], names)
    inputs = {name: _tensor(name, given[name], dtype) for name, dtype in types.items()}
    return Call(signature, inputs), _write_rows if by_rows else _write_columns


def read_classify(version: Version, body: bytes | bytearray) -> tuple[Call, Writer]:
    """`examples`, each laid over `context`, are answered with a `[label, score]` for each label."""
    request = parse(body)
    examples = request.get("examples")
    examples = examples if isinstance(examples, list) else []
    calls.check_classifies(version.inputs, _signature_name(version, request), len(examples))
    context = _example(request.get("context", {}))
    call = calls.classification(context, [_example(example) for example in examples])
    return call, functools.partial(_write_scores, version.model.labels)


def metadata(model: LocalModel, name: str, version: int) -> Json:
    signatures = {
        signature: json_format.MessageToDict(
            definition, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
        )
        for signature, definition in model.signatures.items()
    }
    return {
        "model_spec": {"name": name, "signature_name": "", "version": str(version)},
        "metadata": {"signature_def": {"signature_def": signatures}},
    }


def version_status(version: int, status: Status) -> Json:
    return {
        "version": str(version),
        "state": status.state,
        "status": {
            "error_code": "UNKNOWN" if status.error else "OK",
            "error_message": status.error,
        },
    }


def string(name: str, value: Any) -> bytes:
    """The bytes of a JSON string, or of `{"b64": ...}`."""
    try:
        if isinstance(value, str):
            return value.encode(errors="surrogateescape")
        if _is_b64(value):
            digits = "".join(value["b64"].split()).rstrip("=")
            return base64.b64decode(digits + "=" * (-len(digits) % 4), validate=True)
    except UnicodeEncodeError:
        raise BadInput(f"{name} has half of a surrogate pair. Send whole characters.") from None
    except ValueError:
        raise BadInput(f"Unable to base64 decode {name}. Leave out any data: prefix.") from None
    raise _wrong_type(name, value, 'a string or {"b64": "..."}')


def _signature_name(version: Version, request: Json) -> str:
    name = request.get("signature_name", "")
    if not isinstance(name, str):
        raise _wrong_type("signature_name", name, "a string")
    return calls.signature_named(version.inputs, name)


def _from_rows(rows: Any, names: list[str]) -> Json:
    if not isinstance(rows, list) or not rows:
        raise BadInput("'instances' must be a list of one or more rows.")
    calls.check_row_count(len(rows))
    if len(names) == 1 and not _is_object(rows[0]):
        return {names[0]: rows}
    for index, row in enumerate(rows):
        if not _is_object(row) or sorted(row) != names:
            hint = ' With no photo, send "image": "", or use "signature_name": "text".'
            raise BadInput(
                f"Element {index} of 'instances' must be an object whose keys are exactly "
                f"{', '.join(names)}.{hint if {'image', 'premise'} <= set(names) else ''}"
            )
    return {name: [row[name] for row in rows] for name in names}


def _named(columns: Any, names: list[str]) -> Json:
    if not _is_object(columns):
        if len(names) > 1:
            raise BadInput(f"'inputs' must be an object with the keys {', '.join(names)}.")
        return {names[0]: columns}
    if missing := [name for name in names if name not in columns]:
        raise BadInput(f"Missing named input: {', '.join(missing)} in 'inputs' object.")
    return columns


def _tensor(name: str, nested: Any, dtype: type) -> np.ndarray:
    convert = _CONVERTERS[dtype]
    if isinstance(nested, list):
        calls.check_row_count(len(nested))
        if nested and not isinstance(nested[0], list):
            return np.array([convert(name, value) for value in nested], dtype)
    # Lists of unequal length stay lists here, and are then refused as values of the wrong type.
    values = np.array(nested, dtype=object)
    flat = (convert(name, value) for value in values.reshape(-1))
    return np.fromiter(flat, dtype, values.size).reshape(values.shape)


def _number(name: str, value: Any) -> float:
    if type(value) is float or (type(value) is int and abs(value) < 2**64):
        return value
    raise _wrong_type(name, value, "a number, in rows of equal length")


def _boolean(name: str, value: Any) -> bool:
    if isinstance(value, bool):
        return value
    raise _wrong_type(name, value, "true or false")


_CONVERTERS: Mapping[type, Callable[[str, Any], Any]] = {
    np.object_: string,
    object: string,
    np.float32: _number,
    np.bool_: _boolean,
}


def _example(example: Any) -> calls.Example:
    if not isinstance(example, dict):
        raise _wrong_type("An example", example, "an object")
    features: dict[str, Sequence[bytes | None]] = {}
    for name, given in example.items():
        values = given if isinstance(given, list) else [given]
        numeric = values and all(isinstance(value, int | float) for value in values)
        features[name] = [None] if numeric else [string(name, value) for value in values]
    return features


def _write_rows(outputs: Columns) -> bytes:
    columns = [_json(column) for column in outputs.values()]
    if len(columns) == 1:  # A single output loses its name.
        return _dumps({"predictions": columns[0]})
    count = len(columns[0])
    named = list(zip(outputs, columns, strict=True))
    return _dumps({"predictions": [{n: column[i] for n, column in named} for i in range(count)]})


def _write_columns(outputs: Columns) -> bytes:
    columns = {name: _json(column) for name, column in outputs.items()}
    return _dumps({"outputs": next(iter(columns.values())) if len(columns) == 1 else columns})


def _write_scores(labels: Sequence[str], outputs: Columns) -> bytes:
    rows = outputs["probabilities"]
    return _dumps({"results": [list(zip(labels, scores, strict=True)) for scores in rows]})


def _json(column: np.ndarray) -> Any:
    """Numbers stay in NumPy, from which a float32 is written with only the digits that it holds."""
    if column.dtype != object:
        return np.ascontiguousarray(column)
    if column.ndim > 1:
        return [_json(row) for row in column]
    return [value.decode(errors="replace") for value in column.tolist()]


def _dumps(value: Json) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)


def _is_b64(value: Any) -> bool:
    return isinstance(value, dict) and len(value) == 1 and isinstance(value.get("b64"), str)


def _is_object(value: Any) -> bool:
    return isinstance(value, dict) and not _is_b64(value)


def _wrong_type(name: str, value: Any, wanted: str) -> BadInput:
    kinds: dict[type, str] = {dict: "an object", list: "a list", str: "a string"}
    found = kinds.get(type(value)) or f"{json.dumps(value):.40}"
    return BadInput(f"{name} has {found} where it needs {wanted}.")
