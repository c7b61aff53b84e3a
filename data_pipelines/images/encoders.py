"""Frozen image encoders: the bytes of image files in, one feature vector each out."""

import dataclasses
import functools
import hashlib
import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path

import keras
import numpy as np
import safetensors
import tensorflow as tf

from data_pipelines.base import hub
from data_pipelines.base.errors import CadanError
from data_pipelines.images import decoding, networks, siglip

NAMES = (*networks.PRETRAINED, "tiny", siglip.NAME)
SIGLIP_VARIABLE = "CADAN_SIGLIP_WEIGHTS"
FORMAT_VERSION = 1
CHUNK = 8
"""Images encoded at once, which bounds memory: VGG19's first layers take 26 MB for each."""

_DESCRIPTION, _MODEL = "encoder.json", "encoder.keras"
_SIGLIP = siglip.MODEL, siglip.WEIGHTS


@dataclasses.dataclass(frozen=True, eq=False)
class Encoder:
    name: str
    model: keras.Model
    """[n, size, size, 3] in 0..255 -> [n, feature_size]."""
    source: str | None = None
    """The model on the hub that its weights started from, with the commit."""

    def __post_init__(self) -> None:
        self.model.trainable = False

    @property
    def size(self) -> int:
        return self.model.input_shape[1]

    @property
    def feature_size(self) -> int:
        return self.model.output_shape[-1]

    @property
    def resampling(self) -> str:
        """The filter with which a photo is brought to `size`."""
        return "bicubic" if self.name == siglip.NAME else "bilinear"

    @property
    def identity(self) -> dict[str, str]:
        """What data sets, runs and model cards record of it."""
        return {"name": self.name, "fingerprint": self.fingerprint}

    @functools.cached_property
    def fingerprint(self) -> str:
        """Changes with anything that changes the features: weights, scaling or decoding."""
        normalise = self.model.get_layer(networks.NORMALISE)
        digest = hashlib.sha256(f"{self.name} {self.size} {decoding.VERSION}".encode())
        digest.update(np.hstack([normalise.scale, normalise.offset]).astype("<f4").tobytes())
        for part in (networks.TRUNK, networks.LAST_BLOCK):
            # By name, since the order of parallel branches is Keras's to choose.
            for layer in sorted(self.model.get_layer(part).layers, key=lambda layer: layer.name):
                for weight in layer.get_weights():
                    digest.update(np.ascontiguousarray(weight, "<f4").data)
        return digest.hexdigest()

    @functools.cached_property
    def embed(self) -> Callable[[tf.Tensor], tf.Tensor]:
        """string [n] -> float32 [n, feature_size], with zeros for an empty string.

        It is traced once, so the signatures of an export share one copy of its graph.
        """
        signature = [tf.TensorSpec([None], tf.string, name="images")]
        return tf.function(self._embed, input_signature=signature, autograph=False)

    def _embed(self, images: tf.Tensor) -> tf.Tensor:
        # The empty string leads, so it is distinct image 0, whose features the loop starts with.
        distinct, rows = tf.unique(tf.concat([[""], images], axis=0))

        def add_chunk(features: tf.Tensor) -> list[tf.Tensor]:
            done = tf.shape(features)[0]
            pixels = tf.map_fn(
                lambda image: decoding.decode(image, self.size, self.resampling),
                distinct[done : done + CHUNK],
                fn_output_signature=tf.TensorSpec([self.size, self.size, 3]),
                parallel_iterations=1,
            )
            return [tf.concat([features, self.model(pixels, training=False)], axis=0)]

        [features] = tf.while_loop(
            lambda features: tf.shape(features)[0] < tf.size(distinct),
            add_chunk,
            [tf.zeros([1, self.feature_size])],
            shape_invariants=[tf.TensorShape([None, self.feature_size])],
            parallel_iterations=1,
        )
        return tf.gather(features, rows[1:])

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.model.save(folder / _MODEL)
        description = {"format_version": FORMAT_VERSION, "name": self.name, "source": self.source}
        (folder / _DESCRIPTION).write_text(json.dumps(description, indent=2) + "\n")

    @classmethod
    def open(cls, folder: Path) -> "Encoder":
        """Opens what `save` wrote, with no network and no KerasHub."""
        try:
            description = json.loads((folder / _DESCRIPTION).read_bytes())
            if description["format_version"] > FORMAT_VERSION:
                raise CadanError(
                    f"{folder}: this image encoder is in format {description['format_version']}, "
                    f"and this CADAN reads up to format {FORMAT_VERSION}. Upgrade CADAN."
                )
            model = keras.saving.load_model(folder / _MODEL)
            return cls(description["name"], model, description.get("source"))
        except CadanError:
            raise
        except Exception as error:  # JSON, zip, HDF5 and Keras each have errors of their own.
            raise CadanError(
                f"{folder}: the image encoder is missing or damaged ({_first_line(error)}). "
                "Copy the folder again, or repeat the command that made it."
            ) from error


