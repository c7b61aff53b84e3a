import json

import keras
import numpy as np
import pytest
import safetensors.numpy
import tensorflow as tf
from PIL import Image

from data_pipelines.base.errors import CadanError
from data_pipelines.base.graph_errors import plain_message
from data_pipelines.images import networks
from data_pipelines.images.encoders import CHUNK, Encoder, load_encoder
from tests.images.pictures import as_pillow_sees, encoded, picture

PHOTOS = [encoded(picture(seed=seed), "PNG") for seed in range(CHUNK + 2)]


def embed(encoder, images):
    return encoder.embed(tf.constant(images, tf.string)).numpy()


def test_each_row_gets_the_features_of_its_own_image(tiny):
    rows = [*PHOTOS, b"", PHOTOS[3]]
    expected = tiny.model(np.stack([as_pillow_sees(photo, tiny.size) for photo in PHOTOS])).numpy()
    features = embed(tiny, rows)
    np.testing.assert_allclose(features[:-2], expected, atol=0.02)
    assert not features[-2].any()
    np.testing.assert_array_equal(features[-1], features[3])
    assert embed(tiny, []).shape == (0, tiny.feature_size)


def test_the_network_sees_each_image_once_and_in_chunks(tiny):
    batches = []

    class Spy(keras.Layer):
        def compute_output_shape(self, shape):
            return shape

        def call(self, features):
            tf.numpy_function(lambda seen: batches.append(len(seen)), [features], [])
            return features

    spied = Encoder("tiny", keras.Model(tiny.model.input, Spy()(tiny.model.output)))
    assert not embed(spied, [b"", b""]).any()
    assert batches == []
    embed(spied, [*PHOTOS, b"", *PHOTOS])
    assert batches == [CHUNK, 2]


def test_a_saved_model_embeds_and_refuses_alike(tiny, tmp_path):
    archive = keras.export.ExportArchive()
    archive.track(tiny.model)
    archive.add_endpoint("serve", tiny.embed, [tf.TensorSpec([None], tf.string)])
    archive.write_out(str(tmp_path), verbose=False)
    loaded = tf.saved_model.load(str(tmp_path))
    np.testing.assert_allclose(loaded.serve(PHOTOS[:2]), embed(tiny, PHOTOS[:2]), atol=1e-6)
    with pytest.raises(tf.errors.InvalidArgumentError) as error:
        loaded.serve([PHOTOS[0], b"https://example.com/cat.jpg"])
    assert plain_message(error.value).startswith("The image is a URL")


def test_tiny_measures_how_much_of_a_colour_there_is(tiny):
    def red_on_blue(width):
        image = Image.new("RGB", (64, 64), "blue")
        image.paste("red", (0, 0, width, 16))
        return encoded(image, "PNG")

    pure_red = 4 * 25
    shares = np.array([0, 8, 16]) * 16 / 64**2
    features = embed(tiny, [red_on_blue(width) for width in (0, 8, 16)])
    np.testing.assert_allclose(features[:, pure_red], np.tanh(12 * shares), atol=1e-5)


def test_a_saved_encoder_keeps_its_name_fingerprint_and_features(tiny, tmp_path):
    tiny.save(tmp_path)
    opened = load_encoder("resnet50", str(tmp_path))
    assert (opened.name, opened.fingerprint) == ("tiny", tiny.fingerprint)
    assert not opened.model.trainable_weights
    pixels = as_pillow_sees(PHOTOS[0], tiny.size)[None]
    np.testing.assert_array_equal(opened.model(pixels), tiny.model(pixels))


def test_the_fingerprint_follows_weights_and_scaling(tiny):
    rescaled, reweighted = networks.tiny_network(), networks.tiny_network()
    rescaled.get_layer(networks.NORMALISE).offset = 0.5
    reweighted.weights[-1].assign_add(np.full(tiny.feature_size, 1e-3, np.float32))
    others = {Encoder("tiny", model).fingerprint for model in (rescaled, reweighted)}
    assert len(others | {tiny.fingerprint}) == 3


def test_a_newer_or_damaged_encoder_is_refused(tiny, tmp_path):
    tiny.save(tmp_path)
    (tmp_path / "encoder.keras").write_bytes((tmp_path / "encoder.keras").read_bytes()[:-500])
    with pytest.raises(CadanError, match="damaged"):
        Encoder.open(tmp_path)
    (tmp_path / "encoder.json").write_text('{"format_version": 2}')
    with pytest.raises(CadanError, match="Upgrade"):
        Encoder.open(tmp_path)


def test_a_wrong_name_or_folder_is_explained(tmp_path):
    with pytest.raises(CadanError, match="one of vgg19, resnet50, resnet18, tiny"):
        load_encoder("vgg16")
    with pytest.raises(CadanError, match=r"--image_weights .*no weights for vgg19"):
        load_encoder("vgg19", str(tmp_path / "absent"))


def test_weights_that_cannot_be_had_point_to_the_alternatives(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(
        CadanError, match=r"hub cannot be reached.*--image_weights.*resnet50 or resnet18"
    ):
        load_encoder("vgg19")


def test_vgg19_loads_from_a_timm_folder_and_averages_its_last_convolution(tmp_path):
    """Each convolution hands on the first three channels, so the right answer is known."""
    tensors, channels, index = {}, 3, 0
    for repeats, filters in ((2, 64), (2, 128), (4, 256), (4, 512), (4, 512)):
        for _ in range(repeats):
            kernel = np.zeros((filters, channels, 3, 3), np.float16)
            kernel[:3, :3, 1, 1] = np.eye(3)
            tensors[f"features.{index}.weight"] = kernel
            tensors[f"features.{index}.bias"] = np.zeros(filters, np.float16)
            channels, index = filters, index + 2
        index += 1
    tensors["features.34.bias"] += np.arange(512)
    safetensors.numpy.save_file(tensors, tmp_path / "model.safetensors")
    mean, std = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
    scaling = {"input_size": [3, 224, 224], "mean": mean, "std": std, "interpolation": "bilinear"}
    config = {"architecture": "vgg19", "pretrained_cfg": scaling}
    (tmp_path / "config.json").write_text(json.dumps(config))

    pixels = np.asarray(picture(224, 224), np.float32)
    pooled = np.maximum((pixels / 255 - mean) / std, 0).reshape(14, 16, 14, 16, 3).max(axis=(1, 3))
    expected = np.arange(512) + np.pad(pooled.mean(axis=(0, 1)), (0, 509))
    features = load_encoder("vgg19", str(tmp_path)).model(pixels[None])
    np.testing.assert_allclose(features[0], expected, rtol=1e-5)


def test_resnet18_agrees_with_timm_on_real_photos(real_data, tmp_path):
    try:
        published = load_encoder("resnet18")
    except CadanError:
        pytest.skip("the model hub cannot be reached")
    published.save(tmp_path)
    encoder = Encoder.open(tmp_path)
    assert encoder.fingerprint == published.fingerprint
    assert encoder.source.startswith("hf://timm/resnet18.a1_in1k@491b427b")

    with np.load(real_data / "flickr30k/resnet18_features.npz") as timm:
        names, theirs = timm["ids"][:4], timm["features"][:4].astype(np.float32)
    ours = embed(encoder, [(real_data / "flickr30k/photos" / name).read_bytes() for name in names])
    cosines = (ours * theirs).sum(1) / np.linalg.norm(ours, axis=1) / np.linalg.norm(theirs, axis=1)
    assert cosines.min() > 0.9  # Theirs are of the photos before recompression.
