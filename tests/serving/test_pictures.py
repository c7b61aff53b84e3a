import dataclasses
import io
import json
import subprocess
import sys

import numpy as np
import pytest
from matplotlib import font_manager
from PIL import Image

from data_pipelines.base.errors import CadanError
from export.drawing import fonts, page, picture
from export.drawing import thumbnail as thumbnails
from export.drawing.explanation import Word
from export.drawing.thumbnail import thumbnail
from export.predicting.predictor import Predictor
from export.predicting.questions import Question, explain
from tests.serving.stand_in import CAT, MODEL


def explanation(tokens, read=None, maps=("image",)):
    row = {"probabilities": np.array([0.25, 0.75], np.float32)}
    for side in ("premise", "hypothesis"):
        row[f"{side}_tokens"] = [token.encode() for token in tokens] + [b""]
        row[f"{side}_length"] = len(tokens)
        row[f"{side}_read"] = len(tokens) if read is None else read
        row[f"{side}_known"] = [token != "odd" for token in tokens] + [False]
        row |= {f"{side}_{name}_attention": np.arange(1, len(tokens) + 2) / 8 for name in maps}
    return picture.explanation_of(row, ["no", "<yes>"])


def pixels(explained):
    return np.array(Image.open(io.BytesIO(picture.draw_png(explained, scale=1))))


def test_words_are_shaded_by_the_highest_weight_that_was_read():
    words = list(explanation(["a", "odd", *"x" * 25], read=2).premise.words("image"))
    assert words[:3] == [Word("a", 0.125, 0.5), Word("odd", 0.25, 1, True), Word("x", cut=True)]
    assert words[-1].text == "and 5 more"


def test_maps_are_found_by_name_and_a_model_may_have_none():
    assert explanation(["a"], maps=["self_match"]).panels == {"Self match attention": "self_match"}
    assert ">dog<" in page.figure(explanation(["dog"], maps=[]))
    assert pixels(explanation([], maps=[])).size


def test_the_support_is_a_number_for_each_token_and_no_attention_map():
    ask = Predictor(MODEL).explain
    explained = json.loads(json.dumps(ask("It is noon.", "A cat.", CAT)))
    assert explained["hypothesis"]["photo_support"] == [0, 0.9, 0]
    assert set(explained["hypothesis"]["attention"]) == {"word", "sentence"}
    assert explained["without_image"]["label"] == "neutral"
    assert ask("It is noon.", "A cat.")["hypothesis"]["photo_support"] is None


def test_words_are_marked_where_the_photo_says_enough():
    claim = explain(MODEL, Question("", "cat at" + " x" * 10 + " cat", b"a dog")).hypothesis
    cat, at, *_, cut = claim.marked_words()
    assert cat == Word("cat", -0.9, 0.9, mark="✗ −0.9")
    assert (at, cut) == (Word("at"), Word("cat", cut=True))


def test_the_photo_alone_has_one_answer_and_only_the_support():
    explained = explain(MODEL, Question("", "<b> cat", CAT))
    assert explained.as_json()["without_image"] is None
    html = page.figure(explained)
    for absent in ("Premise", "Without", "attention", "<b>"):
        assert absent not in html
    denied = dataclasses.replace(explained.hypothesis, photo_support=[0, -0.9])
    assert (pixels(explained) != pixels(dataclasses.replace(explained, hypothesis=denied))).any()


def test_text_stays_text():
    explained = explanation(["<script>", r"$\notmath$"])
    html = page.document([explained])
    assert "<script" not in html
    assert "<yes>" not in html
    assert "&lt;script&gt;" in html
    assert pixels(explained).size  # Matplotlib would raise if it took the word for a formula.


def test_cut_and_unknown_words_are_told_beside_the_answer():
    assert 'class="note"' not in page.figure(explanation(["a", "b"]))
    html = page.figure(explanation(["odd", "a", "b"], read=2))
    summary = html.partition('class="panel')[0]
    for told in ("premise was cut", "first 2 of its 3", "cadan check", "hypothesis was cut", "odd"):
        assert told in summary


