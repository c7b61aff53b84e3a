"""What TF Serving's REST API promises. `CADAN_SERVING_URL` points these tests at a real one.

That server may hold any export with an image encoder. So nothing here knows the labels or the
weights, and of an error's wording only what the graph itself says.
"""

import base64
import gzip
import io
import json
import math
import re
import subprocess
from pathlib import Path

import httpx
import pytest
from PIL import Image

from cadan_tf import load

PAIR = {"premise": "A dog is in the park.", "hypothesis": "It is raining."}
OTHER = {"premise": "Two cats.", "hypothesis": "There is a red ball near a tree."}
COLUMNS = {side: [PAIR[side], OTHER[side]] for side in PAIR}


def b64(content):
    return {"b64": base64.b64encode(content).decode()}


def text(**changes):
    return {"signature_name": "text", "instances": [PAIR | changes]}


@pytest.fixture
def post(http, any_server_url):
    def post(body, route=":predict", status=200):
        content = body if isinstance(body, bytes) else json.dumps(body)
        response = http.post(any_server_url + route, content=content)
        assert response.status_code == status, response.text
        return response.json()

    return post


def test_status_and_metadata_name_the_live_version(http, any_server_url, post):
    statuses = http.get(any_server_url).json()["model_version_status"]
    (live,) = (status for status in statuses if status["state"] == "AVAILABLE")
    assert live["status"] == {"error_code": "OK", "error_message": ""}
    pinned = f"{any_server_url}/versions/{live['version']}"
    assert http.get(pinned).json() == {"model_version_status": [live]}
    assert post(text(), f"/versions/{live['version']}:predict") == post(text())

    metadata = http.get(f"{pinned}/metadata").json()
    assert metadata["model_spec"]["version"] == live["version"]
    signatures = metadata["metadata"]["signature_def"]["signature_def"]
    assert set(signatures["serving_default"]["inputs"]) == {"premise", "hypothesis", "image"}
    premise = signatures["text"]["inputs"]["premise"]
    assert premise["dtype"] == "DT_STRING"
    assert premise["tensor_shape"] == {"dim": [{"size": "-1", "name": ""}], "unknown_rank": False}


def test_rows_and_columns_agree(post):
    rows = post({"instances": [PAIR | {"image": ""}, OTHER | {"image": ""}]})["predictions"]
    columns = post({"signature_name": "text", "inputs": COLUMNS | {"extra": 1}})["outputs"]
    assert set(columns) == set(rows[0]) == {"label", "probabilities"}
    assert [row["label"] for row in rows] == columns["label"]
    for row, probabilities in zip(rows, columns["probabilities"], strict=True):
        assert row["probabilities"] == pytest.approx(probabilities, abs=1e-5)
        assert sum(probabilities) == pytest.approx(1, abs=1e-4)


def test_a_single_input_and_a_single_output_lose_their_names(post, photo):
    forms = [
        {"instances": [b64(photo)]},
        {"instances": [{"image": b64(photo)}]},
        {"inputs": [b64(photo)]},
        {"inputs": {"image": [b64(photo)]}},
    ]
    answers = [post({"signature_name": "embed_image", **form}) for form in forms]
    assert [list(answer) for answer in answers] == [["predictions"]] * 2 + [["outputs"]] * 2
    (features,) = answers[0]["predictions"]
    assert answers[3]["outputs"] == [features]

    row = PAIR | {"image_features": features, "has_image": True}
    (reused,) = post({"signature_name": "features", "instances": [row]})["predictions"]
    (direct,) = post({"instances": [PAIR | {"image": b64(photo)}]})["predictions"]
    assert reused["probabilities"] == pytest.approx(direct["probabilities"], abs=1e-4)


def test_classify_lays_examples_over_their_context(post):
    body = {
        "signature_name": "classify",
        "context": {"premise": PAIR["premise"]},
        "examples": [{"hypothesis": PAIR["hypothesis"]}, OTHER],
    }
    expected = post({"signature_name": "text", "inputs": COLUMNS})["outputs"]
    for row, result in enumerate(post(body, ":classify")["results"]):
        assert [p for _, p in result] == pytest.approx(expected["probabilities"][row], abs=1e-5)
        assert max(result, key=lambda entry: entry[1])[0] == expected["label"][row]


def test_a_gzip_body_is_inflated(http, any_server_url, post):
    content = gzip.compress(json.dumps(text()).encode())
    headers = {"Content-Encoding": "gzip"}
    response = http.post(f"{any_server_url}:predict", content=content, headers=headers)
    assert response.json() == post(text())


def test_text_after_the_object_is_ignored(post):
    assert post(f"\n {json.dumps(text())} and more".encode()) == post(text())


