"""CADAN's layers. They use `keras.ops` only, so they run on any back end and in any model."""

from cadan_tf.layers.alignment import Alignment
from cadan_tf.layers.attention import Attention
from cadan_tf.layers.bidirectional import BidirectionalGRU
from cadan_tf.layers.comparison import Comparison
from cadan_tf.layers.dropout import Dropout
from cadan_tf.layers.grounding import Grounding
from cadan_tf.layers.gru import GRU
from cadan_tf.layers.image_context import ImageContext
from cadan_tf.layers.lstm import LSTM
from cadan_tf.layers.matching import Matching
from cadan_tf.layers.overlap import Overlap
from cadan_tf.layers.pooling import Pooling
from cadan_tf.layers.projection import Projection
from cadan_tf.layers.relations import Relations
from cadan_tf.layers.verdict import Verdict
from cadan_tf.layers.word_encoder import WordEncoder
from cadan_tf.layers.word_table import WordTable

__all__ = [
    "GRU",
    "LSTM",
    "Alignment",
    "Attention",
    "BidirectionalGRU",
    "Comparison",
    "Dropout",
    "Grounding",
    "ImageContext",
    "Matching",
    "Overlap",
    "Pooling",
    "Projection",
    "Relations",
    "Verdict",
    "WordEncoder",
    "WordTable",
]
