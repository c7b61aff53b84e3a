import dataclasses
import json
import shutil
import subprocess

import numpy as np
import pytest
import tensorflow as tf

import cadan_tf
from cadan_tf.evaluation.gate import Gate
from cadan_tf.evaluation.splits import answer_split
from cadan_tf.runs import exporting
from cadan_tf.runs.exporting import export_run
from data_pipelines.base.errors import CadanError
from data_pipelines.images.encoders import Encoder
from data_pipelines.readers import ReadOptions, read_pairs
from export.predicting.local import LocalModel
from export.predicting.model import BadInput
from export.store.card import read_card
from export.store.versions import versions
from tests.pipeline import (
    BAG,
    command_line,
    export_small,
    prepare_small,
    read_graph,
    train_small,
    wait_for,
    write_pairs,
)


@pytest.fixture(scope="module")
def model(tiny_export):
    return LocalModel(tiny_export / "1")


def ask(model, signature, **columns):
    def array(values):
        return values if isinstance(values, np.ndarray) else np.array(values, object)

    return model.run(signature, {name: array(values) for name, values in columns.items()})


def test_every_signature_gives_the_probabilities_of_evaluate(model, tiny_run, scene_files):
    pairs = list(read_pairs(str(scene_files["test"]), ReadOptions()))
    text = {s: [getattr(pair, s).encode() for pair in pairs] for s in ("premise", "hypothesis")}
    images = [pair.image_path.read_bytes() for pair in pairs]
    examples = [tf.train.Example() for _ in pairs]
    for name, column in {**text, "image": images}.items():
        for example, value in zip(examples, column, strict=True):
            example.features.feature[name].bytes_list.value.append(value)
    features = ask(model, "embed_image", image=images)
    seen, blind = (answer_split(tiny_run, "test", c).probabilities for c in ("real", "none"))
    assert np.abs(seen - blind).max() > 1e-3

    classified = ask(model, "classify", inputs=[e.SerializeToString() for e in examples])
    assert classified["classes"][0].tolist() == [label.encode() for label in model.labels]
    np.testing.assert_allclose(classified["scores"], seen, atol=1e-4)
    for signature, more, expected in [
        ("serving_default", {"image": images}, seen),
        ("explain", {"image": images}, seen),
        ("features", {**features, "has_image": np.ones(72, bool)}, seen),
        ("features", {**features, "has_image": np.zeros(72, bool)}, blind),
        ("serving_default", {"image": [b""] * 72}, blind),
        ("text", {}, blind),
    ]:
        answers = ask(model, signature, **text, **more)
        np.testing.assert_allclose(answers["probabilities"], expected, atol=1e-4)
        assert [model.labels.index(x.decode()) for x in answers["label"]] == list(
            expected.argmax(1)
        )


@pytest.mark.parametrize("signature", ["serving_default", "text", "explain"])
def test_odd_text_and_no_rows_get_finite_answers(model, signature):
    odd = [b"", b" \n", b"\xff\xfe\xc3", "😀🙂".encode(), b"\0", b"word " * 4000, b"x" * 20_000]
    for rows in (odd, [b""], []):
        answers = ask(
            model, signature, premise=rows, hypothesis=rows[::-1], image=[b""] * len(rows)
        )
        assert answers["probabilities"].shape == (len(rows), 3)
        np.testing.assert_allclose(
            answers["probabilities"].sum(axis=1), np.ones(len(rows)), atol=1e-5
        )
        for name, column in answers.items():
            assert len(column) == len(rows)
            if column.dtype == object:
                assert all(isinstance(text.decode(), str) for text in column.ravel()), name


def test_no_rows_of_features_or_photos(model):
    none = {"premise": [], "hypothesis": [], "has_image": np.zeros(0, bool)}
    features = ask(model, "embed_image", image=[])
    assert ask(model, "features", **none, **features)["probabilities"].shape == (0, 3)
    assert ask(model, "classify", inputs=[])["scores"].shape == (0, 3)


def test_explain_marks_what_was_cut_off_or_unknown(model):
    answer = ask(
        model, "explain", premise=[b"A zyzzyva" + b" a" * 38], hypothesis=[b"a"], image=[b""]
    )
    assert (answer["premise_length"][0], answer["premise_read"][0]) == (40, 32)
    assert answer["premise_known"][0, :3].tolist() == [True, False, True]
    weights = answer["premise_sentence_attention"][0]
    assert (
        weights.shape == (40,) and weights[:32].sum() == pytest.approx(1) and not weights[32:].any()
    )


@pytest.mark.parametrize(
    ("signature", "changes", "cause"),
    [
        ("text", {"hypothesis": [b"a"] * 3}, "premise has 1 rows and hypothesis has 3"),
        ("serving_default", {"image": [b"", b""]}, "image has 2"),
        ("features", {"has_image": np.ones(2, bool)}, "has_image has 2"),
        ("features", {"image_features": np.full((1, 125), np.nan)}, "not finite"),
        ("text", {"premise": [b"a" * 20_001]}, "20001 bytes, and the limit is 20000"),
        ("text", {"premise": [b"a"] * 4097, "hypothesis": [b"a"] * 4097}, "the limit is 4096"),
        ("serving_default", {"image": [b"https://example.com/a.jpg"]}, '{"b64"'),
        ("explain", {"image": [b"\xff\xd8\xff\xe0 broken"]}, "image"),
        (
            "explain",
            {
                "premise": [b"." * 20_000] + [b""] * 59,
                "hypothesis": [b""] * 60,
                "image": [b""] * 60,
            },
            "Send fewer rows",
        ),
    ],
)
def test_guards_name_the_cause(model, signature, changes, cause):
    good = {"premise": [b"a"], "hypothesis": [b"b"], "image": [b""], "has_image": np.ones(1, bool)}
    with pytest.raises(BadInput, match=cause):
        ask(model, signature, **{**good, "image_features": np.zeros((1, 125)), **changes})


