"""`cadan serve --port`, through TF Serving's own client stubs."""

import grpc
import numpy as np
import pytest
import tensorflow as tf
from tensorflow_serving.apis import (
    classification_pb2,
    get_model_metadata_pb2,
    get_model_status_pb2,
    model_service_pb2_grpc,
    predict_pb2,
    prediction_service_pb2_grpc,
)

COLUMNS = {"premise": [b"A dog.", b"A dog."], "hypothesis": [b"A cat.", b"It is raining hard."]}


@pytest.fixture(scope="module")
def channel(server):
    with grpc.insecure_channel(server.grpc, [("grpc.enable_http_proxy", 0)]) as channel:
        yield channel


@pytest.fixture(scope="module")
def stub(channel):
    return prediction_service_pb2_grpc.PredictionServiceStub(channel)


def predict(signature="text", spec=None, **changes):
    inputs = {name: tf.make_tensor_proto(value) for name, value in (COLUMNS | changes).items()}
    spec = {"name": "cadan", "signature_name": signature, **(spec or {})}
    return predict_pb2.PredictRequest(model_spec=spec, inputs=inputs)


def example(**features):
    lists = {name: {"bytes_list": {"value": [value]}} for name, value in features.items()}
    return {"features": {"feature": lists}}


def test_predict_gives_the_graphs_own_outputs(stub, model, photo):
    images = np.array([photo, b""], object)
    request = predict("explain", image=images)
    expected = model.run("explain", COLUMNS | {"image": images})
    outputs = stub.Predict(request).outputs
    assert set(outputs) == set(expected)
    for name, column in expected.items():
        found = tf.make_ndarray(outputs[name])
        assert (found.dtype, found.shape) == (column.dtype, column.shape)
        assert list(found.flat) == pytest.approx(column.reshape(-1).tolist(), abs=1e-5)

    request = predict()
    request.output_filter.append("probabilities")
    (only,) = stub.Predict(request).outputs.values()
    assert len(only.float_val) == 6


def test_classify_lays_examples_over_their_context(stub, model):
    examples = [example(hypothesis=hypothesis) for hypothesis in COLUMNS["hypothesis"]]
    given = {"context": example(premise=b"A dog."), "examples": examples}
    request = classification_pb2.ClassificationRequest(
        model_spec={"name": "cadan", "signature_name": "classify"},
        input={"example_list_with_context": given},
    )
    results = stub.Classify(request).result.classifications
    assert [each.label for each in results[0].classes] == model.labels
    scores = [[each.score for each in result.classes] for result in results]
    np.testing.assert_allclose(scores, model.run("text", COLUMNS)["probabilities"], atol=1e-5)


def test_metadata_and_status_name_the_live_version(channel, stub, model):
    spec = {"name": "cadan"}
    metadata = stub.GetModelMetadata(
        get_model_metadata_pb2.GetModelMetadataRequest(
            model_spec=spec, metadata_field=["signature_def"]
        )
    )
    signatures = get_model_metadata_pb2.SignatureDefMap()
    assert metadata.metadata["signature_def"].Unpack(signatures)
    assert dict(signatures.signature_def) == model.signatures
    status = model_service_pb2_grpc.ModelServiceStub(channel).GetModelStatus(
        get_model_status_pb2.GetModelStatusRequest(model_spec=spec)
    )
    live = status.model_version_status[0]
    assert (live.version, live.state) == (metadata.model_spec.version.value, live.AVAILABLE)


def stretched(rows):
    request = predict()
    request.inputs["premise"].tensor_shape.dim[0].size = rows
    return request


@pytest.mark.parametrize(
    ("make", "code", "message"),
    [
        (lambda: predict(spec={"name": "other"}), "NOT_FOUND", "no model other"),
        (lambda: predict(spec={"version": {"value": 987}}), "NOT_FOUND", "not live"),
        (lambda: predict(""), "INVALID_ARGUMENT", "exactly hypothesis, image, premise"),
        (lambda: predict(premise=[1, 2]), "INVALID_ARGUMENT", "type string"),
        (lambda: predict(premise=b"a"), "INVALID_ARGUMENT", "shape [batch]"),
        (lambda: predict(premise=[b"a"]), "INVALID_ARGUMENT", "Columns differ"),
        (lambda: stretched(10**12), "INVALID_ARGUMENT", "the limit is 4096"),
        (lambda: stretched(4000), "INVALID_ARGUMENT", "do not fill"),
        (lambda: predict(premise=[b"a" * (3 << 20)]), "RESOURCE_EXHAUSTED", "larger than max"),
    ],
)
def test_mistakes_get_tf_servings_codes(stub, make, code, message):
    with pytest.raises(grpc.RpcError) as refusal:
        stub.Predict(make())
    assert refusal.value.code().name == code
    assert message in refusal.value.details()
