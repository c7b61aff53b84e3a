import dataclasses
import json
import random

import numpy as np
import pytest
from absl import flags
from absl.testing import flagsaver
from PIL import Image

from cadan_tf.cli import finetune_images
from data_pipelines.base.errors import CadanError
from data_pipelines.images import networks
from data_pipelines.images.encoders import load_encoder
from data_pipelines.images.finetuning import finetune
from data_pipelines.images.last_block import LastBlock, Schedule
from data_pipelines.images.photo_words import Photo, Split, read_photos, word_targets
from data_pipelines.images.word_head import fit_head
from data_pipelines.readers import ReadOptions

SETTINGS = Schedule(epochs=1, learning_rate=0.02, seed=0)


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    """A linear head can see red and green, but not that exactly one of them is there."""
    folder, rng, rows = tmp_path_factory.mktemp("pairs"), random.Random(0), []
    for index in range(160):
        colours = [colour for colour in ("red", "lime") if rng.random() < 0.5]
        image = Image.new("RGB", (64, 64), "blue")
        for colour in colours:
            left = 32 * (colour == "red")
            image.paste(colour, (left, 0, left + 32, rng.randint(20, 24)))
        image.save(folder / f"{index}.png")
        for premise in (f"A sky with {' '.join(colours)}", "One" if len(colours) == 1 else "A sky"):
            rows.append({"premise": premise, "hypothesis": "Unseen", "image": f"{index}.png"})
    (folder / "0.png").write_bytes(b"\0damaged")
    (folder / "pairs.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(folder / "pairs.jsonl")


@pytest.fixture(scope="module")
def photos(pairs):
    return read_photos(pairs, ReadOptions(), max_photos=None)


def test_the_command_improves_the_last_block_alone(tiny, pairs, tmp_path, capsys):
    arguments = [f"--train={pairs}", f"--out={tmp_path / 'out'}", "--image_encoder=tiny", "--json"]
    with flagsaver.flagsaver():  # Flags are global, and this takes them away again.
        finetune_images.define_flags()
        flags.FLAGS(["finetune_images", *arguments, "--epochs=20", "--learning_rate=0.02"])
        finetune_images.run(flags.FLAGS)
    printed = capsys.readouterr()
    assert "0.png: skipped. The image is not a JPEG" in printed.err
    report = json.loads(printed.out)
    assert sum(report["photos"].values()) == 160 and report["photos"]["unusable"] == 1
    assert report["words"] == 3  # red, lime and one
    assert report["finetuned_loss"] < 0.5 * report["frozen_loss"] < 0.25 * report["blind_loss"]
    assert report["gain_ci95"][0] > 0

    tuned = load_encoder("resnet50", str(tmp_path / "out"))
    assert tuned.name == "tiny" and tuned.fingerprint != tiny.fingerprint
    trunks = [encoder.model.get_layer(networks.TRUNK).get_weights() for encoder in (tiny, tuned)]
    assert all(np.array_equal(*pair) for pair in zip(*trunks, strict=True))


def test_an_encoder_that_gets_no_better_is_saved_unchanged(tiny, photos, tmp_path, monkeypatch):
    real, probes = LastBlock.probe, []

    def ever_worse(*arguments):
        probes.append(real(*arguments))
        return dataclasses.replace(probes[-1], selection_loss=len(probes))

    monkeypatch.setattr(LastBlock, "probe", ever_worse)
    (tmp_path / "finetuning.json").write_text("{}")
    report = finetune(tiny, photos[:80], SETTINGS, tmp_path, overwrite=True)
    assert not np.allclose(*(probe.features for probe in probes))
    assert (report.best_epoch, report.finetuned_loss) == (0, report.frozen_loss)
    assert load_encoder("tiny", str(tmp_path)).fingerprint == tiny.fingerprint


def test_a_rate_that_overflows_is_named(tiny, photos, tmp_path):
    diverging = dataclasses.replace(SETTINGS, learning_rate=1e38)
    with pytest.raises(CadanError, match="Lower --learning_rate"):
        finetune(tiny, photos, diverging, tmp_path / "out", overwrite=False)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("file", "overwrite"), [("finetuning.json", False), ("notes.txt", True)])
def test_an_occupied_folder_is_left_alone(tiny, photos, tmp_path, file, overwrite):
    (tmp_path / file).write_text("mine")
    with pytest.raises(CadanError, match="--out"):
        finetune(tiny, photos, SETTINGS, tmp_path, overwrite)
    assert [path.name for path in tmp_path.iterdir()] == [file]


def test_a_photo_stays_in_its_part_when_others_are_added(pairs, photos):
    def held_out(photos):
        return {photos[row].path for row in Split.of(photos).held_out}

    fewer = read_photos(pairs, ReadOptions(), max_photos=80)
    assert held_out(fewer) == held_out(photos[::-1]) & {photo.path for photo in fewer}


def test_too_few_photos_or_words_are_refused(photos):
    with pytest.raises(CadanError, match="too few"):
        Split.of(photos[:5])
    wordless = [Photo(photo.path, frozenset(["a"])) for photo in photos]
    with pytest.raises(CadanError, match="describe their photos"):
        word_targets(wordless, Split.of(wordless))


def test_the_head_reaches_the_loss_of_the_model_that_made_the_words():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(3000, 4)).astype(np.float32)
    chances = 1 / (1 + np.exp(1 - features @ rng.normal(size=(4, 3))))
    targets = (rng.random(chances.shape) < chances).astype(np.float32)
    best = -np.log(np.where(targets, chances, 1 - chances)).sum(axis=1).mean()
    head = fit_head(features, targets, Split(*np.split(np.arange(3000), [2400, 2700])))
    assert head.losses(features, targets).mean() == pytest.approx(best, abs=0.01)
