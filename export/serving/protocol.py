"""TF Serving's REST bodies, to and from tensors. As strict as it is, so clients can move over."""

import base64
import json
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import tensorflow as tf
from google.protobuf import json_format

from export.predicting.local import LocalModel
from export.predicting.model import BadInput, Columns
from export.saving.guards import MAX_ROWS

Json = dict[str, Any]


def parse(body: bytes | bytearray) -> Json:
    try:
        request = json.loads(body.decode(errors="surrogateescape"))
    except (RecursionError, ValueError) as error:
        raise BadInput(f"JSON Parse error: {error}") from None
    if not isinstance(request, dict):
        raise BadInput("The body must be a JSON object.")
    return request


def predict(model: LocalModel, request: Json) -> Json:
    """Answers `instances` (rows) with `predictions`, and `inputs` (columns) with `outputs`."""
    signature = _signature_name(model, request)
    specs = model.signatures[signature].inputs
    by_rows = "instances" in request
    if by_rows == ("inputs" in request):
        raise BadInput("The body must have exactly one of 'instances' and 'inputs'.")
    names = sorted(specs)
    given = _from_rows(request["instances"], names) if by_rows else _named(request["inputs"], names)
    inputs = {name: _tensor(name, given[name], tf.as_dtype(specs[name].dtype)) for name in names}
    outputs = {name: _json(column) for name, column in model.run(signature, inputs).items()}
    if len(outputs) == 1:  # A single output loses its name.
        return {"predictions" if by_rows else "outputs": next(iter(outputs.values()))}
    if not by_rows:
        return {"outputs": outputs}
    rows = zip(*outputs.values(), strict=True)
    return {"predictions": [dict(zip(outputs, row, strict=True)) for row in rows]}


def classify(model: LocalModel, request: Json) -> Json:
    """Answers `examples`, each laid over `context`, with a `[label, score]` for every label."""
    signature = _signature_name(model, request)
    if set(model.signatures[signature].inputs) != {"inputs"}:
        raise BadInput(f'"{signature}" cannot classify. Add "signature_name": "classify".')
    examples = request.get("examples")
    if not isinstance(examples, list) or not examples:
        raise BadInput("'examples' must be a list of one or more objects.")
    _check_row_count(examples)
    context = _features(request.get("context", {}))
    serialized = [
        tf.train.Example(features={"feature": context | _features(example)}).SerializeToString()
        for example in examples
    ]
    outputs: Columns = model.run(signature, {"inputs": np.array(serialized, dtype=object)})
    rows = zip(_json(outputs["classes"]), _json(outputs["scores"]), strict=True)
    return {"results": [list(zip(classes, scores, strict=True)) for classes, scores in rows]}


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


def version_status(version: int, error: str = "") -> Json:
    return {
        "version": str(version),
        "state": "END" if error else "AVAILABLE",
        "status": {"error_code": "UNKNOWN" if error else "OK", "error_message": error},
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


def _signature_name(model: LocalModel, request: Json) -> str:
    name = request.get("signature_name", "")
    if not isinstance(name, str):
        raise _wrong_type("signature_name", name, "a string")
    name = name or "serving_default"
    known = sorted(signature for signature in model.signatures if not signature.startswith("__"))
    if name not in known:
        raise BadInput(
            f'Serving signature name: "{name:.80}" not found in signature def. '
            f"This model has {', '.join(known)}."
        )
    return name


def _from_rows(rows: Any, names: list[str]) -> Json:
    if not isinstance(rows, list) or not rows:
        raise BadInput("'instances' must be a list of one or more rows.")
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


def _check_row_count(rows: Any) -> None:
    """The graph checks this too, but only after we have spent seconds converting every row."""
    if isinstance(rows, list) and len(rows) > MAX_ROWS:
        raise BadInput(f"A request has {len(rows)} rows, and the limit is {MAX_ROWS}.")


def _tensor(name: str, nested: Any, dtype: tf.DType) -> np.ndarray:
    _check_row_count(nested)
    # Lists of unequal length stay lists here, and are then refused as values of the wrong type.
    values = np.array(nested, dtype=object)
    convert = _CONVERTERS[dtype]
    flat = [convert(name, value) for value in values.reshape(-1)]
    return np.array(flat, dtype=dtype.as_numpy_dtype).reshape(values.shape)


def _number(name: str, value: Any) -> float:
    if type(value) is float or (type(value) is int and abs(value) < 2**64):
        return value
    raise _wrong_type(name, value, "a number, in rows of equal length")


def _boolean(name: str, value: Any) -> bool:
    if isinstance(value, bool):
        return value
    raise _wrong_type(name, value, "true or false")


_CONVERTERS: Mapping[tf.DType, Callable[[str, Any], Any]] = {
    tf.string: string,
    tf.float32: _number,
    tf.bool: _boolean,
}


def _features(example: Any) -> dict[str, tf.train.Feature]:
    """Numbers become numeric features, as in TF Serving, and it is the graph that refuses them."""
    if not isinstance(example, dict):
        raise _wrong_type("An example", example, "an object")
    features = {}
    for key, given in example.items():
        name = key.encode(errors="replace").decode()
        values = given if isinstance(given, list) else [given]
        if values and all(isinstance(value, int | float) for value in values):
            numbers = [_number(name, +value) for value in values]
            features[name] = tf.train.Feature(float_list={"value": numbers})
        else:
            strings = [string(name, value) for value in values]
            features[name] = tf.train.Feature(bytes_list={"value": strings})
    return features


def _json(column: np.ndarray) -> list[Any]:
    if column.dtype == object:
        texts = [value.decode(errors="replace") for value in column.flat]
        return np.array(texts, dtype=object).reshape(column.shape).tolist()
    if column.dtype == np.float32:  # By way of text, which keeps only the digits that it holds.
        return column.astype(str).astype(float).tolist()
    return column.tolist()


def _is_b64(value: Any) -> bool:
    return isinstance(value, dict) and len(value) == 1 and isinstance(value.get("b64"), str)


def _is_object(value: Any) -> bool:
    return isinstance(value, dict) and not _is_b64(value)


def _wrong_type(name: str, value: Any, wanted: str) -> BadInput:
    kinds: dict[type, str] = {dict: "an object", list: "a list", str: "a string"}
    found = kinds.get(type(value)) or f"{json.dumps(value):.40}"
    return BadInput(f"{name} has {found} where it needs {wanted}.")