def test_signatures_follow_the_kind_of_photos(text_export, features_export):
    always = {"serving_default", "text", "explain", "classify", "__saved_model_init_op"}
    assert set(LocalModel(text_export / "1").signatures) == always
    precomputed = LocalModel(features_export / "1")
    assert set(precomputed.signatures) == always | {"features"}
    with pytest.raises(BadInput, match="signature named features"):
        ask(precomputed, "serving_default", premise=[b"a"], hypothesis=[b"b"], image=[b"photo"])


def test_the_card_and_weights_stored_once(tiny_export, tiny_run):
    card = read_card(tiny_export / "1")
    assert card["labels"] == ["contradiction", "entailment", "neutral"]
    assert card["scores"]["dev_accuracy"] == tiny_run.metrics()["best_dev_accuracy"]
    assert (card["data"]["training_pairs"], card["limits"]["sentence_bytes"]) == (576, 20_000)
    stored = tf.train.list_variables(str(tiny_export / "1/variables/variables"))
    networks = tiny_run.load_best()[0], Encoder.open(tiny_run.encoder_folder).model
    weights = sum(network.count_params() for network in networks)
    assert weights <= sum(np.prod(shape) for _, shape in stored) < weights + 100


def test_the_graph_is_stored_once_and_python_can_call_it(text_export):
    graph = read_graph(text_export / "1")
    ops = [node.op for function in graph.graph_def.library.function for node in function.node_def]
    assert ops.count("ParseExampleV2") == 1

    loaded = tf.saved_model.load(text_export / "1")
    by_method = loaded.text(["A ball."], hypothesis=["It is red."])
    by_signature = loaded.signatures["text"](
        premise=tf.constant(["A ball."]), hypothesis=tf.constant(["It is red."])
    )
    np.testing.assert_array_equal(by_method["probabilities"], by_signature["probabilities"])


def test_an_xla_export_answers_the_same(text_run, text_export, tmp_path):
    pairs = ["A red ball.", "Two boxes under the sun. " * 4, ""], ["It is red.", "Rain.", "a"]
    plain, compiled = (
        [list(answer["probabilities"].values()) for answer in cadan_tf.load(base).predict(*pairs)]
        for base in (text_export, export_small(text_run, tmp_path / "xla", xla=True))
    )
    np.testing.assert_allclose(compiled, plain, atol=1e-4)
    assert b"_XlaMustCompile" in (tmp_path / "xla/1/saved_model.pb").read_bytes()


def test_a_version_that_would_break_clients_is_refused(text_export, text_run, tiny_run, tmp_path):
    base = shutil.copytree(text_export, tmp_path / "model")
    with pytest.raises(CadanError, match="has no images, and this run has the image encoder tiny"):
        export_run(tiny_run, base)
    card = base / "1/assets.extra/model_card.json"
    card.write_text(json.dumps({**read_card(base / "1"), "labels": ["no", "yes"]}))
    with pytest.raises(CadanError, match=r"has the labels \['no', 'yes'\]"):
        export_run(text_run, base)
    with pytest.raises(CadanError, match="something other than an export"):
        export_run(text_run, tmp_path)
    assert [path.name for path in base.iterdir()] == ["1"]


def test_only_a_checked_version_goes_live(
    text_export, text_data, scene_files, tmp_path, monkeypatch
):
    base, gate = shutil.copytree(text_export, tmp_path / "model"), Gate(str(scene_files["train"]))
    untrained = train_small(text_data, tmp_path / "run", {"learning_rate": 1e-9}, model=BAG)
    with pytest.raises(CadanError, match="The new model is worse"):
        export_run(untrained, base, gate=gate)

    with subprocess.Popen(
        command_line("export", f"--run={untrained.path}", f"--out={base}")
    ) as process:
        wait_for(lambda: any(base.glob(".2.partial/*")), process)
        process.kill()

    with monkeypatch.context() as patched:
        write = exporting.writer.write_saved_model
        wrong = lambda s, folder: write(dataclasses.replace(s, no_premise=True), folder)  # noqa: E731
        patched.setattr(exporting.writer, "write_saved_model", wrong)
        with pytest.raises(CadanError, match="answers differ from the run's"):
            export_run(untrained, base)
    assert [path.name for path in base.iterdir()] == ["1"]

    export_run(untrained, base)
    export_run(untrained, base, gate=gate)
    assert versions(base) == [1, 2, 3]


def test_chinese_is_segmented_alike_in_prepare_and_in_the_export(tmp_path):
    rows = [
        (f"我们在{n}年用iPhone打电话", f"我们{x}", x) for n in range(30) for x in ("高兴", "难过")
    ]
    data = prepare_small(tmp_path / "data", {"train": write_pairs(tmp_path / "p.jsonl", rows)})
    run = train_small(data, tmp_path / "run", model=BAG)
    stored = answer_split(run, "dev").premise[0].decode()
    assert stored.endswith("年 用 iphone 打电话")
    base = export_small(run, tmp_path / "model [v1]*")  # Not a pattern, though it looks like one.
    explained = cadan_tf.load(base).explain(stored.replace(" ", "").upper(), "我们高兴")
    assert explained["premise"]["tokens"] == stored.split()
    assert (explained["hypothesis"]["tokens"], explained["hypothesis"]["known"]) == (
        ["我们", "高兴"],
        [True] * 2,
    )
