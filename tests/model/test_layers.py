import keras
import numpy as np
import pytest
import tensorflow as tf

from cadan_tf import layers
from cadan_tf.layers.gated_lstm import GatedLSTM
from tests.model.samples import randomise

RNG = np.random.default_rng(0)
STATES = RNG.normal(size=(3, 5, 4)).astype("float32")
MASK = np.arange(5) < np.array([[5], [2], [0]])
WORDS = RNG.integers(1, 4, (3, 5), np.int32) * MASK
RELATIONS = np.random.default_rng(1).integers(11, size=(3, 5, 5), dtype=np.int32)
CASES = [
    (layers.Alignment(), [STATES, STATES[::-1, :4], WORDS, WORDS[::-1, :4]], {}),
    (layers.Projection(3, "relu"), [STATES], {}),
    (layers.GRU(3, reverse=True), [STATES], {"mask": MASK}),
    (layers.BidirectionalGRU(3), [STATES], {"mask": MASK}),
    (layers.Comparison(), [STATES, STATES[::-1], RELATIONS, MASK], {}),
    (layers.Overlap(), [RELATIONS], {}),
    (layers.WordTable(9, 4, 3, common_words=5), [WORDS[:, 0], WORDS + 47], {}),
    (layers.LSTM(3), [STATES], {"mask": MASK}),
    (layers.Attention(3), [STATES, STATES[:, 0]], {"mask": MASK}),
    (layers.Pooling("mean"), [STATES], {"mask": MASK}),
    (layers.Pooling("max"), [STATES], {"mask": MASK}),
    (layers.Pooling("last"), [STATES], {"mask": MASK}),
    (layers.Matching(), [STATES[:, 0], STATES[:, 1]], {}),
    (layers.Dropout(0.5), [STATES], {}),
    (layers.ImageContext(3, 0.5), [STATES[:, 0], MASK[:, 0]], {}),
    (
        layers.WordEncoder(9, 4),
        [RNG.integers(9, size=(3, 2)), RNG.integers(99, size=(3, 2, 8))],
        {},
    ),
]


@pytest.mark.parametrize(("layer", "inputs", "named"), CASES, ids=[c[0].name for c in CASES])
def test_a_layer_works_in_anyones_model(layer, inputs, named, tmp_path):
    arrays = [*inputs, *named.values()]
    symbols = [keras.Input(array.shape[1:], dtype=array.dtype.name) for array in arrays]
    symbolic = layer(
        *symbols[: len(inputs)], **dict(zip(named, symbols[len(inputs) :], strict=True))
    )
    model = randomise(keras.Model(symbols, symbolic))
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    compiled = tf.function(loaded, jit_compile=True, autograph=False)(arrays)
    eager = layer(*inputs, **named)
    for spec, first, second in zip(*map(tf.nest.flatten, (symbolic, eager, compiled)), strict=True):
        assert spec.shape[1:] == first.shape[1:]
        assert np.isfinite(first).all()
        np.testing.assert_allclose(first, second, atol=1e-5)


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("kind", ["GRU", "LSTM"])
def test_states_and_handwritten_gradients_equal_stock_keras(kind, reverse):
    ours = getattr(layers, kind)(3, reverse)
    stock = getattr(keras.layers, kind)(3, return_sequences=True, go_backwards=reverse)
    for layer in (ours, stock):
        layer.build(STATES.shape)
    kernel, recurrent, *biases = randomise(ours).get_weights()
    stock.set_weights([kernel, recurrent, np.squeeze(biases)])
    inputs = tf.constant(STATES)
    upstream = np.random.default_rng(1).normal(size=(3, 5, 3)) * MASK[..., None]

    def run(layer, flip):
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            states = layer(inputs, mask=tf.constant(MASK), training=True)
            weighed = (states[:, ::-1] if flip else states) * upstream
        gradients = tape.gradient(weighed, [inputs, *layer.trainable_weights])
        return np.concatenate([np.ravel(x) for x in (weighed, *gradients)])

    np.testing.assert_allclose(run(ours, False), run(stock, reverse), atol=1e-5)


def test_alignment_compares_each_word_with_its_counterpart():
    a, b, layer = STATES[:1], STATES[1:2, :3], layers.Alignment()
    a_words, b_words = np.array([[5, 6, 7, 8, 9]]), np.array([[7, 4, 0]])
    layer.build(a.shape)
    scale, match_bias = randomise(layer).get_weights()
    same = a_words[0, :, None] == b_words[0, :2]
    likeness = np.exp((a[0] * scale) @ b[0, :2].T + match_bias * same)
    sides = ((a[0], b[0, :2], likeness, same), (b[0, :2], a[0], likeness.T, same.T))
    for given, (own, other, weights, same) in zip(
        layer(a, b, a_words, b_words), sides, strict=True
    ):
        counterpart = weights / weights.sum(1, keepdims=True) @ other
        wanted = np.c_[own, own - counterpart, own * counterpart, same.any(1)]
        np.testing.assert_allclose(given[0, : len(own)], wanted, atol=1e-5)


def test_the_gated_lstm_reports_its_input_gate():
    layer = GatedLSTM(3)
    layer.build(STATES.shape)
    kernel, recurrent, bias = randomise(layer).get_weights()
    outputs = layer(STATES).numpy()
    gate = 1 / (1 + np.exp(-(STATES[:, 2] @ kernel + outputs[:, 1, :3] @ recurrent + bias)[:, :3]))
    np.testing.assert_allclose(outputs[:, 2, 3], (gate**2).sum(axis=1), atol=1e-5)


def test_dropout_has_its_rate_in_each_row_and_column_and_changes_each_call():
    keras.utils.set_random_seed(0)
    dropout, ones = layers.Dropout(0.25), np.ones((1000, 1000), "float32")
    first, second = (dropout(ones, training=True).numpy() for _ in range(2))
    np.testing.assert_allclose(np.unique(first), [0, 4 / 3])
    for axis in (0, 1):
        np.testing.assert_allclose((first == 0).mean(axis), 0.25, atol=0.06)
    assert np.mean((first == 0) & (second == 0)) == pytest.approx(0.25**2, abs=0.01)
