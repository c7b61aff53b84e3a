"""Small models and batches that need no TensorFlow, so that JAX's process can use them too."""

import numpy as np

from cadan_tf.models import ARCHITECTURES, ModelConfig

CONFIG = ModelConfig(
    vocabulary_size=30,
    word_size=7,
    feature_size=5,
    state_size=6,
    context_size=4,
    character_filters=3,
    mlp_size=8,
)


def randomise(model, seed=0):
    """Fresh biases are zero, which would hide a mistake in how they are used."""
    rng = np.random.default_rng(seed)
    model.set_weights([rng.normal(0, 0.4, weight.shape) for weight in model.weights])
    return model


def random_model(name="cadan"):
    return randomise(ARCHITECTURES[name](CONFIG))


def random_batch(seed=0, premise_lengths=(5, 2, 3), hypothesis_lengths=(4, 1, 3, 2, 4)):
    rng = np.random.default_rng(seed)

    def sentences(lengths):
        tokens = rng.integers(1, 12, (len(lengths), max(*lengths, 1)), np.int32)
        return tokens * (np.arange(tokens.shape[1]) < np.array(lengths)[:, None])

    premises = len(premise_lengths)
    return {
        "word_ids": rng.integers(1, 30, 12, np.int32),
        "character_ids": rng.integers(0, 2048, (12, 16), np.int32),
        "premise": sentences(premise_lengths),
        "hypothesis": sentences(hypothesis_lengths),
        "premise_row": rng.permutation(len(hypothesis_lengths)).astype(np.int32) % premises,
        "image_features": rng.normal(size=(premises, 5)).astype(np.float32),
        "has_image": np.arange(premises) != 1,
    }
