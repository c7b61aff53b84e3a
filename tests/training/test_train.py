import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

import cadan_tf
from cadan_tf.evaluation import tables
from cadan_tf.evaluation.comparison import compare
from cadan_tf.evaluation.splits import answer_split
from cadan_tf.runs.recipes import RECIPES, Recipe
from cadan_tf.runs.run import Run
from cadan_tf.training.distribution import Cluster
from cadan_tf.training.train import train
from data_pipelines.base import atomic
from data_pipelines.base.errors import CadanError
from data_pipelines.dataset.stored import DataSet
from tests.pipeline import (
    BAG,
    SMALL,
    cadan,
    export_small,
    prepare_small,
    train_small,
    weights,
    write_pairs,
)


def test_recipe_paper_is_section_3_3():
    paper = RECIPES["paper"]
    assert (paper.batch_size, paper.premise_length, paper.hypothesis_length) == (64, 15, 15)
    assert (paper.state_size, paper.context_size) == (200, 300)
    assert (paper.optimizer, paper.momentum, paper.clip_norm) == ("sgd", 0.6, 1.0)
    assert {paper.learning_rate_at(done) for done in (0, 0.5, 1)} == {0.05}
    assert not any((paper.dropout, paper.image_dropout, paper.weight_decay, paper.share_premises))


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"drop_out": "0.1"}, "Did you mean dropout"),
        ({"dropout": "1"}, "under 1"),
        ({"batch_size": "1.5"}, "a whole number"),
        ({"learning_rate": "nan"}, "more than 0"),
        ({"optimizer": "lion"}, "adamw or sgd"),
        ({"share_premises": "2"}, "true or false"),
    ],
)
def test_a_bad_setting_is_explained(setting, message):
    with pytest.raises(CadanError, match=message):
        Recipe().with_settings(setting)


def test_the_best_model_is_the_one_kept(tiny_run):
    metrics = tiny_run.metrics()
    assert metrics["best_dev_accuracy"] == max(epoch["accuracy"] for epoch in metrics["history"])
    assert metrics["xla"] is False, "train_small turned it off, and the run must notice."
    assert answer_split(tiny_run, "dev").correct.mean() == metrics["best_dev_accuracy"] > 0.5


def test_the_seed_decides_the_run_wherever_gfile_reads_the_data(text_data, tmp_path):
    for file in Path(text_data.path).iterdir():
        with tf.io.gfile.GFile(f"ram://data/{file.name}", "wb") as copy:
            copy.write(file.read_bytes())
    places = [(text_data, 0), (DataSet("ram://data"), 0), (text_data, 1)]
    first, again, other = (
        weights(train_small(data, tmp_path / str(number), model=BAG, seed=seed))
        for number, (data, seed) in enumerate(places)
    )
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)


def test_class_weights_early_stopping_and_the_majority_warning(tmp_path, capsys):
    rows = [("One premise.", "The same.", "usual" if n % 10 else "rare") for n in range(800)]
    pairs = write_pairs(tmp_path / "pairs.jsonl", rows)
    data = prepare_small(tmp_path / "data", dict.fromkeys(("train", "dev", "test"), pairs))
    plain = train_small(data, tmp_path / "plain", {"epochs": 9, "patience": 2}, model=BAG)
    assert len(plain.metrics()["history"]) == 3
    notices = capsys.readouterr().err
    assert "does not beat the majority label" in notices
    assert "class_weights=balanced" in notices

    changes = {"class_weights": "balanced", "select_by": "macro_f1", "dropout": 0.0}
    balanced = train_small(data, tmp_path / "balanced", changes, model=BAG)
    for run, share in ((plain, 0.1), (balanced, 0.5)):
        raw = answer_split(run, "dev").at_temperature(1 / run.best().temperature)
        assert raw.probabilities[0, 0] == pytest.approx(share, abs=0.15)


