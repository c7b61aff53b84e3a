"""CADAN's layers. They use `keras.ops` only, so they run on any back end and in any model."""

from cadan_tf.layers.alignment import Alignment
from cadan_tf.layers.attention import Attention
from cadan_tf.layers.dropout import Dropout
from cadan_tf.layers.gru import GRU
from cadan_tf.layers.image_context import ImageContext
from cadan_tf.layers.lstm import LSTM
from cadan_tf.layers.matching import Matching
from cadan_tf.layers.pooling import Pooling
from cadan_tf.layers.projection import Projection
from cadan_tf.layers.word_encoder import WordEncoder

__all__ = [
    "GRU",
    "LSTM",
    "Alignment",
    "Attention",
    "Dropout",
    "ImageContext",
    "Matching",
    "Pooling",
    "Projection",
    "WordEncoder",
]
