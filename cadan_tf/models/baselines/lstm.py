"""LSTM encoders: Bowman et al. (2015 and 2016)."""

import keras
from keras import ops

from cadan_tf.layers import LSTM, Matching, Pooling
from cadan_tf.models.classifier import classifier
from cadan_tf.models.config import ModelConfig
from cadan_tf.models.pairs import Pairs


def lstm(config: ModelConfig) -> keras.Model:
    """One LSTM reads both sentences, and their last states are matched, as in 2016."""
    size, pairs = config.scaled(300), Pairs(config)
    states = LSTM(size)(pairs.words(), sentences=pairs.sentences)
    premise, hypothesis = (
        Pooling("last")(read, mask=mask) for read, mask in zip(states, pairs.masks, strict=True)
    )
    matched = Matching()(pairs.per_pair(premise), hypothesis)
    return pairs.model("lstm", classifier(matched, config, (2 * size,) * 2))


def lstm_apart(config: ModelConfig) -> keras.Model:
    """Each sentence has its own LSTM, and their last states go through three tanh layers."""
    size, pairs = config.scaled(300), Pairs(config)
    words = pairs.words()
    premise, hypothesis = (
        Pooling("last")(LSTM(size)(words, sentences=[sentence])[0], mask=mask)
        for sentence, mask in zip(pairs.sentences, pairs.masks, strict=True)
    )
    both = ops.concatenate([pairs.per_pair(premise), hypothesis], axis=-1)
    return pairs.model("lstm", classifier(both, config, (2 * size,) * 3, "tanh"))
