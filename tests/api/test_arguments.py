import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import cadan_tf
from data_pipelines.text.tokenizer import Tokenizer
from export.predicting import checking
from export.predicting.arguments import photo_bytes, rows_of_columns
from export.predicting.passages import Document
from export.predicting.questions import most_tokens

PAIRS = [(f"A dog{' runs' * (n * 7 % 5)}.", f"It is{' very' * (n % 3)} wet.") for n in range(9)]
FRAME = pd.DataFrame(PAIRS, columns=["premise", "hypothesis"], index=range(20, 11, -1))
TOKENIZER = Tokenizer()
quick = settings(derandomize=True, deadline=None, max_examples=60)


def shares(answers):
    return [list(answer["probabilities"].values()) for answer in answers]


@pytest.mark.parametrize(
    "arguments",
    [
        [PAIRS],
        [np.array(PAIRS)],
        [FRAME],
        [FRAME.assign(image=np.nan)],
        [FRAME.to_dict("records")],
        [FRAME.premise, FRAME.hypothesis, [np.nan, pd.NA, None] * 3],
        [FRAME[["premise"]], FRAME[["hypothesis"]]],
    ],
)
def test_every_form_of_pairs_is_answered_in_its_order(shipped, arguments):
    singly = [shipped.predict(*pair) for pair in PAIRS]
    in_twos = cadan_tf.Predictor(shipped.model, batch_size=2)
    np.testing.assert_allclose(shares(in_twos.predict(*arguments)), shares(singly), atol=1e-5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([{"a", "b"}, "c"], "premise is a set"),
        ([set(PAIRS)], "a set has no order"),
        ([FRAME, "c"], "a table of 2 columns"),
        (["A premise."], "Give a hypothesis too"),
        ([[("a", "b"), ("a", 3)]], "index 1: A sentence must be a str"),
        ([FRAME.assign(hypothesis=[*"abcd", None, *"efgh"])], "pairs, row 4"),
        (["a", "b", np.full((4, 4, 3), 2.0)], "from 0 to 1"),
    ],
)
def test_a_mistake_names_its_place(shipped, arguments, message):
    with pytest.raises(cadan_tf.CadanError, match=message):
        shipped.predict(*arguments)


@pytest.mark.parametrize(
    "grey",
    [
        np.full((4, 5, 3), 51, np.uint8),
        np.full((4, 5), 0.2),
        np.full((4, 5, 3), 13107, np.uint16),
        Image.fromarray(np.full((4, 5), 13107, np.int32)),
        Image.frombytes("I;16B", (5, 4), b"\x33\x33" * 20),
    ],
)
def test_arrays_and_deep_images_keep_their_brightness(grey):
    pixels = np.asarray(Image.open(io.BytesIO(photo_bytes(grey))))
    assert pixels.shape[:2] == (4, 5)
    assert pixels.mean() / np.iinfo(pixels.dtype).max == pytest.approx(0.2)


def test_a_stack_of_images_is_a_list():
    for shape, count in (((2, 4, 4, 3), 2), ((4, 4, 3), 1)):
        image = np.zeros(shape, np.uint8)
        rows, _ = rows_of_columns(premise="a", hypothesis="b", image=image, image_features=None)
        assert len(rows) == count


def test_an_explanation_shows_itself_and_stays_text(shipped):
    explained = shipped.explain("A <b> dog.", "An animal.")
    assert explained["premise"]["tokens"] == ["a", "<", "b", ">", "dog", "."]
    assert "animal" in explained._repr_html_() and "<b>" not in explained._repr_html_()


@quick
@given(st.text() | st.text("n't s1.,½²_a "))
def test_no_sentence_has_more_tokens_than_estimated(text):
    assert len(TOKENIZER.words([text])[0]) <= most_tokens(text)


@quick
@given(st.text("ab .!\n。狗", min_size=1, max_size=300).filter(str.strip))
def test_every_part_of_a_document_can_be_read_whole(text):
    passages = Document(text, limit=12).passages("a b", count=1000)
    assert all(most_tokens(passage.text) <= 12 for passage in passages)
    spans = sorted({span for passage in passages for span in passage.spans})
    assert "".join("".join(text[a:b] for a, b in spans).split()) == "".join(text.split())


def test_what_cannot_be_checked_is_refused(shipped):
    for arguments, message in (
        (("a" * (checking.MAX_CHARACTERS + 1), "b"), "the limit is 2,000,000"),
        ((" ", "b"), "some text"),
        (("a", ["b", None]), "index 1"),
    ):
        with pytest.raises(cadan_tf.CadanError, match=message):
            shipped.check(*arguments)
