import contextlib
import http.server
import io
import json
import shutil
import socket
import subprocess
import sys
import threading

import numpy as np
import pytest
from PIL import Image

from cadan_tf import load
from data_pipelines.base.errors import CadanError
from export.predicting import client, questions
from export.predicting.predictor import Predictor
from export.store import versions

PAIR = "A dog is in the park.", "It is raining."


def shares(*answers):
    return np.array([list(answer["probabilities"].values()) for answer in answers])


def assert_same(answers, expected):
    np.testing.assert_allclose(shares(*answers), shares(*expected), atol=1e-5)


def test_an_answer_is_the_graphs_own(predictor, model, photo):
    values = [PAIR[0].encode(), PAIR[1].encode(), photo]
    columns = dict(
        zip(["premise", "hypothesis", "image"], np.array([values], object).T, strict=True)
    )
    outputs = model.run("serving_default", columns)
    answer = predictor.predict(*PAIR, photo)
    assert list(answer["probabilities"]) == ["contradiction", "entailment", "neutral"]
    assert answer["label"] == outputs["label"][0].decode()
    np.testing.assert_allclose(shares(answer), outputs["probabilities"], rtol=1e-6)
    assert answer["probabilities"] != predictor.predict(*PAIR)["probabilities"]


def test_lists_give_what_single_pairs_give(predictor, photo):
    hypotheses = [f"There are {'many ' * count}trees." for count in range(9)]
    images = [photo, None, None] * 3
    singly = [predictor.predict(PAIR[0], *row) for row in zip(hypotheses, images, strict=True)]
    assert_same(predictor.predict(PAIR[0], np.array(hypotheses), iter(images)), singly)
    assert predictor.predict([], []) == []


def test_a_photo_is_a_path_or_bytes_or_a_pil_image(predictor, photo, folder):
    forms = ["good.png", folder / "good.png", bytearray(photo), Image.open(io.BytesIO(photo))]
    assert_same(predictor.predict(*PAIR, forms), [predictor.predict(*PAIR, photo)] * len(forms))


def test_features_stand_for_their_photo(predictor, model, photo):
    (vector,) = model.run("embed_image", {"image": np.array([photo], object)})["image_features"]
    expected = predictor.predict(*PAIR, [photo, None])
    assert_same([predictor.predict(*PAIR, image_features=vector)], expected[:1])
    assert_same(predictor.predict(*PAIR, image_features=iter([vector.tolist(), None])), expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"premise": ["a", "b"], "hypothesis": ["c"]}, "equally long"),
        ({"premise": ["a", float("nan")]}, "must be a str, and nan is not"),
        ({"image": "absent.png"}, "absent.png: No such file"),
        ({"image": 3}, "a path, bytes, a PIL image or None"),
        ({"image": ["good.png"] * 5 + ["bad.png"]}, "pair at index 5: The image"),
        ({"image": "good.png", "image_features": [0.0]}, "not both"),
        ({"image_features": [0.0]}, r"image_features must have the shape \[batch, \d+\]"),
        ({"image_features": [float("inf")]}, "finite numbers"),
    ],
)
def test_mistakes_are_named(predictor, folder, arguments, message):
    with pytest.raises(CadanError, match=message):
        predictor.predict(**{"premise": "a", "hypothesis": "b", **arguments})


def test_a_model_without_images_says_that_it_ignores_them(text_model, photo):
    predictor = Predictor(text_model, 4)
    with pytest.warns(UserWarning, match="trained without images"):
        assert predictor.predict(*PAIR, photo) == predictor.predict(*PAIR)


def test_a_model_of_precomputed_features_refuses_photos(features_model, photo):
    with pytest.raises(CadanError, match="features"):
        Predictor(features_model, 4).predict(*PAIR, photo)


