import itertools

import pytest

from cadan_tf.teaching.generators import GENERATORS, generate
from cadan_tf.teaching.generators.corpus import WORD, Corpus, Example
from recipes.cadan_en import pairs


@pytest.fixture(scope="module")
def corpus(wordnet):
    written = pairs.written()[::7]
    return Corpus(written, [], written, wordnet, held_out=["manager", "paid"])


def made(kind, wordnet, *rows):
    corpus = Corpus([Example(*row) for row in rows], [], [Example(*row) for row in rows], wordnet)
    return {
        example[:2]: example.label for example in itertools.islice(generate(kind, corpus, 0), 900)
    }


@pytest.mark.parametrize("kind", GENERATORS)
def test_each_kind_is_seeded_distinct_and_mixed(kind, corpus):
    first, again = (list(itertools.islice(generate(kind, corpus, 0), 100)) for _ in range(2))
    assert first == again and len({example[:2] for example in first}) == 100
    assert len({example.label for example in first}) >= (1 if kind == "unrelated" else 2)


def test_held_out_words_are_never_cast(corpus):
    events = itertools.islice(generate("events", corpus, 0), 3000)
    words = {word for example in events for word in WORD.findall(example.hypothesis)}
    assert len(words) > 200 and not words & {"manager", "managers", "paid"}


def test_labels_follow_by_rule(wordnet):
    done = "The guests were invited."
    negated = made("negation", wordnet, (done, done, "entailment"))
    assert negated["The guests weren't invited.", done] == "contradiction"
    assert negated["The guests weren't invited.", "The guests were not invited."] == "entailment"

    quantified = made("quantifiers", wordnet, (done, done, "entailment"))
    every, some, none = (f"{word} guests were invited." for word in ("All", "Some", "No"))
    assert quantified[every, some] == "entailment"
    assert (quantified[some, every], quantified[some, none]) == ("neutral", "contradiction")

    implied = made("implied", wordnet, ("The shop has shut.", "The shop is open.", "contradiction"))
    assert implied["The shop has shut.", "The shop is not open."] == "entailment"


def test_compared_years_agree_with_arithmetic(wordnet):
    text = "The bridge opened in 1990."
    checked = 0
    for sentences, label in made("numbers", wordnet, (text, text, "entailment")).items():
        (how, year), (claim, other) = (x[:-1].replace(" than", "").split()[-2:] for x in sentences)
        if how == "in":
            holds = {"in": year == other, "after": year > other, "later": year > other}
            assert label == ("entailment" if holds.get(claim, year < other) else "contradiction")
            checked += 1
    assert checked > 100
