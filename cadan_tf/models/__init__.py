"""Models: each is a function from a `ModelConfig` to a functional `keras.Model`."""

from cadan_tf.models.ablations import cadan_no_image_attention, cadan_no_sentence_attention
from cadan_tf.models.baselines.cenn import cenn, cenn_image
from cadan_tf.models.baselines.gated_attention import gated_attention
from cadan_tf.models.baselines.hypothesis_only import hypothesis_only
from cadan_tf.models.baselines.inner_attention import inner_attention
from cadan_tf.models.baselines.lstm import lstm, lstm_apart
from cadan_tf.models.baselines.m_rnn import m_rnn
from cadan_tf.models.baselines.nic import nic
from cadan_tf.models.baselines.word_by_word import word_by_word
from cadan_tf.models.cadan import cadan
from cadan_tf.models.cadan_lexical import cadan_lexical
from cadan_tf.models.cadan_plus import cadan_plus
from cadan_tf.models.classifier import classifier
from cadan_tf.models.config import ModelConfig
from cadan_tf.models.pairs import Pairs

# In the order of the paper's Table 1, then its ablations, our control and our models.
ARCHITECTURES = {
    build.__name__: build
    for build in (
        lstm,
        lstm_apart,
        cenn,
        word_by_word,
        inner_attention,
        gated_attention,
        cenn_image,
        nic,
        m_rnn,
        cadan,
        cadan_no_image_attention,
        cadan_no_sentence_attention,
        hypothesis_only,
        cadan_plus,
        cadan_lexical,
    )
}

__all__ = [
    "ARCHITECTURES",
    "ModelConfig",
    "Pairs",
    "cadan",
    "cadan_lexical",
    "cadan_plus",
    "classifier",
]
