"""Starts a model from a trained one's weights, with new words and other labels."""

import keras
import numpy as np

from cadan_tf.layers import Grounding, ImageContext, Relations, Verdict
from cadan_tf.runs import architectures
from cadan_tf.runs.bundle import Bundle
from cadan_tf.training.thesaurus import Thesaurus
from data_pipelines.base import console
from data_pipelines.base.errors import CadanError
from data_pipelines.dataset.stored import DataSet
from data_pipelines.text.vocabulary import RESERVED


class WarmStart:
    """`keeps_photos` says that the data set has none, and the parent's photo input stays."""

    def __init__(self, parent: Bundle, data: DataSet, keeps_photos: bool):
        self._parent, self._data = parent, data
        self._same_photos = keeps_photos or (
            (data.feature_size, data.image_encoder) == (parent.feature_size, parent.image_encoder)
        )
        self._model, _ = parent.load_best()
        self.table = architectures.word_table(self._model)
        relations, known = architectures.relations(self._model), set(parent.words)
        self._new_words = [word for word in data.words if word not in known]
        if relations and not (data.vectors_source or self.table is None or self.table.trainable):
            self._new_words = []  # It has learned what to make of an unknown word, not of noise.
        self.words = [*parent.words, *self._new_words]
        self.thesaurus = None
        if relations:
            facts = np.pad(relations.words.numpy(), [(0, len(self._new_words)), (0, 0)])
            self.thesaurus = Thesaurus(facts, relations.links.numpy())
        self.concept_sizes: dict[str, int] = {}  # For the new model's config.
        for layer in self._model.layers:
            if isinstance(layer, Grounding) and self._same_photos:
                table = layer.concepts
                self.concept_sizes = {"concepts": table.count, "compounds": table.compound_count}

    def initialise(self, model: keras.Model) -> None:
        """Copies every weight that still means the same. The others keep their fresh values."""
        layers = self._matching_layers(model)
        for old_layer, layer in layers:
            gives_logits = layer is layers[-1][1] or layer.name.endswith("logits")
            of_photos = isinstance(layer, ImageContext | Grounding | Verdict)
            fresh = of_photos and not self._same_photos
            for old, new in zip(old_layer.weights, layer.weights, strict=True):
                value = old.numpy()
                if old is self.table:
                    new.assign(np.vstack([value, self._new_vectors(value)]))
                elif isinstance(layer, Relations) or (fresh and new.name != "no_image"):
                    continue
                elif gives_logits:
                    new.assign(self._shared_labels(value, new.numpy()))
                elif isinstance(layer, Grounding) and new is layer.concepts.rows:
                    new.assign(np.pad(value, (0, len(self._new_words))))
                elif old.shape == new.shape:
                    new.assign(value)
                else:
                    raise self._mismatch(f"{old.path} is {old.shape} there and {new.shape} here")
        labels = [label for label in self._data.labels if label not in self._parent.labels]
        console.notice(
            f"Starting from {self._parent.name}, with {len(self._new_words):,} new words"
            + f", new labels ({', '.join(labels)})" * bool(labels)
            + " and a new image layer" * (not self._same_photos and self._data.feature_size > 0)
            + "."
        )

    def _matching_layers(self, model: keras.Model) -> list[tuple[keras.Layer, keras.Layer]]:
        """By name, which lets a network grow a photo's part. Unnamed layers go by their order."""
        old, new = ([x for x in m.layers if x.weights] for m in (self._model, model))
        named = {layer.name: layer for layer in new}
        if model.name == self._model.name and all(layer.name in named for layer in old):
            new = [named[layer.name] for layer in old]
        if list(map(type, old)) != list(map(type, new)):
            raise self._mismatch("its layers are not this model's")
        return list(zip(old, new, strict=True))

    def _new_vectors(self, table: np.ndarray) -> np.ndarray:
        """The new words' vectors, carried into the old table's space by the shared words."""
        vectors = self._data.vectors() if self._new_words else None
        rows = {word: row for row, word in enumerate(self._data.words) if word not in RESERVED}
        shared = [(rows[word], row) for row, word in enumerate(self._parent.words) if word in rows]
        if vectors is None or len(shared) < vectors.shape[1]:
            size = (len(self._new_words), table.shape[1])
            return np.random.default_rng(0).normal(0, table.std(), size)
        here, there = np.transpose(shared)
        mapping, *_ = np.linalg.lstsq(vectors[here], table[there])
        return vectors[[rows[word] for word in self._new_words]] @ mapping

    def _shared_labels(self, old: np.ndarray, new: np.ndarray) -> np.ndarray:
        if old.shape[:-1] != new.shape[:-1]:
            raise self._mismatch("its last hidden layer has another size")
        before, now = self._parent.labels, self._data.labels
        dropped = [column for column, label in enumerate(before) if label not in now]
        for column, label in enumerate(now):
            if label in before:
                new[..., column] = old[..., before.index(label)]
            elif dropped and len(set(now) - set(before)) == 1:  # Such as "not_entailment".
                new[..., column] = old[..., dropped].mean(axis=-1)
        return new

    def _mismatch(self, cause: str) -> CadanError:
        return CadanError(f"--init_from {self._parent.name}: {cause}. Keep its model and sizes.")
