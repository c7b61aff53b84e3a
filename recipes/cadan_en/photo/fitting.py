"""Trains `Grounding` and `Evidence` alone. All that is before them is computed once."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from data_pipelines.base import console
from data_pipelines.text.vocabulary import UNKNOWN, character_ids

LENGTHS = (8, 12, 24)  # A batch is cut to one of these, so that XLA compiles three times.
BATCH_SIZE, EPOCHS, LEARNING_RATE, WEIGHT_DECAY = 128, 3, 3e-3, 0.1
WARM_UP = 100  # Steps.
TEXT_NOISE = 0.4  # The text model is surer of its own training pairs than it will be of others.
SUPPORT_WEIGHT = 1.0
TRUST = 0.78  # Training pairs are plainer than others, so the photo's evidence ends up discounted.


class Table(NamedTuple):
    """A row for each pair."""

    tokens: np.ndarray  # [pairs, time] rows of `Head.vectors`, with 0 for padding.
    measures: np.ndarray
    photos: np.ndarray
    text: np.ndarray  # The text model's logits.
    premise_share: np.ndarray  # How often it is shown with its premise.
    labels: np.ndarray
    support: np.ndarray  # [pairs, time] what each word should show, or NaN if that is not known.


class Head:
    """The photo's part of a `cadan_lexical` model, and the tokens that it will be given."""

    def __init__(self, model: keras.Model, words: Sequence[str], claims: Sequence[Sequence[str]]):
        self.grounding, self.evidence = map(model.get_layer, ("grounding", "photo_logits"))
        self.weights = self.grounding.trainable_weights + self.evidence.trainable_weights
        distinct = list(dict.fromkeys(["", *(token for claim in claims for token in claim)]))
        self._rows, self._ids = ({word: n for n, word in enumerate(x)} for x in (distinct, words))
        self.word_ids = np.array([self._ids.get(token, UNKNOWN) for token in distinct], np.int32)
        spellings = self.word_ids, character_ids(tf.constant(distinct))
        self.vectors = model.get_layer("word_table")(*spellings)

    def tokens(self, claims: Sequence[Sequence[str]]) -> np.ndarray:
        rows = [[self._rows[token] for token in claim] for claim in claims]
        return keras.utils.pad_sequences(rows, LENGTHS[-1], padding="post", truncating="post")

    def concepts_in(self, texts: Sequence[Sequence[str]]) -> list[set[int]]:
        rows_of = tf.function(self.grounding.concepts.rows_of, [tf.TensorSpec([1, None], tf.int32)])
        ids = ([self._ids.get(token, UNKNOWN) for token in text] for text in texts)
        return [set(rows_of([row]).numpy()[0].tolist()) for row in ids]

    def measure(self, tokens: np.ndarray, photos: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The concept of each token, and its measures."""
        concepts = self.grounding.concepts
        both = tf.function(
            lambda ids, x: (concepts.rows_of(ids), concepts(ids, x)), jit_compile=True
        )
        batches = tf.data.Dataset.from_tensor_slices((self.word_ids[tokens], photos)).batch(256)
        rows, measures = zip(*(both(*batch) for batch in batches), strict=True)
        return np.concatenate(rows), np.concatenate(measures)

    def answer(
        self, batch: Table, has_premise: tf.Tensor, training: bool
    ) -> tuple[tf.Tensor, tf.Tensor]:
        words, mask = tf.gather(self.vectors, batch.tokens), batch.tokens > 0
        findings, support = self.grounding.weigh(
            words, mask, batch.measures, batch.photos, training
        )
        return self.evidence(batch.text, findings, tf.ones_like(has_premise), has_premise), support

    def fit(self, table: Table, seed: int = 0) -> None:
        rng, weights = np.random.default_rng(seed), self.weights
        batches = [rows for _ in range(EPOCHS) for rows in _batches(table.tokens, rng)]
        rate = keras.optimizers.schedules.CosineDecay(
            0.0, len(batches) - WARM_UP, warmup_target=LEARNING_RATE, warmup_steps=WARM_UP
        )
        optimizer = keras.optimizers.AdamW(rate, WEIGHT_DECAY)
        optimizer.exclude_from_weight_decay(var_names=["bias"])
        optimizer.build(weights)

        @tf.function(jit_compile=True)
        def step(batch: Table, has_premise: tf.Tensor) -> None:
            with tf.GradientTape() as tape:
                logits, support = self.answer(batch, has_premise, training=True)
                loss = tf.nn.sparse_softmax_cross_entropy_with_logits(batch.labels, logits)
                known = tf.math.is_finite(batch.support)
                misses = support - tf.where(known, batch.support, support)
                loss += SUPPORT_WEIGHT * tf.reduce_sum(misses**2, axis=1) / LENGTHS[0]
                loss = tf.reduce_mean(loss)
            optimizer.apply(tape.gradient(loss, weights), weights)

        for rows, length in console.progress(batches, what="Training the photo", unit="steps"):
            batch = Table(*(column[rows] for column in table))
            noise = TEXT_NOISE * rng.standard_normal(batch.text.shape, np.float32)
            cut = {x: getattr(batch, x)[:, :length] for x in ("tokens", "measures", "support")}
            has_premise = rng.random(len(rows)) < batch.premise_share
            step(batch._replace(text=batch.text + noise, **cut), has_premise)
        self.evidence.kernel.assign(TRUST * self.evidence.kernel)


def _batches(tokens: np.ndarray, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, int]]:
    """An epoch's full batches in a random order, each with its length."""
    sizes = np.searchsorted(LENGTHS, np.count_nonzero(tokens, axis=1))
    batches = []
    for size, length in enumerate(LENGTHS):
        rows = rng.permutation(np.flatnonzero(sizes == size))
        full = rows[len(rows) % BATCH_SIZE :].reshape(-1, BATCH_SIZE)
        batches += [(batch, length) for batch in full]
    return (batches[number] for number in rng.permutation(len(batches)))
