"""The inputs that every model has."""

import keras
from keras import ops

from cadan_tf.layers import Dropout, ImageContext, WordEncoder
from cadan_tf.layers.tensor import Tensor
from cadan_tf.models.config import ModelConfig

WORD_LENGTH = 16


class Pairs:
    """A batch of pairs as Keras inputs, in which each distinct word and premise appears once.

    Attributes:
        premise: `[premises, time]` rows of `words()`, with 0 for padding.
        hypothesis: `[pairs, time]`, likewise.
        premise_mask: Where `premise` holds a word.
        hypothesis_mask: Where `hypothesis` holds a word.
        premise_row: `[pairs]`, the row of each pair's premise and photo.
        image_features: `[premises, width]`, what the image encoder made of their photos.
        has_image: `[premises]`, which of them have a photo.
    """

    def __init__(self, config: ModelConfig):
        self._config = config
        shapes = {
            "word_ids": ((), "int32"),
            "character_ids": ((WORD_LENGTH,), "int32"),
            "premise": ((None,), "int32"),
            "hypothesis": ((None,), "int32"),
            "premise_row": ((), "int32"),
            "image_features": ((max(config.feature_size, 1),), "float32"),
            "has_image": ((), "bool"),
        }
        self._inputs = {
            name: keras.Input(shape, dtype=dtype, name=name)
            for name, (shape, dtype) in shapes.items()
        }
        self.premise = self._inputs["premise"]
        self.hypothesis = self._inputs["hypothesis"]
        self.premise_row = self._inputs["premise_row"]
        self.image_features = self._inputs["image_features"]
        self.has_image = self._inputs["has_image"]
        self.premise_mask = ops.not_equal(self.premise, 0)
        self.hypothesis_mask = ops.not_equal(self.hypothesis, 0)

    @property
    def sentences(self) -> list[Tensor]:
        return [self.premise, self.hypothesis]

    @property
    def masks(self) -> list[Tensor]:
        return [self.premise_mask, self.hypothesis_mask]

    @property
    def spellings(self) -> list[Tensor]:
        """Each distinct word's id `[words]` and characters `[words, 16]`."""
        return [self._inputs["word_ids"], self._inputs["character_ids"]]

    def words(self) -> Tensor:
        """`[words, width]`: each distinct word's vector and character features. Call it once."""
        config = self._config
        encoder = WordEncoder(
            config.vocabulary_size,
            config.word_size,
            config.train_words,
            filters=config.character_filters,
            name="word_encoder",
        )
        words = encoder(*self.spellings)
        return Dropout(config.dropout, name="word_dropout")(words)

    def image(self) -> Tensor:
        """`[premises, context_size]`: the image vector c of each premise. Call it once."""
        config = self._config
        context = ImageContext(config.context_size, config.image_dropout, name="image_context")
        return context(self.image_features, self.has_image)

    def per_pair(self, per_premise: Tensor) -> Tensor:
        """`[premises, ...]` -> `[pairs, ...]`."""
        return ops.take(per_premise, self.premise_row, axis=0)

    def model(self, name: str, logits: Tensor, **attention: Tensor) -> keras.Model:
        """The model from these inputs to `[pairs, labels]` logits.

        Each attention map is `[pairs, time]`, and is named `premise_..._attention` or
        `hypothesis_..._attention` after the sentence that it weighs. A model may also give
        `hypothesis_photo_support`, from -1 to 1.
        """
        return keras.Model(self._inputs, {"logits": logits, **attention}, name=name)
