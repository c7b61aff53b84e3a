"""TF Serving's gRPC messages, to and from tensors."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow_serving.apis import (
    classification_pb2,
    get_model_metadata_pb2,
    get_model_status_pb2,
    predict_pb2,
)

from export.predicting.model import BadInput, Columns
from export.serving import calls
from export.serving.calls import Call
from export.serving.live import Status
from export.serving.protocol import Writer
from export.serving.version import Version


def read_predict(version: Version, request: Any) -> tuple[Call, Writer]:
    signature = calls.signature_named(version.inputs, request.model_spec.signature_name)
    definition = version.model.signatures[signature]
    if set(request.inputs) != set(definition.inputs):
        raise BadInput(
            f'The inputs of "{signature}" are exactly {", ".join(sorted(definition.inputs))}.'
        )
    if not set(request.output_filter) <= set(definition.outputs):
        raise BadInput(f"output_filter may name only {', '.join(sorted(definition.outputs))}.")
    inputs = {
        name: _column(name, request.inputs[name], definition.inputs[name])
        for name in version.inputs[signature]
    }
    spec = _spec(request, version, signature)
    return Call(signature, inputs), functools.partial(
        _write_outputs, spec, [*request.output_filter]
    )


def read_classify(version: Version, request: Any) -> tuple[Call, Writer]:
    signature = calls.signature_named(version.inputs, request.model_spec.signature_name)
    shared = request.input.example_list_with_context
    examples = shared.examples or request.input.example_list.examples
    calls.check_classifies(version.inputs, signature, len(examples))
    call = calls.classification(_example(shared.context), [_example(each) for each in examples])
    spec = _spec(request, version, signature)
    return call, functools.partial(_write_scores, spec, version.model.labels)


def metadata(version: Version, request: Any) -> bytes:
    if set(request.metadata_field) != {"signature_def"}:
        raise BadInput('metadata_field must be ["signature_def"].')
    response = get_model_metadata_pb2.GetModelMetadataResponse(model_spec=_spec(request, version))
    signatures = get_model_metadata_pb2.SignatureDefMap(signature_def=version.model.signatures)
    response.metadata["signature_def"].Pack(signatures)
    return response.SerializeToString()


def model_status(statuses: dict[int, Status]) -> bytes:
    response = get_model_status_pb2.GetModelStatusResponse()
    for number, (state, error) in statuses.items():
        status = {"error_code": "UNKNOWN" if error else "OK", "error_message": _printable(error)}
        response.model_version_status.add(version=number, state=state, status=status)
    return response.SerializeToString()


def _column(name: str, tensor: Any, wanted: Any) -> np.ndarray:
    """A few bytes can declare a tensor of any size, so its shape is checked before it is made."""
    if tensor.dtype != wanted.dtype:
        raise BadInput(f"{name} must have the type {tf.as_dtype(wanted.dtype).name}.")
    shape, sizes = ([dim.size for dim in each.tensor_shape.dim] for each in (tensor, wanted))
    if not shape or shape[0] < 0 or shape[1:] != sizes[1:]:
        needed = ", ".join(["batch", *map(str, sizes[1:])])
        raise BadInput(f"{name} must have the shape [{needed}], and has {shape[:8]}.")
    calls.check_row_count(shape[0])
    unfilled = BadInput(f"The values of {name} do not fill its shape, {shape}.")
    if tensor.dtype == tf.string.as_datatype_enum:
        if len(tensor.string_val) != math.prod(shape):
            raise unfilled
        return np.array(list(tensor.string_val), object)
    try:
        return tf.make_ndarray(tensor)
    except ValueError:
        raise unfilled from None


def _example(example: Any) -> calls.Example:
    features = example.features.feature
    return {
        name: list(features[name].bytes_list.value)
        for name in calls.EXAMPLE_KEYS
        if name in features and features[name].WhichOneof("kind")
    }


def _spec(request: Any, version: Version, signature: str = "") -> dict[str, Any]:
    name = request.model_spec.name
    return {"name": name, "version": {"value": version.number}, "signature_name": signature}


def _write_outputs(spec: dict[str, Any], wanted: Sequence[str], outputs: Columns) -> bytes:
    """Values go in the typed fields, as TF Serving puts them: clients read `float_val`."""
    response = predict_pb2.PredictResponse(model_spec=spec)
    for name in set(wanted or outputs):
        column, tensor = outputs[name], response.outputs[name]
        dtype = tf.as_dtype(column.dtype)
        tensor.dtype = dtype.as_datatype_enum
        tensor.tensor_shape.CopyFrom(tf.TensorShape(column.shape).as_proto())
        getattr(tensor, _FIELDS[dtype]).extend(column.reshape(-1).tolist())
    return response.SerializeToString()


_FIELDS = {
    tf.string: "string_val",
    tf.float32: "float_val",
    tf.int32: "int_val",
    tf.int64: "int64_val",
    tf.bool: "bool_val",
}


def _write_scores(spec: dict[str, Any], labels: Sequence[str], outputs: Columns) -> bytes:
    response = classification_pb2.ClassificationResponse(model_spec=spec)
    for scores in outputs["probabilities"].tolist():
        classes = response.result.classifications.add().classes
        for label, score in zip(labels, scores, strict=True):
            classes.add(label=label, score=score)
    return response.SerializeToString()


def _printable(text: str) -> str:
    return text.encode(errors="replace").decode()
