import dataclasses

import numpy as np
import pytest
import tensorflow as tf

from cadan_tf import layers
from cadan_tf.layers.concepts import RELATIVES, Concepts
from cadan_tf.layers.relations import Relation
from cadan_tf.models import cadan_lexical
from cadan_tf.training.thesaurus import build_thesaurus
from data_pipelines.text.vocabulary import RESERVED, UNKNOWN, character_ids
from tests.model.samples import CONFIG, random_batch, random_model, randomise

RELATED = {
    "dogs animal": Relation.NARROWER,
    "furniture sofa": Relation.BROADER,
    "tea coffee": Relation.SISTER,
    "closed open": Relation.OPPOSITE,
    "bought purchased": Relation.SYNONYM,
    "decision decide": Relation.DERIVED,
    "ran runs": Relation.FORM,
    "three 3": Relation.FORM,
    "20.00 20": Relation.FORM,
    "3.5 12": Relation.SMALLER,
    "9:30 9:05": Relation.GREATER,
    "friday monday": Relation.GREATER,
    "zyzzyva zyzzyva": Relation.SAME,
    "zyzzyva qwfp": Relation.NONE,
    "june 6": Relation.NONE,
    "123456789 123456788": Relation.NONE,  # One value in float32, and yet not the same.
}


def test_the_thesaurus_relates_words_and_numerals(wordnet):
    tokens = list(dict.fromkeys(["", *" ".join(RELATED).split()]))
    words = [*RESERVED, *(word for word in tokens if word.isalpha() and word[0] not in "zq")]
    thesaurus = build_thesaurus(wordnet, words)
    layer = layers.Relations(len(words), len(thesaurus.links))
    layer.build((None,))
    layer.remember(thesaurus.words, thesaurus.links)
    ids = np.array([words.index(word) if word in words else UNKNOWN for word in tokens], np.int32)
    a, b = np.array([list(map(tokens.index, pair.split())) for pair in RELATED], np.int32).T
    found = layer(ids, character_ids(tf.constant(tokens)), a[:, None], b[:, None]).numpy().ravel()
    found = dict(zip(RELATED, map(Relation, found), strict=True))
    assert found.pop("123456789 123456788") != Relation.FORM
    assert found.items() <= RELATED.items()


def test_overlap_sees_words_that_changed_sides():
    premise, claims = np.array([1, 2, 3, 4]), np.array([[1, 2, 3], [3, 2, 1], [1, 9, 4]])
    relations = np.int32((claims[..., None] == premise) * Relation.SAME)
    *_, same, before, _, crossed_earlier, crossed_later = np.moveaxis(
        layers.Overlap()(relations), -1, 0
    )
    assert same.tolist() == [[1, 1, 1], [1, 1, 1], [1, 0, 1]]
    assert before.tolist() == [[0, 1, 1], [0, 0, 0], [0, 0, 0]]
    assert crossed_earlier.tolist() == [[0, 0, 0], [0, 1, 1], [0, 0, 0]]
    assert crossed_later.tolist() == [[0, 0, 0], [1, 1, 0], [0, 0, 0]]


def test_both_directions_in_one_loop_equal_two_grus():
    rng = np.random.default_rng(0)
    states = tf.constant(rng.normal(size=(3, 5, 4)), tf.float32)
    mask = np.arange(5) < np.array([[5], [2], [0]])
    upstream = rng.normal(size=(3, 5, 6)) * mask[..., None]
    both, ways = layers.BidirectionalGRU(3), [layers.GRU(3), layers.GRU(3, reverse=True)]
    for layer in (both, *ways):
        layer.build(states.shape)
    kernel, bias, recurrent, recurrent_bias = randomise(both).get_weights()
    for n, gru in enumerate(ways):
        gates = slice(9 * n, 9 * n + 9)
        gru.set_weights([kernel[:, gates], recurrent[n], bias[gates], recurrent_bias[n, 0]])

    def run(grus):
        with tf.GradientTape() as tape:
            tape.watch(states)
            read = [gru(states, mask=tf.constant(mask), training=True) for gru in grus]
            weighed = tf.concat(read, -1) * upstream
        own = [gru.recurrent_kernel for gru in grus] + [gru.recurrent_bias for gru in grus]
        return np.concatenate(
            [np.ravel(x) for x in (weighed, *tape.gradient(weighed, [states, *own]))]
        )

    np.testing.assert_allclose(run([both]), run(ways), atol=1e-5)


def test_without_a_photo_the_answer_is_the_texts_own():
    model, batch = random_model("cadan_lexical"), random_batch()
    text = cadan_lexical(dataclasses.replace(CONFIG, feature_size=0))
    for layer in text.layers:
        if layer.weights:
            layer.set_weights(model.get_layer(layer.name).get_weights())
    seen, has_photo = model(batch), batch["has_image"][batch["premise_row"]]
    blind = text(batch | {"image_features": batch["image_features"][:, :1]})["logits"].numpy()
    assert seen["logits"][~has_photo].numpy() == pytest.approx(blind[~has_photo])
    assert seen["logits"][has_photo].numpy() != pytest.approx(blind[has_photo])
    support = seen["hypothesis_photo_support"].numpy()
    looked_for = has_photo[:, None] & (batch["hypothesis"] > 0)
    assert np.array_equal(support.any(axis=1), has_photo) and not support[~looked_for].any()
    assert np.abs(support).max() <= 1


def test_a_concept_is_measured_against_its_rivals_and_by_its_kinds():
    names = ["", "hot dog", "hot", "dog", "cat", "animal"]
    layer = Concepts(len(names), len(names))
    layer.build((None, None), (None, len(names)))
    relatives = np.zeros((len(names), 2, RELATIVES))
    relatives[3, 0, 0], relatives[4, 0, 0], relatives[5, 1, :2] = 4, 3, (3, 4)
    layer.rows.assign(np.arange(len(names)))
    layer.table.assign(np.eye(len(names)))
    layer.compounds.assign([[2], [3]])
    layer.relatives.assign(relatives.reshape(len(names), -1))

    words = np.array([[3, 4, 5, 0], [4, 2, 3, 2]], np.int32)
    assert layer.rows_of(words).numpy().tolist() == [[3, 4, 5, 0], [4, 1, 1, 2]]
    dog, cat, animal, padding = layer(words, np.array([[0, 0, 0, 4, 3, 0]] * 2, "f")).numpy()[0]
    own, by_kinds, over_rivals = 1, 4, 6
    assert (dog[own], cat[own], animal[own]) == pytest.approx((0.8, 0.6, 0))
    assert dog[over_rivals] == pytest.approx(np.tanh(0.2)) == -cat[over_rivals]
    assert animal[by_kinds] == pytest.approx(0.8) and not padding.any()
