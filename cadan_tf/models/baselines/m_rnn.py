"""The multimodal RNN: Mao, Xu, Yang, Wang, Huang and Yuille (2015)."""

import keras
from keras import layers, ops

from cadan_tf.layers import Matching, Pooling
from cadan_tf.layers.tensor import Tensor
from cadan_tf.models.classifier import classifier
from cadan_tf.models.config import ModelConfig
from cadan_tf.models.pairs import Pairs


def m_rnn(config: ModelConfig) -> keras.Model:
    """A multimodal layer joins the last word, a ReLU RNN's last state and the image."""
    size, pairs = config.scaled(256), Pairs(config)
    rnn = layers.SimpleRNN(size, "relu", recurrent_initializer="identity", return_sequences=True)
    multimodal, last = layers.Dense(2 * size), Pooling("last")
    words, image = layers.Dense(size)(pairs.words()), pairs.image()

    def encode(sentence: Tensor, mask: Tensor, image: Tensor) -> Tensor:
        steps = ops.take(words, sentence, axis=0)
        parts = [last(steps, mask=mask), last(rnn(steps), mask=mask), image]
        return 1.7159 * ops.tanh(multimodal(ops.concatenate(parts, axis=-1)) * (2 / 3))

    premise, hypothesis = map(encode, pairs.sentences, pairs.masks, (image, pairs.per_pair(image)))
    # At first the image is left out. It is the same in both sentences, and would drown them.
    multimodal.kernel.assign(
        ops.pad(multimodal.kernel[: 2 * size], ((0, config.context_size), (0, 0)))
    )
    return pairs.model("m_rnn", classifier(Matching()(pairs.per_pair(premise), hypothesis), config))
