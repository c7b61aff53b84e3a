"""The export as TF Serving meets it: through the C++ loader, with no Python and no XLA.

`CADAN_TF_LIBRARIES` names the `tensorflow` folder of another wheel, to try an older release.
"""

import io
import math
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

from export.store import versions
from tests.pipeline import read_graph

LIBRARIES = Path(os.environ.get("CADAN_TF_LIBRARIES") or tf.sysconfig.get_lib()).resolve()
EXPORTS = {
    "tiny_export": "model",
    "text_export": "text_model",
    "features_export": "features_model",
    "shipped_export": "shipped_model",
}


@pytest.fixture(scope="module")
def loader(tmp_path_factory):
    if sys.platform != "linux" or not shutil.which("g++"):
        pytest.skip("the C loader is built with g++ on Linux")
    program = tmp_path_factory.mktemp("loader") / "loader"
    source = Path(__file__).with_name("loader.cc")
    libraries = [LIBRARIES / f"libtensorflow_{name}.so.2" for name in ("cc", "framework")]
    flags = ["-std=c++17", f"-I{LIBRARIES}/include", f"-Wl,-rpath,{LIBRARIES}"]
    if shutil.which("ld.gold"):  # The default linker takes ten times as long over these libraries.
        flags.append("-fuse-ld=gold")
    subprocess.run(["g++", *flags, source, *libraries, "-o", program], check=True)
    return program


def run_in_c(loader, folder, runs):
    """For each `(signature, inputs)`, the outputs by name or the error's message."""
    signatures = read_graph(folder).signature_def
    request = b""
    for name, inputs in runs:
        feeds, fetches = signatures[name].inputs, signatures[name].outputs
        request += f"{len(feeds)} {len(fetches)}\n".encode()
        for key, info in feeds.items():
            request += f"{info.name}\n".encode() + encode(inputs[key], info.dtype)
        request += "".join(f"{fetches[key].name}\n" for key in sorted(fetches)).encode()
    plain = os.environ | {"XLA_FLAGS": ""}  # Older libraries do not know the tests' flags.
    done = subprocess.run([loader, folder], input=request, capture_output=True, env=plain)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    reply = io.BytesIO(done.stdout)
    for name, _ in runs:
        status, *size = reply.readline().split()
        if status == b"ok":
            yield {key: decode(reply) for key in sorted(signatures[name].outputs)}
        else:
            yield reply.read(int(*size)).decode()


def encode(array, dtype):
    head = " ".join(map(str, [dtype, array.ndim, *array.shape])).encode() + b"\n"
    blobs = array.flat if array.dtype == object else [array.tobytes()]
    return head + b"".join(b"%d\n%s" % (len(blob), blob) for blob in blobs)


def decode(reply):
    dtype, _, *shape = map(int, reply.readline().split())
    if dtype == tf.string.as_datatype_enum:
        strings = [reply.read(int(reply.readline())) for _ in range(math.prod(shape))]
        return np.array(strings, object).reshape(shape)
    numbers = reply.read(int(reply.readline()))
    return np.frombuffer(numbers, tf.as_dtype(dtype).as_numpy_dtype).reshape(shape)


def two_rows(model, photo):
    photo = b"" if "embed_image" not in model.signatures else photo
    strings = {
        "premise": [b"A dog is in the park.", "Café 狗".encode()],
        "hypothesis": [b"It is raining.", b""],
        "image": [photo, b""],
    }
    features = [
        {name: {"bytes_list": {"value": [column[row]]}} for name, column in strings.items()}
        for row in range(2)
    ]
    strings["inputs"] = [
        tf.train.Example(features={"feature": f}).SerializeToString() for f in features
    ]
    inputs = {name: np.array(column, object) for name, column in strings.items()}
    if "features" in model.signatures:
        size = model.signatures["features"].inputs["image_features"].tensor_shape.dim[1].size
        inputs["image_features"] = np.random.default_rng(0).random((2, size), np.float32)
        inputs["has_image"] = np.array([True, False])
    return inputs


@pytest.mark.parametrize("export", EXPORTS)
def test_every_signature_answers_in_c_as_in_python(loader, request, export, photo):
    folder = versions.locate(request.getfixturevalue(export))
    model = request.getfixturevalue(EXPORTS[export])
    inputs = two_rows(model, photo)
    runs = [
        (name, inputs) for name in read_graph(folder).signature_def if not name.startswith("__")
    ]
    runs = [(n, {"image": inputs["image"][:1]} if n == "embed_image" else i) for n, i in runs]
    assert len(runs) == {"text_export": 4, "features_export": 5}.get(export, 6)
    uneven = "text", inputs | {"premise": inputs["premise"][:1]}

    *results, refusal = run_in_c(loader, folder, [*runs, uneven])

    assert "assertion failed" in refusal
    for run, outputs in zip(runs, results, strict=True):
        assert isinstance(outputs, dict), outputs
        for name, expected in model.run(*run).items():
            if expected.dtype == np.float32:
                np.testing.assert_allclose(outputs[name], expected, atol=1e-4, equal_nan=False)
            else:
                np.testing.assert_array_equal(outputs[name], expected)


@pytest.fixture(scope="module")
def compiled_export(tmp_path_factory):
    """What these tests exist to catch, so that they are seen to catch it."""
    module = tf.Module()
    module.double = tf.function(lambda x: {"y": 2 * x}, [tf.TensorSpec([None])], jit_compile=True)
    folder = tmp_path_factory.mktemp("compiled")
    tf.saved_model.save(module, str(folder), signatures=module.double)
    return folder


def test_the_loader_has_no_xla(loader, compiled_export):
    runs = [("serving_default", {"x": np.ones(1, np.float32)})]
    (refusal,) = run_in_c(loader, compiled_export, runs)
    assert "XLA compilation disabled" in refusal


def unservable(folder):
    """The ops and attributes that a stock server on a CPU cannot run."""
    graph = read_graph(folder).graph_def
    functions = {function.signature.name: function for function in graph.library.function}
    nodes = [*graph.node, *(node for function in functions.values() for node in function.node_def)]
    marks = ("PyFunc", "Cudnn", "Xla", "Nccl", "TFText", ">", "Sentencepiece", "Dataset")
    found = {node.op for node in nodes if any(mark in node.op for mark in marks)}
    for holder in [*nodes, *functions.values()]:
        if "_XlaMustCompile" in holder.attr and holder.attr["_XlaMustCompile"].b:
            found.add("_XlaMustCompile")
    return found | {node.device for node in nodes if "GPU" in node.device}


@pytest.mark.parametrize("export", EXPORTS)
def test_the_graph_holds_core_ops_only(request, export, compiled_export):
    assert unservable(versions.locate(request.getfixturevalue(export))) == set()
    assert unservable(compiled_export) == {"_XlaMustCompile"}
