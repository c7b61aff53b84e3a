"""The shipped model on photos."""

import base64

import httpx
import numpy as np
import pytest

import cadan_tf
from benchmarks.photo_speed import PHOTO
from benchmarks.real_data import SUITES
from cadan_tf import presets
from cadan_tf.presets import finding
from cadan_tf.runs.answerer import UnsavedModel
from data_pipelines.images import encoders
from export.drawing.page import assets
from export.drawing.page.examples import PHOTO_EXAMPLES
from export.store.card import absent_encoder, read_card
from tests.pipeline import serving

EVERYDAY = SUITES / "everyday_dev.tsv"
CLAIMS = ["A person is wearing glasses.", "A dog is running on a beach."]


def shares(answers):
    return [list(answer["probabilities"].values()) for answer in answers]


def test_it_names_the_published_encoder_and_does_not_hold_it():
    named = absent_encoder(read_card(presets.BASE / "1"))
    bundle = finding.open_bundle("cadan_en")
    assert encoders.is_kept_by_name(named)
    assert (bundle.feature_size, bundle.image_encoder) == (768, named)


def test_the_photo_decides(shipped, siglip):
    answers = shipped.predict(None, CLAIMS, PHOTO)
    assert [answer["label"] for answer in answers] == ["entailment", "contradiction"]
    explained = shipped.explain("Someone is there.", CLAIMS[0], PHOTO)
    assert (explained["label"], explained["without_image"]["label"]) == ("entailment", "neutral")


def test_a_row_with_a_photo_may_leave_its_premise_empty(shipped, siglip):
    rows = [{"premise": "", "hypothesis": claim, "image": str(PHOTO)} for claim in CLAIMS]
    assert shipped.predict(rows) == shipped.predict(None, CLAIMS, PHOTO)
    with pytest.raises(cadan_tf.CadanError, match="row 1: the premise is empty"):
        shipped.predict([rows[0], rows[1] | {"image": ""}])


def test_the_pages_two_photos_turn_one_claim(shipped, siglip):
    labels = [
        shipped.predict(*pair, assets.read_bytes(f"photos/{name.lower()}.jpg"))["label"]
        for name, pair in PHOTO_EXAMPLES.items()
    ]
    assert labels == ["entailment", "contradiction", "entailment"]
    assert shipped.predict(*PHOTO_EXAMPLES["Rocket"])["label"] == "neutral"


def test_the_stored_graph_is_todays_network(shipped, siglip):
    built = cadan_tf.Predictor(UnsavedModel(finding.open_bundle("cadan_en")))
    ours, theirs = (model.predict("Someone is there.", CLAIMS, PHOTO) for model in (shipped, built))
    np.testing.assert_allclose(shares(ours), shares(theirs), atol=1e-4)


@pytest.mark.slow
def test_the_server_needs_no_model_and_no_encoder_for_text(shipped, tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    monkeypatch.delenv(encoders.SIGLIP_VARIABLE, raising=False)
    with serving(None) as started, httpx.Client(timeout=120, trust_env=False) as http:

        def ask(image):
            row = {"premise": "Someone is there.", "hypothesis": CLAIMS[0], "image": image}
            return http.post(f"{started['url']}:predict", json={"instances": [row]})

        refused = ask({"b64": base64.b64encode(PHOTO.read_bytes()).decode()})
        assert refused.status_code == 500 and "image encoder" in refused.json()["error"]
        assert ask("").status_code == 200
        assert "CC0" in http.get(started["page"]).text
        served = cadan_tf.evaluate(started["url"], EVERYDAY)
    assert served["confusion"] == cadan_tf.evaluate(shipped, EVERYDAY)["confusion"]
    assert served["accuracy"] > 0.8
    assert encoders.SIGLIP_VARIABLE in capfd.readouterr().err
