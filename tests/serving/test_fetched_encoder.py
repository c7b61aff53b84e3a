"""An export without its encoder answers as the one that holds it."""

import asyncio
import threading

import numpy as np
import pytest
from starlette.exceptions import HTTPException

from data_pipelines.base.errors import CadanError
from data_pipelines.images import encoders
from export.predicting import fetching
from export.predicting.local import LocalModel
from export.predicting.model import BadInput
from export.predicting.predictor import Predictor
from export.serving.scheduler import Scheduler
from export.serving.version import Version
from export.store.card import read_card
from tests.pipeline import export_small
from tests.serving.test_c_loader import two_rows


class Hub:
    """Hands out the tiny encoder, once it is `open`, and notes the photos that it encodes."""

    def __init__(self, encoder):
        self.encoder, self.open, self.fails = encoder, threading.Event(), False
        self.fetches, self.encoded = 0, []
        self.open.set()

    def fetch(self, identity):
        self.fetches += 1
        assert self.open.wait(60)
        if self.fails:
            raise CadanError("The hub cannot be reached.")
        return self

    def embed(self, photos):
        self.encoded += filter(None, photos)
        return self.encoder.embed(photos)


@pytest.fixture(scope="module")
def loaded(tiny_run, made_once):
    base = made_once("lean_export", lambda path: export_small(tiny_run, path, with_encoder=False))
    return LocalModel(base / "1")


@pytest.fixture(scope="module")
def tiny(loaded):
    return encoders.fetch_encoder(read_card(loaded.folder)["image_encoder"])


@pytest.fixture
def hub(tiny, monkeypatch):
    hub = Hub(tiny)
    monkeypatch.setattr(encoders, "fetch_encoder", hub.fetch)
    return hub


@pytest.fixture
def lean(loaded, hub, monkeypatch):
    """The model as it is before its first photo."""
    monkeypatch.setattr(loaded, "_encoder", fetching.LazyEncoder({}))
    return loaded


@pytest.mark.parametrize("signature", ["serving_default", "explain", "classify", "embed_image"])
def test_each_signature_answers_as_if_it_held_the_encoder(lean, model, photo, signature):
    inputs = two_rows(model, photo)
    ours, theirs = lean.run(signature, inputs), model.run(signature, inputs)
    assert ours.keys() == theirs.keys()
    for name, expected in theirs.items():
        assert ours[name].dtype == expected.dtype
        if expected.dtype == np.float32:
            np.testing.assert_allclose(ours[name], expected, atol=1e-5)
        else:
            np.testing.assert_array_equal(ours[name], expected)


def test_text_never_fetches_and_a_photo_is_encoded_once(lean, hub, photo):
    predictor = Predictor(lean, batch_size=2)
    predictor.predict("A ball.", "It is red.")
    assert hub.fetches == 0
    predictor.predict(None, ["It is red.", "It is blue.", "It is day."], photo)
    assert predictor.explain("A ball.", "It is red.", photo)["without_image"]
    assert (hub.fetches, hub.encoded) == (1, [photo])


def test_bad_input_is_refused_in_the_graphs_words(lean, hub, model, photo):
    inputs = two_rows(model, photo)
    with pytest.raises(BadInput, match="premise has 2 rows and image has 1"):
        lean.run("serving_default", inputs | {"image": inputs["image"][:1]})
    assert hub.fetches == 0
    with pytest.raises(CadanError, match="index 1: The image is a URL"):
        Predictor(lean).predict(None, "It is red.", [photo, b"https://example.com/a.jpg"])


def test_the_graph_alone_says_what_it_lacks(lean, model, photo, monkeypatch):
    monkeypatch.setattr(lean, "_encoder", None)
    for signature in ("serving_default", "embed_image"):
        with pytest.raises(BadInput, match="does not hold its image encoder"):
            lean.run(signature, two_rows(model, photo))


def test_other_weights_than_those_of_training_are_refused(tiny):
    with pytest.raises(CadanError, match=r"other weights.*with the encoder"):
        encoders.fetch_encoder(tiny.identity | {"fingerprint": "0"})


def test_a_server_answers_text_while_photos_wait_and_tries_again(
    lean, hub, model, photo, monkeypatch
):
    monkeypatch.setattr(lean, "_waits", False)
    version, settled = Version(1, None, lean), threading.Event()
    settled.set()
    scheduler = Scheduler(settled, lambda rows: None, max_queue=16)

    def ask(signature, image):
        inputs = {name: two_rows(model, image)[name] for name in version.inputs[signature]}
        return asyncio.ensure_future(scheduler.answer(version, signature, inputs))

    async def scenario():
        hub.open.clear()
        hub.fails = True
        waiting = [ask("explain", photo) for _ in range(9)]  # More than the lanes have threads.
        [turned_away], waiting = await asyncio.wait(waiting, return_when=asyncio.FIRST_COMPLETED)
        assert turned_away.exception().status_code == 503
        for signature in ("serving_default", "explain"):
            assert len((await ask(signature, b""))["label"]) == 2
        waiting.pop().cancel()

        hub.open.set()
        for request in waiting:
            with pytest.raises(HTTPException, match="could not fetch its image encoder"):
                await request
        hub.fails = False
        await asyncio.gather(ask("serving_default", photo), ask("explain", photo))
        assert (hub.fetches, hub.encoded) == (2, [photo])

    asyncio.run(asyncio.wait_for(scenario(), 120))
