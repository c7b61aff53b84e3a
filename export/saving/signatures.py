"""What an export computes: raw strings and image bytes in, answers out."""

import dataclasses
import functools
from collections.abc import Callable, Sequence

import keras
import tensorflow as tf

from data_pipelines.batching.packing import (
    Lengths,
    Shape,
    Tensors,
    inputs_of,
    pack,
    pad,
    token_matrix,
)
from data_pipelines.images.encoders import Encoder
from data_pipelines.text.tokenizer import Tokenizer
from data_pipelines.text.vocabulary import UNKNOWN, Vocabulary
from export.saving import guards
from export.saving.examples import parse_examples

Features = tuple[tf.Tensor, tf.Tensor]  # Features, and whether each row has any.
Signature = tuple[Callable[..., Tensors], list[tf.TensorSpec]]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Servable:
    """A model with all that surrounds it. The model is known only by its inputs and outputs."""

    model: keras.Model
    tokenizer: Tokenizer
    vocabulary: Vocabulary
    labels: Sequence[str]
    lengths: Lengths
    feature_size: int  # 0 for a model that takes no notice of images.
    encoder: Encoder | None = None
    absent_encoder: dict[str, str] | None = None  # The name and fingerprint of one left out.
    temperature: float = 1.0
    no_premise: bool = False
    xla: bool = False
    spare_row: bool = True  # See `_with_spare_row`. A stack of matrices is quicker without.

    def signatures(self) -> dict[str, Signature]:
        def strings(*names: str) -> list[tf.TensorSpec]:
            return [tf.TensorSpec([None], tf.string, name) for name in names]

        signatures: dict[str, Signature] = {
            "serving_default": (self.serving_default, strings("premise", "hypothesis", "image")),
            "text": (self.text, strings("premise", "hypothesis")),
            "explain": (self.explain, strings("premise", "hypothesis", "image")),
            "classify": (self.classify, strings("inputs")),
        }
        if self.feature_size:
            specs = [
                *strings("premise", "hypothesis"),
                tf.TensorSpec([None, self.feature_size], tf.float32, "image_features"),
                tf.TensorSpec([None], tf.bool, "has_image"),
            ]
            signatures["features"] = (self.features, specs)
            if self.absent_encoder:
                signatures["explain_features"] = (self.explain_features, specs)
        if self.encoder or self.absent_encoder:
            signatures["embed_image"] = (self.embed_image, strings("image"))
        return signatures

    def serving_default(
        self, premise: tf.Tensor, hypothesis: tf.Tensor, image: tf.Tensor
    ) -> Tensors:
        return self._answer(self._outputs(*self._read_image(premise, hypothesis, image)))

    def text(self, premise: tf.Tensor, hypothesis: tf.Tensor) -> Tensors:
        with tf.control_dependencies(guards.request(premise, hypothesis)):
            tokenized = self._tokenize(premise, hypothesis)
        return self._answer(self._outputs(tokenized, None))

    def features(
        self,
        premise: tf.Tensor,
        hypothesis: tf.Tensor,
        image_features: tf.Tensor,
        has_image: tf.Tensor,
    ) -> Tensors:
        read = self._read_features(premise, hypothesis, image_features, has_image)
        return self._answer(self._outputs(*read))

    def embed_image(self, image: tf.Tensor) -> Tensors:
        with tf.control_dependencies([guards.row_count(tf.size(image))]):
            if photos := self._photos(image):
                return {"image_features": photos[0]}
            return {"image_features": tf.zeros([tf.size(image), self.feature_size])}

    def classify(self, inputs: tf.Tensor) -> Tensors:
        scores = self.serving_default(**parse_examples(inputs))["probabilities"]
        return {"classes": tf.tile([list(self.labels)], [tf.size(inputs), 1]), "scores": scores}

    def explain(self, premise: tf.Tensor, hypothesis: tf.Tensor, image: tf.Tensor) -> Tensors:
        return self._explained(*self._read_image(premise, hypothesis, image))

    def explain_features(
        self,
        premise: tf.Tensor,
        hypothesis: tf.Tensor,
        image_features: tf.Tensor,
        has_image: tf.Tensor,
    ) -> Tensors:
        return self._explained(*self._read_features(premise, hypothesis, image_features, has_image))

    def _read_image(
        self, premise: tf.Tensor, hypothesis: tf.Tensor, image: tf.Tensor
    ) -> tuple[list[tf.Tensor], Features | None]:
        with tf.control_dependencies(guards.request(premise, hypothesis, image=image)):
            return self._tokenize(premise, hypothesis), self._photos(image)

    def _read_features(
        self, premise: tf.Tensor, hypothesis: tf.Tensor, features: tf.Tensor, has_image: tf.Tensor
    ) -> tuple[list[tf.Tensor], Features]:
        checks = guards.request(premise, hypothesis, image_features=features, has_image=has_image)
        with tf.control_dependencies([*checks, guards.finite(features)]):
            photos = tf.identity(features), tf.identity(has_image)
            return self._tokenize(premise, hypothesis), photos

    def _explained(self, tokenized: list[tf.Tensor], photos: Features | None) -> Tensors:
        outputs = self._outputs(tokenized, photos)
        explained = self._answer(outputs)
        for side, texts, limit in zip(Lengths._fields, tokenized, self.lengths, strict=True):
            length = tf.cast(tf.strings.split(texts).row_lengths(), tf.int32)
            with tf.control_dependencies([guards.explainable(length)]):
                tokens = token_matrix(texts, tf.int32.max)
            explained |= {
                f"{side}_tokens": tokens,
                f"{side}_length": length,
                f"{side}_read": tf.minimum(length, limit),
                f"{side}_known": tf.not_equal(self.vocabulary.word_ids(tokens), UNKNOWN),
            }
            width = tf.shape(tokens)[1]
            for name, weights in outputs.items():
                if name.startswith(f"{side}_"):
                    explained[name] = tf.pad(weights, [[0, 0], [0, width]])[:, :width]
        return explained

    def _tokenize(self, premise: tf.Tensor, hypothesis: tf.Tensor) -> list[tf.Tensor]:
        premise = tf.zeros_like(premise) if self.no_premise else premise
        distinct, rows = tf.unique(tf.concat([premise, hypothesis], 0))
        return tf.split(tf.gather(self._spaced(distinct), rows), 2)

    def _photos(self, image: tf.Tensor) -> Features | None:
        if self.encoder:
            return self.encoder.embed(image), tf.not_equal(image, "")
        if self.absent_encoder:
            guards.no_image(image, guards.ENCODER_LEFT_OUT)
        elif self.feature_size:
            guards.no_image(image, guards.PRECOMPUTED)
        return None

    def _outputs(self, tokenized: list[tf.Tensor], photos: Features | None) -> Tensors:
        """Runs the model. Rows with the same premise and photo share their encoding."""
        premise, hypothesis = tokenized
        if photos is None:
            premises, premise_row = tf.unique(premise)
            taken = self.model.input.get("image_features")
            width = 1 if taken is None else taken.shape[1]
            count = tf.size(premises)
            photos = tf.zeros([count, width]), tf.zeros([count], tf.bool)
        else:
            features, has_image = photos
            digest = tf.bitcast(tf.fingerprint(features), tf.int64)
            photo = tf.strings.as_string(tf.where(has_image, digest, 0))
            keys, premise_row = tf.unique(tf.strings.join([photo, premise], " "))
            rows = tf.math.unsorted_segment_min(
                tf.range(tf.size(photo)), premise_row, tf.size(keys)
            )
            premises = tf.gather(premise, rows)
            photos = tf.gather(features, rows), tf.gather(has_image, rows)
        batch = pack(self.vocabulary, self.lengths, premises, *photos, hypothesis, premise_row)
        if self.xla:
            batch = pad(batch, self._rounded_shape(batch))
        else:
            batch = _with_spare_row(
                batch, 1 if self.spare_row else 1 - tf.minimum(tf.size(hypothesis), 1)
            )
        outputs = self._network(inputs_of(self.model, batch))
        return {name: output[: tf.size(hypothesis)] for name, output in outputs.items()}

    @functools.cached_property
    def _spaced(self) -> Callable[[tf.Tensor], tf.Tensor]:
        return tf.function(
            self.tokenizer.__call__, [tf.TensorSpec([None], tf.string)], autograph=False
        )

    @functools.cached_property
    def _network(self) -> Callable[[Tensors], Tensors]:
        """Traced once, and stored once, for all the signatures."""
        spec = {name: tf.TensorSpec(x.shape, x.dtype) for name, x in self.model.input.items()}
        forward = lambda inputs: self.model(inputs, training=False)  # noqa: E731
        return tf.function(forward, [spec], jit_compile=self.xla or None, autograph=False)

    def _rounded_shape(self, batch: Tensors) -> Shape:
        """XLA compiles for each shape, so a request is padded to one of few."""
        pairs, hypothesis_length = tf.unstack(tf.shape(batch["hypothesis"]))
        longest = tf.maximum(tf.shape(batch["premise"])[1], hypothesis_length)
        length, pairs = _power_of_two(tf.maximum(longest, 16)), _power_of_two(pairs)
        words = _power_of_two(tf.maximum(tf.size(batch["word_ids"]), 8 * pairs + 24))
        return Shape(length, length, pairs, pairs, words)

    def _answer(self, outputs: Tensors) -> Tensors:
        probabilities = tf.nn.softmax(tf.cast(outputs["logits"], tf.float32) / self.temperature)
        label = tf.gather(list(self.labels), tf.argmax(probabilities, axis=1))
        return {"label": label, "probabilities": probabilities}


def _power_of_two(least: tf.Tensor) -> tf.Tensor:
    powers = tf.constant([2**exponent for exponent in range(31)])
    return tf.reduce_min(powers[powers >= least])


def _with_spare_row(batch: Tensors, rows: int | tf.Tensor) -> Tensors:
    """TensorFlow multiplies one row by a matrix several times more slowly than it does two.

    A request without rows needs one in any case.
    """
    return {
        name: tf.pad(tensor, [[0, rows]] + [[0, 0]] * (tensor.shape.rank - 1))
        if name not in ("word_ids", "character_ids")
        else tensor
        for name, tensor in batch.items()
    }
