"""Fine-tunes an encoder's last block to predict the words of each photo's premises.

The paper fine-tunes VGG19 apart from the inference model (section 3.3), on an objective that it
does not give.
"""

import dataclasses
import json
import math
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

import keras
import numpy as np
import tensorflow as tf

from data_pipelines.base import atomic, console
from data_pipelines.base.cache import cache_folder
from data_pipelines.base.errors import CadanError
from data_pipelines.images import networks, siglip
from data_pipelines.images.encoders import CHUNK, Encoder
from data_pipelines.images.last_block import LastBlock, Schedule
from data_pipelines.images.photo_words import Photo, Split, word_targets
from data_pipelines.images.photos import UnusablePhoto, decode_photo, read_photo
from data_pipelines.images.word_head import prior_logits, word_losses

_REPORT = "finetuning.json"


@dataclasses.dataclass(frozen=True)
class Report:
    """Losses are means over the held-out photos, in nats summed over the words."""

    encoder: str
    settings: Schedule
    photos: dict[str, int]
    words: int
    best_epoch: int
    """0 when no epoch beat the frozen encoder on the selection photos, so it is unchanged."""
    blind_loss: float
    frozen_loss: float
    finetuned_loss: float
    gain_ci95: tuple[float, float]


def finetune(
    encoder: Encoder, photos: Sequence[Photo], settings: Schedule, out: Path, overwrite: bool
) -> Report:
    """Writes the fine-tuned encoder to the folder `out`. `encoder` itself does not change."""
    check_can_finetune(encoder.name)
    with atomic.sole_writer(out):
        _refuse_occupied(out, overwrite)
        model = keras.models.clone_model(encoder.model, recursive=True)
        model.set_weights(encoder.model.get_weights())
        # It has no name, so nothing is left behind by a kill. /tmp is often memory.
        with tempfile.TemporaryFile(dir=cache_folder("finetuning")) as scratch:
            usable, activations = _run_trunk(model, photos, scratch)
            block = LastBlock(model.get_layer(networks.LAST_BLOCK), activations)
            report = _train_and_score(encoder.name, block, usable, len(photos), settings)
        with atomic.whole_folder(out) as folder:
            Encoder(encoder.name, model, encoder.source).save(folder)
            (folder / _REPORT).write_text(json.dumps(dataclasses.asdict(report), indent=2) + "\n")
    return report


def check_can_finetune(name: str) -> None:
    if name == siglip.NAME:
        raise CadanError(
            f"--image_encoder {name}: only a convolutional encoder can be fine-tuned here "
            f"({', '.join(networks.PRETRAINED)}). To fit cadan_en to your photos, give pairs that "
            "have them to `cadan finetune`."
        )


def _refuse_occupied(out: Path, overwrite: bool) -> None:
    if (out / _REPORT).is_file():
        if not overwrite:
            raise CadanError(
                f"{out} already holds a fine-tuned encoder. Pass --overwrite, or another --out."
            )
    elif out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise CadanError(f"{out} holds something other than an encoder. Choose another --out.")


def _run_trunk(
    model: keras.Model, photos: Sequence[Photo], scratch: IO[bytes]
) -> tuple[list[Photo], np.ndarray]:
    """The usable photos and the frozen trunk's output for each, mapped from `scratch`."""
    normalise, trunk = model.get_layer(networks.NORMALISE), model.get_layer(networks.TRUNK)

    @tf.function(input_signature=[tf.TensorSpec(model.input_shape)], autograph=False)
    def run(pixels: tf.Tensor) -> tf.Tensor:
        return tf.saturate_cast(trunk(normalise(pixels), training=False), tf.float16)

    usable: list[Photo] = []
    with console.progress(what="Running the trunk", unit="photos", total=len(photos)) as bar:
        for start in range(0, len(photos), CHUNK):
            chunk = photos[start : start + CHUNK]
            if pixels := dict(_decoded(chunk, size=model.input_shape[1])):
                last = run(tf.stack(list(pixels.values()))).numpy()
                _append(scratch, last)
                usable += pixels
            bar.update(len(chunk))
    if not usable:
        raise CadanError("None of the photos can be used, for the reasons above.")
    return usable, np.memmap(scratch, np.float16, "r", shape=(len(usable), *last.shape[1:]))


def _decoded(photos: Sequence[Photo], size: int) -> Iterator[tuple[Photo, tf.Tensor]]:
    for photo in photos:
        try:
            yield photo, decode_photo(read_photo(photo.path), size)
        except UnusablePhoto as reason:
            console.notice(f"{photo.path}: skipped. {reason}")


def _append(scratch: IO[bytes], activations: np.ndarray) -> None:
    try:
        scratch.write(activations.tobytes())
        scratch.flush()
    except OSError as error:
        raise CadanError(
            f"{cache_folder('finetuning')}: cannot keep {activations[0].nbytes:,} bytes for each "
            f"photo ({error.strerror}). Set CADAN_CACHE to a larger disk, or lower --max_photos."
        ) from None


def _train_and_score(
    name: str, block: LastBlock, photos: Sequence[Photo], offered: int, settings: Schedule
) -> Report:
    split = Split.of(photos)
    targets = word_targets(photos, split)
    frozen = block.probe(0, targets, split)
    best = block.train(frozen, targets, split, settings)
    blind = word_losses(prior_logits(targets[split.train]), targets[split.held_out])

    gains = frozen.held_out_losses - best.held_out_losses
    margin = 1.96 * gains.std(ddof=1) / math.sqrt(len(gains))
    counts = {part: len(rows) for part, rows in vars(split).items()}
    return Report(
        encoder=name,
        settings=settings,
        photos=counts | {"unusable": offered - len(photos)},
        words=targets.shape[1],
        best_epoch=best.epoch,
        blind_loss=float(blind.mean()),
        frozen_loss=float(frozen.held_out_losses.mean()),
        finetuned_loss=float(best.held_out_losses.mean()),
        gain_ci95=(float(gains.mean() - margin), float(gains.mean() + margin)),
    )
