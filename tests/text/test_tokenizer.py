import unicodedata

import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from data_pipelines.text.lexicon import find_lexicon
from data_pipelines.text.tokenizer import Tokenizer
from data_pipelines.text.vocabulary import RESERVED, UNKNOWN, Vocabulary, character_ids

quick = settings(derandomize=True, deadline=None, max_examples=60)
PLAIN = Tokenizer()
LEXICON = ["中国", "中国人", "国人", "人民", "人民币", "民国"]
CHINESE = Tokenizer(LEXICON)


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("A man, running.", "a man , running ."),
        ("ÉCOLE Straße ΟΔΟΣ", "ecole strasse οδοσ"),
        ("ＡＢＣ　１２３！", "abc 123 !"),
        ("“He’s not,” she didn’t say", "\" he 's not , \" she did n't say"),
        ("a\u00a0b\u2009c\u200bd\te\r\nf", "a b c d e f"),
        ("soft\u00adhyphen \ufeffbom", "softhyphen bom"),
        ("t-shirt—red", "t - shirt - red"),
        ("a😀b", "a 😀 b"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
        ("2² 1½ H₂O", "2 ² 1 1 / 2 h2o"),
        ("$1,000,000,000.50, 3.5kg", "$ 1000000000.50 , 3.5 kg"),
        ("In 2019. 5 left at 9:30p.m.", "in 2019 . 5 left at 9:30 pm"),
        ("3rd of 1,2 on 2024-03-05", "3 rd of 1 , 2 on 2024 - 03 - 05"),
        ("", ""),
    ],
)
def test_spelling(text, tokens):
    assert PLAIN.spell([text]) == [tokens]


def test_invalid_utf8_gives_valid_tokens():
    assert PLAIN(tf.constant([b"a\xff b\xc3"])).numpy()[0].decode().split() == list(
        "a\ufffdb\ufffd"
    )


def test_a_negated_sign_stays_apart_from_the_plain_one():
    assert PLAIN.spell(["a ≠ b"]) != PLAIN.spell(["a = b"])


@quick
@given(
    st.text(st.characters(categories=["Lu", "Ll", "Lo", "Nd", "Po", "Zs"], max_codepoint=0xD7FF))
)
def test_composed_and_decomposed_forms_agree(text):
    composed, decomposed = (unicodedata.normalize(form, text) for form in ("NFC", "NFD"))
    assert PLAIN.spell([composed]) == PLAIN.spell([decomposed])


@quick
@given(st.lists(st.text() | st.text("n't s.中国人民") | st.text("100,.: apm²"), max_size=5))
def test_tokens_depend_neither_on_batch_mates_nor_on_a_second_pass(texts):
    for tokenizer in (PLAIN, CHINESE):
        spelled = tokenizer.spell(texts)
        assert spelled == [tokenizer.spell([text])[0] for text in texts]
        assert tokenizer.spell(spelled) == spelled
        assert not {word for text in spelled for word in text.split()} & set(RESERVED)


@quick
@given(st.text("中国人民币的", max_size=30))
def test_segmenting_is_the_longest_match(text):
    expected, rest = [], text
    while rest:
        expected.append(max([rest[0], *filter(rest.startswith, LEXICON)], key=len))
        rest = rest[len(expected[-1]) :]
    assert CHINESE.words([text]) == [expected]


def test_chinese_among_latin_and_digits():
    text = "我们在２０２０年用iPhone打电话，我们很高兴。"
    tokenizer = Tokenizer(find_lexicon([text, text]))
    assert tokenizer.spell([text]) == ["我们 在 2020 年 用 iphone 打电话 , 我们 很 高兴 。"]
    assert find_lexicon(["Café au lait"] * 2) == []


def test_a_stored_tokenizer_keeps_its_own_folding():
    stored = Tokenizer.from_json(Tokenizer(["中国"], {ord("q"): "kw"}).to_json())
    assert stored.spell(["Qq中国"]) == ["Qkw 中国"]


def test_a_tokenizer_of_format_1_keeps_its_own_rules():
    stored = Tokenizer.from_json('{"lexicon": [], "folding": {"178": "2"}}')
    assert stored.spell(["3.5kg 2²"]) == ["3 . 5kg 22"]


def test_ids():
    words = tf.constant(["", "dog", "cat", "中" * 20])
    assert Vocabulary([*RESERVED, "dog"]).word_ids(words).numpy().tolist() == [
        0,
        2,
        UNKNOWN,
        UNKNOWN,
    ]
    characters = character_ids(words).numpy()
    assert not characters[0].any()
    assert characters[1].tolist() == [*b"dog", *[0] * 13]
    assert set(characters[3]) == {1 + ord("中") % 2047}
