"""Writes a SavedModel, and puts it live as the next version under a base folder."""

import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

from data_pipelines.base import atomic, console
from data_pipelines.base.errors import CadanError
from data_pipelines.images import formats
from data_pipelines.readers.limits import MAX_PHOTO_BYTES, MAX_SENTENCE_BYTES
from export.saving import guards
from export.saving.extras import write_extras
from export.saving.signatures import Servable
from export.store.card import absent_encoder, read_card, write_card
from export.store.versions import GRAPH_FILE, version_folders

INTERFACE = (
    "labels",
    "image_encoder",
    "holds_encoder",
    "feature_size",
    "no_premise",
    "xla",
    "limits",
)
"""The keys of a model card that describe the export itself."""


def publish(
    servable: Servable,
    base: Path,
    description: Mapping[str, Any],
    check: Callable[[Path, Path | None], None],
) -> Path:
    """Adds a version under `base`, and gives its folder.

    A server picks a version up within a second, so first `check` gets its scratch folder and
    the live version's folder, if there is one, and may refuse it by raising.
    """
    with atomic.sole_writer(base):
        folders = version_folders(base)
        live = folders[max(folders)] if folders else None
        if live:
            _check_compatible(_interface(servable), live)
        elif base.exists() and any(not child.name.startswith(".") for child in base.iterdir()):
            raise CadanError(
                f"{base}: this folder holds something other than an export. Choose another --out."
            )
        version = base / str(max(folders, default=0) + 1)
        with atomic.whole_folder(version) as scratch:
            write_version(servable, scratch, description)
            check(scratch, live)
    return version


def write_version(servable: Servable, folder: Path, description: Mapping[str, Any]) -> None:
    write_saved_model(servable, folder)
    write_extras(folder, servable)
    write_card(folder, {**description, **_interface(servable)})


def write_saved_model(servable: Servable, folder: Path) -> None:
    # A Keras model inside a plain tf.Module reloads in Python, but not in TF Serving's loader.
    # The archive finds the variables that its endpoints use. Tracking their models as well would
    # store every weight twice.
    archive = keras.export.ExportArchive()
    archive.track(servable.tokenizer)
    archive.track(servable.vocabulary)
    for name, (function, specs) in servable.signatures().items():
        archive.add_endpoint(name, _traced_once(function, specs))
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    archive.write_out(str(folder), options, verbose=False)
    _mark_classify(folder / GRAPH_FILE)


def _traced_once(function: Callable[..., Any], specs: list[tf.TensorSpec]) -> Callable[..., Any]:
    """Saving traces an endpoint again and stores both graphs, so it gets only a call to trace."""
    graph = tf.function(function, specs, autograph=False).get_concrete_function()
    call = functools.wraps(function)(lambda *inputs, **named: graph(*inputs, **named))
    return tf.function(call, specs, autograph=False)


def _mark_classify(path: Path) -> None:
    """TensorFlow 2 marks every signature as a prediction, and `:classify` may check the mark."""
    saved = saved_model_pb2.SavedModel.FromString(path.read_bytes())
    saved.meta_graphs[0].signature_def["classify"].method_name = tf.saved_model.CLASSIFY_METHOD_NAME
    path.write_bytes(saved.SerializeToString(deterministic=True))


def _interface(servable: Servable) -> dict[str, Any]:
    encoder = servable.encoder
    return {
        "labels": list(servable.labels),
        "image_encoder": encoder.identity if encoder else servable.absent_encoder,
        "holds_encoder": encoder is not None,
        "feature_size": servable.feature_size,
        "no_premise": servable.no_premise,
        "xla": servable.xla,
        "limits": {
            "premise_tokens_read": servable.lengths.premise,
            "hypothesis_tokens_read": servable.lengths.hypothesis,
            "sentence_bytes": MAX_SENTENCE_BYTES,
            "rows": guards.MAX_ROWS,
            "image_bytes": MAX_PHOTO_BYTES,
            "image_megapixels": formats.MAX_MEGAPIXELS,
        },
    }


def _check_compatible(card: Mapping[str, Any], live: Path) -> None:
    """Clients rely on the order of the labels, and keep the features of `embed_image`."""

    def photos(card: Mapping[str, Any]) -> str:
        if encoder := card["image_encoder"]:
            return f"the image encoder {encoder['name']} ({encoder['fingerprint'][:12]})"
        return (
            f"{card['feature_size']} precomputed features" if card["feature_size"] else "no images"
        )

    def labels(card: Mapping[str, Any]) -> str:
        return f"the labels {card['labels']}"

    before = read_card(live)
    for describe in (labels, photos):
        if describe(before) != describe(card):
            raise CadanError(
                f"{live}: the live version has {describe(before)}, and this run has "
                f"{describe(card)}. That would break its clients. Export to another --out."
            )
    if absent_encoder(card) and not absent_encoder(before):
        console.notice(
            f"warning: {live} holds the image encoder and the new version does not, "
            "so TF Serving will refuse photos from now on."
        )
