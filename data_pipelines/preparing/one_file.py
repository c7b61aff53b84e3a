"""Prepares one more pair file the way that an existing data set was prepared."""

import contextlib
import dataclasses
import tempfile
from collections.abc import Iterator
from pathlib import Path

from data_pipelines.base.errors import CadanError
from data_pipelines.dataset.stored import DataSet
from data_pipelines.preparing.builder import write_shards
from data_pipelines.preparing.intake import Intake
from data_pipelines.preparing.photos import EncodedPhotos, Photos, PrecomputedPhotos
from data_pipelines.preparing.staging import Staging
from data_pipelines.readers import ReadOptions

_SPLIT = "input"


@contextlib.contextmanager
def shards_of(
    source: str, options: ReadOptions, like: DataSet, image_features: str | None = None
) -> Iterator[tuple[list[str], dict[str, int]]]:
    """Yields the paths of temporary shards, and the counts of the rows that were skipped."""
    options = dataclasses.replace(options, no_premise=options.no_premise or like.no_premise)
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.closing(Staging(Path(folder, "pairs.sqlite"))) as staging,
    ):
        intake = Intake(staging, options, like.tokenizer, _photos(like, image_features))
        intake.read(_SPLIT, source)
        intake.check_labels(like.labels)
        intake.encode_photos()
        intake.report_skips()
        if not staging.count_records(_SPLIT):
            raise CadanError(f"{source}: it has no usable labelled pair.")
        names, _ = write_shards(staging, [_SPLIT], like.labels, Path(folder))
        yield [str(Path(folder, name)) for name in names[_SPLIT]], intake.skipped(_SPLIT)


def _photos(like: DataSet, image_features: str | None) -> Photos:
    if not like.feature_size:
        return Photos()
    if not image_features:
        return EncodedPhotos(like.encoder)
    photos = PrecomputedPhotos(image_features)
    if photos.file.feature_size != like.feature_size:
        raise CadanError(
            f"{image_features}: its features have {photos.file.feature_size} entries, and the "
            f"model takes {like.feature_size}. Use the encoder that it was trained with."
        )
    return photos