@pytest.mark.parametrize(
    ("changes", "share"),
    [
        ({"teacher_weight": 0.6, "teacher_temperature": 1.0}, 0.6 * 0.9 + 0.4 * 0.25),
        ({"teacher_weight": 1.0, "teacher_temperature": 3.0}, 0.9),
    ],
)
def test_teacher_probabilities_are_mixed_with_the_labels(changes, share, tmp_path):
    teacher = {"teacher_probabilities": {"a": 0.1, "b": 0.9}}
    rows = [{"premise": "P.", "hypothesis": "H.", "label": x, **teacher} for x in "aaab" * 200]
    (tmp_path / "p.jsonl").write_text("\n".join(map(json.dumps, rows)))
    data = prepare_small(
        tmp_path / "data", dict.fromkeys(("train", "dev", "test"), tmp_path / "p.jsonl")
    )
    changes = {**changes, "dropout": 0.0, "epochs": 1, "batch_size": 8}
    run = train_small(data, tmp_path / "run", changes, model=BAG)
    raw = answer_split(run, "dev").at_temperature(1 / run.best().temperature)
    assert raw.probabilities[0, 1] == pytest.approx(share, abs=0.08)
    assert ":bag, distilled |" in tables.markdown(compare([run.path]))


def test_a_loss_that_is_not_finite_stops_the_run(text_data, tmp_path):
    with pytest.raises(CadanError, match="no longer finite"):
        train_small(text_data, tmp_path / "run", {"learning_rate": 1e30}, model=BAG)
    assert Run(tmp_path / "run").metrics() is None


@pytest.mark.parametrize(
    ("precision", "model"), [("mixed_bfloat16", "cadan"), ("mixed_float16", "cadan_plus")]
)
def test_mixed_precision_learns_and_keeps_a_float32_model(text_data, tmp_path, precision, model):
    run = train_small(text_data, tmp_path / "run", {"epochs": 3}, True, model, precision=precision)
    assert run.metrics()["best_dev_accuracy"] > 0.5
    assert {layer.compute_dtype for layer in run.load_best()[0].layers if layer.weights} == {
        "float32"
    }


def test_nothing_else_is_overwritten(text_run, text_data, tiny_data, tmp_path, capsys):
    out = shutil.copytree(text_run.path, tmp_path / "run")
    with pytest.raises(CadanError, match=r"other settings \(seed 0, not 1\)"):
        train_small(text_data, out, {"epochs": 3}, seed=1)
    with pytest.raises(CadanError, match="a run with other data"):
        train_small(tiny_data, out, {"epochs": 3})
    with pytest.raises(CadanError, match="something other than a run"):
        train_small(text_data, tmp_path)
    with atomic.sole_writer(out), pytest.raises(CadanError, match="another process"):
        train_small(text_data, out, {"epochs": 3})
    assert train_small(text_data, out, {"epochs": 3}).metrics() == text_run.metrics()
    assert "already trained" in capsys.readouterr().err


def test_a_run_stands_alone_and_refuses_another_vocabulary(text_run, tmp_path):
    moved = shutil.copytree(text_run.path, tmp_path / "far" / "away")
    assert len(answer_split(Run(moved), "test").label) == 72
    (moved / "vocabulary.json").write_text(json.dumps(text_run.words[::-1]))
    with pytest.raises(CadanError, match="not the vocabulary that the run was trained with"):
        answer_split(Run(moved), "test")


def test_init_from_keeps_what_was_learned_and_adds_words_and_labels(tmp_path):
    def data_set(name, animals, labels, vectors):
        rows = [
            (f"A {a} is number {n}.", f"It is {x}.", x)
            for a in animals
            for x in labels
            for n in range(9)
        ]
        lines = [f"{word} {' '.join(map(str, vector))}\n" for word, vector in vectors.items()]
        (tmp_path / f"{name}.txt").write_text("".join(lines))
        pairs = write_pairs(tmp_path / f"{name}.jsonl", rows)
        splits = dict.fromkeys(("train", "dev", "test"), pairs)
        return prepare_small(tmp_path / name, splits, vectors=str(tmp_path / f"{name}.txt"))

    rng = np.random.default_rng(0)
    space = {
        word: rng.normal(size=3)
        for word in ("a", "is", "it", "number", "small", "dog", "yak", *".012345678")
    }
    first = data_set(
        "first", ["dog"], ["big", "small"], {w: v for w, v in space.items() if w != "yak"}
    )
    turned = {word: [-vector[2], 2 * vector[0], vector[1]] for word, vector in space.items()}
    second = data_set("second", ["yak"], ["odd", "small", "tall"], turned)
    old = train_small(first, tmp_path / "old", model=BAG)
    still = {"learning_rate": 1e-12}
    new = train_small(second, tmp_path / "new", still, model=BAG, init_from=str(old.path))

    assert new.words[: len(old.words)] == old.words
    before, after = old.load_best()[0], new.load_best()[0]
    table = after.get_layer("word_encoder").table.numpy()
    np.testing.assert_allclose(table[new.words.index("yak")], space["yak"], atol=1e-4)
    for layer, old_column, new_column in (("mlp_1", 0, 0), ("logits", 1, 1)):
        kernels = (
            before.get_layer(layer).kernel[:, old_column],
            after.get_layer(layer).kernel[:, new_column],
        )
        np.testing.assert_allclose(*kernels, atol=1e-6)
    with pytest.raises(CadanError, match="Keep its model and sizes"):
        train_small(second, tmp_path / "wider", {"mlp_size": 9}, model=BAG, init_from=str(old.path))