def test_a_preflight_is_answered(http, any_server_url):
    origin = str(httpx.URL(any_server_url).copy_with(raw_path=b"/")).rstrip("/")
    assert http.options(f"{any_server_url}:predict", headers={"Origin": origin}).status_code == 200


def test_b64_stands_for_any_string(post):
    assert post(text(premise=b64(PAIR["premise"].encode()))) == post(text())


@pytest.mark.parametrize("sentence", ["", "👩‍👩‍👧 \0 狗", b64(b"caf\xe9 \xff\xfe")])
def test_odd_text_gets_a_finite_answer_in_valid_json(post, sentence):
    row = {"premise": sentence, "hypothesis": sentence, "image": ""}
    (answer,) = post({"signature_name": "explain", "instances": [row]})["predictions"]
    assert all(map(math.isfinite, answer["probabilities"] + answer["premise_image_attention"]))


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{not json",
        [PAIR],
        {},
        {"instances": []},
        {"instances": PAIR},
        {"instances": ["a sentence"]},
        {"instances": [PAIR]},
        {"inputs": COLUMNS},
        {"inputs": ["a sentence"]},
        text() | {"inputs": COLUMNS},
        text() | {"signature_name": "unheard_of"},
        text() | {"signature_name": 1},
        text(extra="key"),
        text(premise=1),
        text(premise=None),
        text(premise={"b64": "*"}),
        text(premise={"b64": "", "more": ""}),
        {"signature_name": "text", "inputs": COLUMNS | {"premise": ["one", ["two"]]}},
        {"signature_name": "text", "inputs": COLUMNS | {"premise": ["a shorter column"]}},
        {"signature_name": "features", "instances": [PAIR | {"image_features": [1.0]}]},
    ],
    ids=lambda body: repr(body)[-60:],
)
def test_a_bad_predict_body_is_400(post, body):
    assert list(post(body, status=400)) == ["error"]


@pytest.mark.parametrize("examples", [None, [], ["text"], [PAIR | {"premise": None}]], ids=repr)
def test_a_bad_classify_body_is_400(post, examples):
    assert post({"signature_name": "classify", "examples": examples}, ":classify", 400)["error"]


def test_an_image_sent_as_text_is_told_of_b64(post, photo):
    error = post({"instances": [PAIR | {"image": b64(photo)["b64"]}]}, status=400)["error"]
    assert "b64" in error


def test_too_many_rows_are_refused(post):
    body = {"signature_name": "text", "inputs": dict.fromkeys(PAIR, [""] * 4097)}
    assert "4097 rows, and the limit is 4096" in post(body, status=400)["error"]


def test_unknown_models_and_versions_are_404_and_malformed_routes_400(http, any_server_url, post):
    for route in ("_other", "/versions/987654"):
        assert post(text(), f"{route}:predict", 404)["error"]
        assert http.get(any_server_url + route).status_code == 404
    for route in ("", ":guess", "/versions/new:predict"):
        assert "Malformed request" in post(text(), route, 400)["error"]
    assert http.get(f"{any_server_url}:predict").status_code == 400


def test_our_client_gets_the_protocols_answers(any_server_url, post, photo):
    (expected,) = post({"instances": [PAIR | {"image": b64(photo)}]})["predictions"]
    with load(any_server_url) as predictor:
        answer = predictor.predict(**PAIR, image=photo)
    assert answer["label"] == expected["label"]
    assert list(answer["probabilities"].values()) == pytest.approx(expected["probabilities"])


def test_the_curl_examples_in_the_docs_work(any_server_url, photo, tmp_path):
    Image.open(io.BytesIO(photo)).save(tmp_path / "photo.jpg")
    page = (Path(__file__).parents[2] / "docs/serving.md").read_text(encoding="utf-8")
    blocks = re.findall(r"```sh\n([^`]*curl [^`]*)```\s*(?:```json\n([^`]*)```)?", page)
    assert len(blocks) >= 5
    for script, shown in blocks:
        script = script.replace("http://localhost:8501/v1/models/cadan", any_server_url)
        assert "localhost:8501" not in script or "localhost:8501" in any_server_url
        script = script.replace("curl ", "curl --noproxy '*' --fail ")
        output = subprocess.check_output(["sh", "-ec", script], cwd=tmp_path)
        assert "error" not in json.loads(output)
        if shown:
            assert outline(json.loads(output)) == outline(json.loads(shown))


def outline(value):
    if isinstance(value, dict):
        return {key: outline(item) for key, item in value.items()}
    return [outline(value[-1])] if isinstance(value, list) else type(value)
