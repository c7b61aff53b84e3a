"""`python -m tests.images.test_siglip` stores the reference's features anew. It needs PyTorch."""

from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from PIL import Image

from benchmarks import photo_speed
from data_pipelines.base.errors import CadanError
from data_pipelines.images import encoders, finetuning
from data_pipelines.images.siglip import MODEL
from tests.images.pictures import encoded
from tests.pipeline import prepare_small, write_pairs

REFERENCE = Path(__file__).with_name("cases") / "siglip-features.npy"


def photos():
    """A real photo, and a large, wide JPEG that is full of fine detail."""
    tile = np.asarray(Image.open(photo_speed.PHOTO).reduce(2))
    mosaic = Image.fromarray(np.tile(tile, (7, 13, 1)))
    return [photo_speed.PHOTO.read_bytes(), encoded(mosaic, "JPEG")]


def test_it_agrees_with_transformers_from_a_files_bytes(siglip):
    ours, theirs = siglip.embed(photos()).numpy(), np.load(REFERENCE)
    lengths = np.linalg.norm([ours, theirs], axis=-1)
    assert ((ours * theirs).sum(1) / lengths.prod(0)).min() >= 0.999
    np.testing.assert_allclose(*lengths, rtol=0.01)


def test_a_data_set_has_its_features_and_only_names_it(siglip, tmp_path):
    rows = [("Someone.", f"It is {x}.", x, str(photo_speed.PHOTO)) for x in ("red", "blue")]
    pairs = write_pairs(tmp_path / "pairs.jsonl", rows)
    splits = {"train": pairs, "dev": pairs}
    data = prepare_small(tmp_path / "data", splits, holdout=0, image_encoder="siglip")
    np.testing.assert_allclose(data.feature_moments()[0], np.load(REFERENCE)[0], atol=0.01)
    assert data.image_encoder == siglip.identity and not list(tmp_path.rglob("encoder.*"))


def test_the_published_weights_have_the_pinned_fingerprint(siglip, tiny):
    assert encoders.is_kept_by_name(siglip.identity)
    assert not encoders.is_kept_by_name(tiny.identity)


def test_offline_it_says_how_to_supply_the_weights(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(CadanError, match=r"813 MB.*/resolve/7fd15f06.*CADAN_SIGLIP_WEIGHTS"):
        encoders.load_encoder("siglip", f"{MODEL}@main")


@pytest.mark.parametrize("name", ["absent", "cut short", "another model"])
def test_a_wrong_file_is_named(name, tmp_path, monkeypatch):
    (tmp_path / "cut short").write_bytes(b"\xff" * 100)
    safetensors.numpy.save_file({"x": np.ones(1)}, tmp_path / "another model")
    monkeypatch.setenv("CADAN_SIGLIP_WEIGHTS", str(tmp_path / name))
    with pytest.raises(CadanError, match=f"{name}: it does not load as siglip"):
        encoders.load_encoder("siglip")


def test_finetune_images_points_to_finetune():
    with pytest.raises(CadanError, match="`cadan finetune`"):
        finetuning.check_can_finetune("siglip")


if __name__ == "__main__":
    np.save(REFERENCE, list(map(photo_speed.reference(), photos())))
