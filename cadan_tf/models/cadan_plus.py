"""CADAN with its sentences compared word by word, between its two levels of attention."""

from typing import Literal

import keras
from keras import layers, ops

from cadan_tf.layers import GRU, Alignment, Attention, Dropout, Matching, Pooling, Projection
from cadan_tf.layers.tensor import Tensor
from cadan_tf.models.classifier import classifier
from cadan_tf.models.config import ModelConfig
from cadan_tf.models.pairs import Pairs

Part = Literal["backward_grus", "alignment", "exact_match", "max_pooling", "photo_gate"]


def cadan_plus(config: ModelConfig, without: Part | None = None) -> keras.Model:
    """a is the premise and b the hypothesis. `without` leaves one part out, to measure it."""
    grus_1 = _grus("gru_1", config.state_size, both_ways=without != "backward_grus")
    grus_2 = _grus("gru_2", config.state_size, both_ways=without != "backward_grus")
    size = sum(gru.units for gru in grus_1)
    image_attention = Attention(config.scaled(64), name="image_attention")
    sentence_attention = Attention(config.scaled(64), name="sentence_attention")
    alignment = Alignment(exact_match=without != "exact_match", name="alignment")
    fusion, dropout = Projection(size, "relu", name="fusion"), Dropout(config.dropout)
    largest, matching = Pooling("max", name="max_pooling"), Matching(name="matching")

    pairs = Pairs(config)
    words, c = Projection(size, name="word_projection")(pairs.words()), pairs.image()
    a_mask, b_mask = pairs.masks

    # (A) Each word is read in its sentence, and the image picks out words of each.
    a_read, b_read = zip(*[gru(words, sentences=pairs.sentences) for gru in grus_1], strict=True)
    a = ops.take(words, pairs.premise, axis=0) + _joined(*a_read)
    b = ops.take(words, pairs.hypothesis, axis=0) + _joined(*b_read)
    c_a, alpha_a = map(pairs.per_pair, image_attention(a, c, mask=a_mask))
    c_b, alpha_b = image_attention(b, pairs.per_pair(c), mask=b_mask)

    # (B) Each word is compared with its like in the other sentence, and the result is read again.
    a, a_mask = pairs.per_pair(a), pairs.per_pair(a_mask)
    if without != "alignment":
        a, b = alignment(a, b, pairs.per_pair(pairs.premise), pairs.hypothesis)
    a, b = dropout(fusion(a)), dropout(fusion(b))
    a = _joined(*[gru(a, mask=a_mask) for gru in grus_2])
    b = _joined(*[gru(b, mask=b_mask) for gru in grus_2])

    # (C) What the image picked out of one sentence picks out words of the other.
    v_a, alpha2_a = sentence_attention(a, c_b, mask=a_mask)
    v_b, alpha2_b = sentence_attention(b, c_a, mask=b_mask)
    if without != "max_pooling":
        v_a, v_b = _joined(v_a, largest(a, mask=a_mask)), _joined(v_b, largest(b, mask=b_mask))
    v = matching(v_a, v_b)

    # (D) The hypothesis decides how much of the image reaches the classifier.
    if without != "photo_gate":
        gate = layers.Dense(config.context_size, "sigmoid", name="photo_gate")(c_b)
        v = _joined(v, gate * ops.tanh(pairs.per_pair(c)))
    return pairs.model(
        "cadan_plus",
        classifier(v, config, (config.mlp_size,)),
        premise_image_attention=alpha_a,
        hypothesis_image_attention=alpha_b,
        premise_sentence_attention=alpha2_a,
        hypothesis_sentence_attention=alpha2_b,
    )


def _grus(name: str, size: int, both_ways: bool) -> list[GRU]:
    if not both_ways:
        return [GRU(size, name=name)]
    units = max(1, size // 2)
    return [GRU(units, name=name), GRU(units, reverse=True, name=f"{name}_backward")]


def _joined(*parts: Tensor) -> Tensor:
    return ops.concatenate(parts, axis=-1)