@pytest.mark.parametrize("listed", [True, False], ids=["in matplotlib's cache", "installed since"])
def test_chinese_is_drawn_and_not_boxed(listed, monkeypatch):
    if not any("CJK" in file for file in font_manager.findSystemFonts()):
        pytest.skip("no CJK font is installed")
    faces = [font for font in font_manager.fontManager.ttflist if listed or "CJK" not in font.fname]
    monkeypatch.setattr(font_manager.fontManager, "ttflist", faces)
    monkeypatch.setattr(fonts, "_installed_fonts", fonts._installed_fonts.__wrapped__)
    assert len(fonts.families_for("a狗猫")) == 2
    assert (pixels(explanation(["狗"])) != pixels(explanation(["猫"]))).any()


def test_a_missing_font_gets_one_notice(monkeypatch, capsys):
    monkeypatch.setattr(fonts, "_installed_fonts", list)
    fonts._give_notice.cache_clear()
    for _ in range(2):
        pixels(explanation(["狗"]))
    assert capsys.readouterr().err.count("fonts-noto-cjk") == 1


def test_a_phone_photo_is_shown_upright():
    exif, buffer = Image.Exif(), io.BytesIO()
    exif[0x0112] = 6
    Image.new("RGB", (400, 200)).save(buffer, "JPEG", exif=exif)
    assert thumbnail(buffer.getvalue(), 100).size == (50, 100)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "GIF", "BMP"])
def test_a_photo_past_the_limit_gets_no_thumbnail(kind, monkeypatch):
    buffer = io.BytesIO()
    Image.new("RGB", (40, 20)).save(buffer, kind)
    assert thumbnail(buffer.getvalue(), 10).size == (10, 5)
    for limit in ("MAX_PIXELS", "MAX_JPEG_PIXELS"):
        monkeypatch.setattr(thumbnails, limit, 40 * 20 - 1)
    assert thumbnail(buffer.getvalue(), 10) is None


def test_a_small_file_of_a_huge_image_takes_little_memory():
    buffer = io.BytesIO()
    Image.new("1", (10_900, 10_900)).save(buffer, "PNG")
    script = (
        "import resource, sys; from export.drawing.thumbnail import thumbnail\n"
        "resource.setrlimit(resource.RLIMIT_DATA, (200 << 20, 200 << 20))\n"
        "assert thumbnail(sys.stdin.buffer.read(), 480) is None"
    )
    subprocess.run([sys.executable, "-c", script], input=buffer.getvalue(), check=True)


def test_explain_gives_both_answers_and_writes_a_png(predictor, photo, folder):
    explained = predictor.explain("A dog.", "It is raining.", photo, out="figure.png")
    assert explained["premise"]["tokens"] == ["a", "dog", "."]
    assert explained["hypothesis"]["photo_support"] is None
    assert sum(explained["hypothesis"]["attention"]["sentence"]) == pytest.approx(1, abs=1e-4)
    for answer, image in ((explained, photo), (explained["without_image"], None)):
        expected = predictor.predict("A dog.", "It is raining.", image)["probabilities"]
        assert answer["probabilities"] == pytest.approx(expected, abs=1e-5)
    colours = np.array(Image.open("figure.png").convert("RGB"))
    assert (colours == (255, 0, 0)).all(axis=-1).any()  # The photo's red disc.
    with pytest.raises(CadanError, match=r"\.html or \.png"):
        predictor.explain("a", "b", out="figure.pdf")


def test_the_command_draws_every_pair_of_a_file(cadan, server, folder):
    rows = "premise,hypothesis,image\nA dog.,It is wet.,good.png\nA cat.,It is dry.,\n"
    flags = ["--url", server.url, "--input", "-", "--out", "pairs.html", "--json"]
    first, second = json.loads(cadan("explain", *flags, stdin=rows).stdout)["pairs"]
    assert first["without_image"]
    assert not second["without_image"]
    html = (folder / "pairs.html").read_text(encoding="utf-8")
    assert (html.count("<article"), html.count('src="data:image/jpeg')) == (2, 1)

    refused = cadan("explain", *flags, stdin=rows.replace("good", "bad"))
    assert "line 2: The image" in refused.stderr
    assert (folder / "pairs.html").read_text(encoding="utf-8") == html
