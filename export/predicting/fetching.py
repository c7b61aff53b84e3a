"""Photos for a model that only names its image encoder, which is fetched at the first photo."""

import dataclasses
import functools
import hashlib
import threading
import weakref
from collections.abc import Callable, Mapping

import numpy as np
import tensorflow as tf

from data_pipelines.base.graph_errors import plain_message
from export.predicting.model import BadInput, Columns, Model
from export.saving import guards
from export.saving.examples import parse_examples

PHOTOS_KEPT = 1024  # 3 MB of SigLIP's features.
_WITH_FEATURES = {"serving_default": "features", "explain": "explain_features"}


@dataclasses.dataclass
class _Kept:
    """A photo's place in the cache. Those who ask at once wait for the first to fill it."""

    lock: threading.Lock = dataclasses.field(default_factory=threading.Lock)
    features: np.ndarray | None = None


class LazyEncoder:
    """A published encoder, with the features of the photos that it last saw. Get it by `shared`."""

    def __init__(self, identity: Mapping[str, str]) -> None:
        self._identity = identity
        self._embed: Callable[[list[bytes]], tf.Tensor] | None = None
        self._loading = threading.Lock()
        self._kept = functools.lru_cache(PHOTOS_KEPT)(lambda digest: _Kept())

    @property
    def is_loaded(self) -> bool:
        return self._embed is not None

    def load(self) -> Callable[[list[bytes]], tf.Tensor]:
        """Downloads it if need be. After a failure, the next call tries again."""
        with self._loading:
            if self._embed is None:
                from data_pipelines.images.encoders import fetch_encoder  # Text never needs Keras.

                embed = fetch_encoder(self._identity).embed
                embed([b""])  # Traces and optimises the graph.
                self._embed = embed
            return self._embed

    def features(self, photo: bytes) -> np.ndarray:
        kept = self._kept(hashlib.sha256(photo).digest())
        with kept.lock:
            if kept.features is None:
                try:
                    [kept.features] = self.load()([photo]).numpy()
                except tf.errors.InvalidArgumentError as error:
                    raise BadInput(plain_message(error)) from None
            return kept.features


_IN_USE: weakref.WeakValueDictionary[str, LazyEncoder] = weakref.WeakValueDictionary()


def shared(identity: Mapping[str, str]) -> LazyEncoder:
    """One for all the open models that name it, so that a server's next version finds it loaded."""
    return _IN_USE.setdefault(identity["fingerprint"], LazyEncoder(identity))


class EncoderNeeded(Exception):
    """Raised for a caller that will not wait: it loads `encoder` elsewhere, and asks again."""

    def __init__(self, encoder: LazyEncoder) -> None:
        self.encoder = encoder


def answer_photos(
    model: Model, encoder: LazyEncoder, signature: str, inputs: Columns, wait: bool = True
) -> Columns | None:
    """What `model` would answer if it held its encoder. None if its graph can reply unaided."""
    columns = _with_photos(signature, inputs)
    if columns is None:
        return None
    if not (wait or encoder.is_loaded):
        raise EncoderNeeded(encoder)
    photos = columns.pop("image")
    found = {photo: encoder.features(photo) for photo in dict.fromkeys(photos) if photo}
    blank = np.zeros_like(next(iter(found.values())))
    features = {"image_features": np.stack([found.get(photo, blank) for photo in photos])}
    if signature == "embed_image":
        return features
    columns |= features | {"has_image": photos != b""}
    if signature == "classify":
        classes = np.array([[label.encode() for label in model.labels]] * len(photos), object)
        return {"classes": classes, "scores": model.run("features", columns)["probabilities"]}
    return model.run(_WITH_FEATURES[signature], columns)


def _with_photos(signature: str, inputs: Columns) -> Columns | None:
    """The columns of a sound request that has a photo. The graph has the words for an unsound."""
    if signature == "classify":
        try:
            parsed = parse_examples(np.asarray(inputs["inputs"], object))
        except (ValueError, tf.errors.InvalidArgumentError):
            return None
        columns = {name: np.asarray(column.numpy(), object) for name, column in parsed.items()}
    elif signature in _WITH_FEATURES:
        columns = {n: np.asarray(inputs[n], object) for n in ("premise", "hypothesis", "image")}
    elif signature == "embed_image":
        columns = {"image": np.asarray(inputs["image"], object)}
    else:
        return None
    photos = columns["image"]
    aligned = all(column.shape == (photos.size,) for column in columns.values())
    return columns if aligned and photos.size <= guards.MAX_ROWS and any(photos) else None