def test_a_fine_tuned_model_keeps_its_parents_photos_and_lengths(tiny_data, text_data, tmp_path):
    longer = {"premise_length": 77, "state_size": 4}
    parent = train_small(tiny_data, tmp_path / "parent", longer, model="nic", max_steps=1)
    child = {"init_from": str(parent.path), "inherits": True, "model": "nic", "max_steps": 1}
    run = train_small(text_data, tmp_path / "child", {"state_size": 4}, **child)
    shutil.rmtree(parent.path)
    assert (run.settings.lengths.premise, run.card()["parent"]["name"]) == (77, "parent")
    red = np.full((9, 9, 3), [255, 0, 0], np.uint8)
    with_photo, without = cadan_tf.load(run).predict("A ball.", "It is red.", [red, None])
    assert with_photo != without


def test_overwrite_resumes_an_unfinished_run_and_spares_the_users_files(
    text_run, text_data, tmp_path, capsys
):
    out = shutil.copytree(text_run.path, tmp_path / "run")
    (out / "metrics.json").unlink()
    (out / "checkpoints" / "notes.txt").write_text("mine")
    train(text_data.path, out, text_run.settings, overwrite=True)
    assert "Resuming after step" in capsys.readouterr().err

    run = cadan_tf.train(text_data, out, model=BAG, max_steps=1, overwrite=True)
    assert run.metrics()["steps"] == 1 and "dev accuracy" in repr(run)
    kept = sorted(file.name for file in (out / "checkpoints").iterdir())
    assert kept == ["notes.txt", "step-000000001.npz"]


def test_the_default_model_learns(text_data, tmp_path):
    run = cadan_tf.train(text_data, tmp_path / "run", set=SMALL | {"learning_rate": 0.01}, epochs=5)
    assert (run.settings.model, run.metrics()["xla"]) == ("cadan_plus", True)
    assert cadan_tf.evaluate(run)["accuracy"] > 0.6


def test_a_users_own_model_from_outside_the_repository(text_data, tmp_path):
    shutil.copy(Path(__file__).parents[1] / "own_model.py", tmp_path / "mine.py")
    cadan(
        "train",
        f"--data={text_data.path}",
        "--out=run",
        "--model=mine:bag",
        "--epochs=1",
        cwd=tmp_path,
    )
    done = cadan("export", "--run=run", "--out=model", "--json", cwd=tmp_path)
    assert json.loads(done.stdout) == {"path": "model/1", "version": 1}
    (tmp_path / "mine.py").unlink()
    explained = cadan_tf.load(tmp_path / "model").explain("A ball.", "A red ball.")
    assert explained["label"] in text_data.labels
    assert explained["premise"]["attention"] == {}


def test_a_model_trained_without_photos_is_exported_without_them(tiny_data, tmp_path):
    run = train_small(tiny_data, tmp_path / "run", model=BAG, image_control="none")
    signatures = tf.saved_model.load(export_small(run, tmp_path / "model") / "1").signatures
    assert set(signatures) == {"serving_default", "text", "explain", "classify"}


def test_a_gpu_that_goes_unused_is_pointed_out(tmp_path, monkeypatch, capsys):
    if tf.config.list_physical_devices("GPU"):
        pytest.skip("TensorFlow can use this machine's GPU")
    (tmp_path / "nvidia-smi").touch(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert Cluster().describe() == "the CPU"
    assert "[gpu]" in capsys.readouterr().err