def test_batches_close_by_count_and_by_bytes(monkeypatch):
    monkeypatch.setattr(questions, "BATCH_BYTES", 10)
    photos = [b"x" * size for size in (0, 0, 0, 6, 4, 1, 11, 1)]
    batches = questions.in_batches(photos, 3, lambda photo: photo)
    assert [list(map(len, batch)) for batch in batches] == [[0, 0, 0], [6, 4], [1], [11], [1]]


def test_a_damaged_export_is_named(text_export, tmp_path):
    copy = shutil.copytree(versions.locate(text_export), tmp_path / "1")
    (copy / "saved_model.pb").write_bytes(b"damaged")
    with pytest.raises(CadanError, match="damaged or incomplete"):
        load(tmp_path)


def test_a_url_answers_as_a_folder_does(predictor, server, photo):
    premises = ["A dog.", "狗 caf\udce9 \0", ""]
    with load(server.page, batch_size=2) as remote:
        assert remote.labels == predictor.labels
        asked = premises, PAIR[1], [None, photo, None]
        assert_same(remote.predict(*asked), predictor.predict(*asked))
        here, there = (each.explain(*PAIR, photo)["premise"] for each in (predictor, remote))
    assert (there["tokens"], there["known"]) == (here["tokens"], here["known"])
    assert there["attention"]["image"] == pytest.approx(here["attention"]["image"], abs=1e-5)


def test_a_batch_too_large_for_the_server_is_split(predictor, server, photo):
    padded = photo + bytes(server.max_body_mb << 19)
    with load(server.url) as remote:
        assert_same(remote.predict(*PAIR, [padded] * 2), predictor.predict(*PAIR, [photo] * 2))


def test_the_client_imports_no_tensorflow(server):
    script = (
        "import sys; from cadan_tf import load;"
        f"load({server.url!r}).predict('a', 'b'); sys.exit('tensorflow' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_wrong_name_is_told_the_right_one(server):
    with pytest.raises(CadanError, match=r"404.*/v1/models/cadan"):
        load(f"{server.page}v1/models/other")


def test_a_closed_port_and_a_silent_one_are_explained():
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        url = f"http://me:secret@127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(CadanError, match="cannot be reached") as error:
            load(url)
        assert "secret" not in str(error.value)
        ours.listen()
        with pytest.raises(CadanError, match=r"did not answer in 0\.1 s"):
            load(url, timeout=0.1)


@contextlib.contextmanager
def scripted_server(replies):
    """Gives each `(status, body)` in turn, and hangs up for None."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if reply := replies.pop(0):
                self.send_response(reply[0])
                self.end_headers()
                self.wfile.write(json.dumps(reply[1]).encode())

        do_GET = do_POST

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as mock:
        threading.Thread(target=mock.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{mock.server_port}"
        finally:
            mock.shutdown()


def test_the_client_retries_and_unwraps_tf_servings_errors(monkeypatch):
    monkeypatch.setattr(client, "RETRY_DELAYS", (0, 0))
    busy = 503, {"error": "busy"}
    guard = 'assertion failed: [Send {\\"b64\\": ...}.]\n\t [[{{function_node f}}{{node Assert}}]]'
    replies = [
        (200, {"metadata": {"signature_def": {"signature_def": {"text": {}}}}}),
        (200, {"results": [[["no", 0.5], ["yes", 0.5]]]}),
        *[busy, None, (200, {"outputs": {"label": ["yes"], "probabilities": [[0.25, 0.75]]}})],
        *[busy] * 3,
        (400, {"error": guard}),
        (200, {"outputs": {"label": ["maybe"], "probabilities": [[0.25, 0.75]]}}),
    ]
    with scripted_server(replies) as url, load(url) as remote:
        assert remote.predict(*PAIR) == {"label": "yes", "probabilities": {"no": 0.25, "yes": 0.75}}
        for message in ("stayed busy", r'^Send {"b64": \.\.\.}\.$', "other labels"):
            with pytest.raises(CadanError, match=message):
                remote.predict(*PAIR)


def test_some_other_service_is_told_apart():
    with scripted_server([(200, "hello")]) as url, pytest.raises(CadanError, match="not serve a"):
        load(url)
