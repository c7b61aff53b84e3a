"""A trained network with all that it needs to answer. A run is one, and so is a shipped model."""

import abc
import dataclasses
from pathlib import Path
from typing import Any

import keras

from cadan_tf.layers import BidirectionalGRU
from cadan_tf.runs.settings import Settings
from data_pipelines.batching.batches import Batcher
from data_pipelines.batching.packing import Tensors
from data_pipelines.images.encoders import Encoder, fetch_encoder
from data_pipelines.text.tokenizer import Tokenizer
from data_pipelines.text.vocabulary import Vocabulary
from export.saving.signatures import Servable


@dataclasses.dataclass(frozen=True)
class Best:
    """What is known of the best model."""

    epoch: int
    dev: dict[str, Any]
    temperature: float
    trainable_parameters: int


class Bundle(abc.ABC):
    """Opening one makes no tensor, so that a `tf.distribute` strategy can still be set up."""

    name: str  # As the user gave it.
    settings: Settings
    labels: list[str]
    no_premise: bool = False
    feature_size: int = 0
    image_encoder: dict[str, str] | None = None  # Its name and fingerprint.
    encoder_folder: Path | None = None  # None for a published one, which is fetched by name.

    @property
    @abc.abstractmethod
    def words(self) -> list[str]: ...

    @property
    @abc.abstractmethod
    def tokenizer(self) -> Tokenizer: ...

    @abc.abstractmethod
    def load_best(self) -> tuple[keras.Model, Best]: ...

    @abc.abstractmethod
    def card(self) -> dict[str, Any]:
        """Where the model comes from and how good it is, for an export's model card."""

    @abc.abstractmethod
    def sample(self) -> Tensors:
        """A batch as `Batcher.for_answering` gives it, on which an export is checked."""

    def batcher(self, image_control: str | None = None) -> Batcher:
        """Batches as this model reads them; by default under the image control of its training."""
        return Batcher(
            Vocabulary(self.words),
            self.settings.lengths,
            self.feature_size,
            len(self.labels),
            image_control or self.settings.image_control,
        )

    @property
    def sees_images(self) -> bool:
        return bool(self.feature_size) and self.settings.image_control != "none"

    def servable(self, xla: bool = False, with_encoder: bool = True) -> Servable:
        model, best = self.load_best()
        named, encoder = self.image_encoder if self.sees_images else None, None
        if named and with_encoder:
            folder = self.encoder_folder
            encoder = Encoder.open(folder) if folder else fetch_encoder(named)
        return Servable(
            model=model,
            tokenizer=self.tokenizer,
            vocabulary=Vocabulary(self.words),
            labels=self.labels,
            lengths=self.settings.lengths,
            feature_size=self.feature_size * self.sees_images,
            encoder=encoder,
            absent_encoder=None if encoder else named,
            temperature=best.temperature,
            no_premise=self.no_premise,
            xla=xla,
            spare_row=not any(isinstance(layer, BidirectionalGRU) for layer in model.layers),
        )