def load_encoder(name: str, weights: str | None = None) -> Encoder:
    """The named encoder, with published weights or with those that `weights` names.

    That is `hf://MODEL[@REVISION]` or a folder: a KerasHub or timm preset, SigLIP's checkpoint,
    or a saved encoder, which names its own architecture.
    """
    if name not in NAMES:
        raise CadanError(f"--image_encoder {name}: choose one of {', '.join(NAMES)}.")
    if weights and Path(weights, _DESCRIPTION).expanduser().is_file():
        return Encoder.open(Path(weights).expanduser())
    if name == siglip.NAME:
        return _siglip(weights or os.environ.get(SIGLIP_VARIABLE) or siglip.MODEL)
    if weights is None:
        return Encoder(name, networks.tiny_network()) if name == "tiny" else _published(name)
    if weights.startswith(hub.SCHEME):
        return _from_hub(name, weights)
    return Encoder(name, _from_preset_folder(name, Path(weights).expanduser()))


def is_kept_by_name(identity: Mapping[str, str]) -> bool:
    """Whether data sets and runs only name the encoder. A copy of SigLIP would take 372 MB."""
    return identity["fingerprint"] == siglip.FINGERPRINT


def fetch_encoder(identity: Mapping[str, str]) -> Encoder:
    """The published encoder that a model names and does not hold."""
    encoder = load_encoder(identity["name"])
    if encoder.identity != identity:
        remedy = (
            f"Unset {SIGLIP_VARIABLE}, or set it to the file at {hub.url(*_SIGLIP)}."
            if is_kept_by_name(identity)
            else "Export its run again, with the encoder."
        )
        raise CadanError(
            f"This model was trained on the features of {encoder.name} with other weights than "
            f"those found here. {remedy}"
        )
    return encoder


def _siglip(address: str) -> Encoder:
    remedy = (
        f"Photos need SigLIP's weights (813 MB): download {hub.url(*_SIGLIP)} on any machine, "
        f"and set {SIGLIP_VARIABLE} to that file's path."
    )
    path, source = Path(address).expanduser(), None
    if address.startswith(hub.SCHEME):
        snapshot = hub.fetch(address, siglip.WEIGHTS, remedy=remedy)
        path, source = snapshot.folder, str(snapshot)
    try:
        model = siglip.network(path / siglip.WEIGHTS if path.is_dir() else path)
    except (OSError, TypeError, ValueError, safetensors.SafetensorError) as error:
        raise CadanError(
            f"{path}: it does not load as {siglip.NAME} ({_first_line(error)}). {remedy}"
        ) from error
    return Encoder(siglip.NAME, model, source)


def _published(name: str) -> Encoder:
    others = " or ".join(other for other in networks.PRETRAINED if other != name)
    remedy = (
        "Or download that model's files elsewhere and pass their folder as --image_weights, "
        f"or choose --image_encoder {others} (or tiny, which needs no download but only sees "
        "colours)."
    )
    return _from_hub(name, networks.PRETRAINED[name].preset, remedy)


def _from_hub(name: str, address: str, remedy: str = "") -> Encoder:
    model = hub.fetch(address, "config.json", "model.safetensors", remedy=remedy)
    return Encoder(name, _from_preset_folder(name, model.folder), str(model))


def _from_preset_folder(name: str, folder: Path) -> keras.Model:
    remedy = (
        "Give the output of `cadan finetune_images`, or a timm or KerasHub preset folder along "
        f"with its --image_encoder ({', '.join(networks.PRETRAINED)})."
    )
    if name not in networks.PRETRAINED or not (folder / "config.json").is_file():
        raise CadanError(f"--image_weights {folder}: no weights for {name} are there. {remedy}")
    try:
        return networks.pretrained_network(name, str(folder.resolve()))
    except Exception as error:
        raise CadanError(
            f"--image_weights {folder}: it does not load as {name} ({_first_line(error)}). {remedy}"
        ) from error


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
