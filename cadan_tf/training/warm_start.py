"""Starts a model from an earlier run's weights, with new words and other labels."""

import keras
import numpy as np

from cadan_tf.layers import ImageContext, Relations
from cadan_tf.runs import architectures
from cadan_tf.runs.run import Run
from cadan_tf.training.thesaurus import Thesaurus
from data_pipelines.base import console
from data_pipelines.base.errors import CadanError
from data_pipelines.dataset.stored import DataSet
from data_pipelines.text.vocabulary import RESERVED


class WarmStart:
    def __init__(self, path: str, data: DataSet):
        self._run, self._data = Run(path), data
        self._model, _ = self._run.load_best()
        self.table = architectures.word_table(self._model)
        known = set(self._run.words)
        self._new_words = [word for word in data.words if word not in known]
        self.words = [*self._run.words, *self._new_words]
        self.thesaurus = None
        if relations := architectures.relations(self._model):
            known_words = np.pad(relations.words.numpy(), [(0, len(self._new_words)), (0, 0)])
            self.thesaurus = Thesaurus(known_words, relations.links.numpy())

    def initialise(self, model: keras.Model) -> None:
        """Copies every weight that still means the same. The others keep their fresh values."""
        old_data = self._run.data
        same_photos = self._data.feature_size == old_data.feature_size and (
            self._data.image_encoder == old_data.image_encoder
        )
        old_layers, layers = ([x for x in m.layers if x.weights] for m in (self._model, model))
        if [type(layer) for layer in old_layers] != [type(layer) for layer in layers]:
            raise self._mismatch("its layers are not this model's")
        for old_layer, layer in zip(old_layers, layers, strict=True):
            if isinstance(layer, Relations):
                continue
            for old, new in zip(old_layer.weights, layer.weights, strict=True):
                value = old.numpy()
                if old is self.table:
                    new.assign(np.vstack([value, self._new_vectors(value)]))
                elif layer is layers[-1]:
                    new.assign(self._shared_labels(value, new.numpy()))
                elif isinstance(layer, ImageContext) and not same_photos and new.name != "no_image":
                    continue
                elif old.shape == new.shape:
                    new.assign(value)
                else:
                    raise self._mismatch(f"{old.path} is {old.shape} there and {new.shape} here")
        labels = [label for label in self._data.labels if label not in old_data.labels]
        console.notice(
            f"Starting from {self._run.path}, with {len(self._new_words):,} new words"
            + f", new labels ({', '.join(labels)})" * bool(labels)
            + " and a new image layer" * (not same_photos and self._data.feature_size > 0)
            + "."
        )

    def _new_vectors(self, table: np.ndarray) -> np.ndarray:
        """The new words' vectors, carried into the old table's space by the shared words."""
        vectors = self._data.vectors()
        rows = {word: row for row, word in enumerate(self._data.words) if word not in RESERVED}
        shared = [(rows[word], row) for row, word in enumerate(self._run.words) if word in rows]
        if vectors is None or len(shared) < vectors.shape[1]:
            size = (len(self._new_words), table.shape[1])
            return np.random.default_rng(0).normal(0, table.std(), size)
        here, there = np.transpose(shared)
        mapping, *_ = np.linalg.lstsq(vectors[here], table[there])
        return vectors[[rows[word] for word in self._new_words]] @ mapping

    def _shared_labels(self, old: np.ndarray, new: np.ndarray) -> np.ndarray:
        if old.shape[:-1] != new.shape[:-1]:
            raise self._mismatch("its last hidden layer has another size")
        for column, label in enumerate(self._data.labels):
            if label in self._run.data.labels:
                new[..., column] = old[..., self._run.data.labels.index(label)]
        return new

    def _mismatch(self, cause: str) -> CadanError:
        return CadanError(f"--init_from {self._run.path}: {cause}. Keep its model and sizes.")
