"""`cadan prepare`: pair files, photos and vectors in, a data set out."""

import contextlib
import dataclasses
import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from data_pipelines.base import atomic, console, manifest
from data_pipelines.base.errors import CadanError
from data_pipelines.dataset import stored
from data_pipelines.dataset.stored import DataSet, Split
from data_pipelines.images.encoders import is_kept_by_name, load_encoder
from data_pipelines.preparing import statistics
from data_pipelines.preparing.builder import write_shards
from data_pipelines.preparing.intake import Intake
from data_pipelines.preparing.photos import EncodedPhotos, Photos, PrecomputedPhotos
from data_pipelines.preparing.staging import Staging
from data_pipelines.preparing.words import MIN_COUNT, Words, choose_words
from data_pipelines.readers import ReadOptions, Table
from data_pipelines.text.tokenizer import Tokenizer


@dataclasses.dataclass(frozen=True, kw_only=True)
class Sources:
    """What a data set is made from. The flags of `cadan prepare` describe each field."""

    splits: Mapping[str, str | Table]  # Pairs for "train", and for any others.
    more_training: Sequence[str | Table] = ()  # Further pairs for "train".
    read: ReadOptions = dataclasses.field(default_factory=ReadOptions)
    holdout: float = 0.1
    vectors: str | None = None
    extra_words: int = 50_000
    min_count: int = MIN_COUNT
    image_encoder: str = "resnet50"
    image_weights: str | None = None
    image_features: str | None = None
    require_image: bool = False


def prepare(sources: Sources, out: Path, overwrite: bool = False) -> DataSet:
    """Writes a data set at `out`. An earlier data set there is replaced once the new is whole."""
    _check(sources, out, overwrite)
    with atomic.sole_writer(out), atomic.whole_folder(out, stored.own_files(out)) as folder:
        database = folder.with_name(f"{folder.name}.sqlite")
        database.unlink(missing_ok=True)
        try:
            with contextlib.closing(Staging(database)) as staging:
                _build(sources, staging, folder)
        finally:
            database.unlink(missing_ok=True)
    return DataSet(out)


def _check(sources: Sources, out: Path, overwrite: bool) -> None:
    for name in sources.splits:
        if not re.fullmatch(r"[a-z][a-z0-9_]*", name) or name == "all":
            raise CadanError(
                f"{name!r} cannot name a split. Use lower-case letters, digits and _, except 'all'."
            )
    if manifest.is_vacant(out):
        return
    if not overwrite and not stored.holds_only_a_data_set(out):
        raise CadanError(
            f"{out}: this folder holds something other than a data set. "
            "Choose another --out, or write beside its files with --overwrite."
        )
    inputs = [sources.read.images, sources.vectors, sources.image_features, sources.image_weights]
    manifest.refuse_to_destroy(out, [*sources.splits.values(), *sources.more_training, *inputs])


def _build(sources: Sources, staging: Staging, folder: Path) -> None:
    photos = _photos(sources)
    intake = Intake(staging, sources.read, Tokenizer(), photos, sources.require_image)
    held_out = {name: sources.holdout for name in ("dev", "test") if name not in sources.splits}
    for name, source in sources.splits.items():
        for file in (source, *sources.more_training) if name == "train" else (source,):
            intake.read(name, file, held_out if name == "train" else None)
    intake.check_labels(_labels(staging, sources))  # Before the slow steps, and again after them.
    words = choose_words(staging, sources.vectors, sources.extra_words, sources.min_count)
    intake.encode_photos()
    intake.report_skips()
    labels = _labels(staging, sources)
    intake.check_labels(labels)

    census = {(split, label): counts for split, label, *counts in staging.census()}
    names = _filled_splits(sources, {split for split, _ in census})
    moments = statistics.feature_moments(staging)
    if (
        moments is None
        and (sources.read.images or sources.image_features)
        and sources.image_encoder != "none"
    ):
        raise CadanError(
            f"{sources.image_features or sources.read.images}: it has the photo of no training "
            "pair. Check the path, and that the pairs have a captionID or an image column."
        )
    shards, digest = write_shards(staging, names, labels, folder)
    splits = {}
    for name in names:
        pairs, with_image = np.array([census.get((name, x), [0, 0])[:2] for x in labels]).T.tolist()
        splits[name] = Split(
            sum(pairs),
            sum(with_image),
            pairs,
            shards[name],
            intake.skipped(name),
            staging.count_taught(name),
            intake.files(name),
        )
    lengths = statistics.length_counts(staging)
    statistics.report(staging, splits, labels, lengths)

    digest += _write_words(words, folder) + json.dumps(labels).encode()
    encoder = None
    if moments is not None:
        np.save(folder / stored.FEATURE_MOMENTS, moments)
        if isinstance(photos, EncodedPhotos):
            encoder = photos.encoder.identity
            if not is_kept_by_name(encoder):
                photos.encoder.save(folder / stored.ENCODER)
    description = {
        "format_version": stored.FORMAT_VERSION,
        "fingerprint": hashlib.sha256(digest).hexdigest(),
        "labels": labels,
        "splits": {name: dataclasses.asdict(split) for name, split in splits.items()},
        "feature_size": 0 if moments is None else moments.shape[1],
        "image_encoder": encoder,
        "vectors": words.source and _without_folder(words.source),
        "no_premise": sources.read.no_premise,
        "length_counts": lengths,
        "checksums": stored.checksums(folder),
    }
    manifest.write_json(folder / stored.MANIFEST, description)


def _photos(sources: Sources) -> Photos:
    if sources.image_features:
        return PrecomputedPhotos(sources.image_features)
    if sources.image_encoder == "none":
        return Photos()
    return EncodedPhotos(lambda: load_encoder(sources.image_encoder, sources.image_weights))


def _labels(staging: Staging, sources: Sources) -> list[str]:
    labels = sorted(label for split, label, *_ in staging.census() if split == "train")
    if len(labels) < 2:
        found = f"only the label {labels[0]!r}" if labels else "no usable pair"
        raise CadanError(
            f"{sources.splits['train']}: training needs two labels or more, and has {found}"
            f"{' with a photo' * sources.require_image}."
        )
    return labels


def _filled_splits(sources: Sources, filled: set[str]) -> list[str]:
    names = list(dict.fromkeys(["train", "dev", "test", *sources.splits]))
    for name in names:
        if name in filled or (
            name == "test" and not sources.holdout and name not in sources.splits
        ):
            continue
        if name in sources.splits:
            raise CadanError(f"{sources.splits[name]}: it has no usable labelled pair.")
        cause = f"{sources.splits['train']}: it has too few premises to hold out a {name} split."
        if name == "dev":
            raise CadanError(f"{cause} Give --dev, or a larger --holdout.")
        console.notice(f"warning: {cause}")
    return [name for name in names if name in filled]


def _write_words(words: Words, folder: Path) -> bytes:
    """Stores the tokenizer, vocabulary and vectors, and gives a digest of the last two."""
    vocabulary = json.dumps(words.words, ensure_ascii=False, indent=0).encode()
    (folder / stored.TOKENIZER).write_text(words.tokenizer.to_json(), "utf-8")
    (folder / stored.WORDS).write_bytes(vocabulary)
    digest = hashlib.sha256(vocabulary)
    if words.table is not None:
        np.save(folder / stored.VECTORS, words.table)
        digest.update(words.table.data)
    return digest.digest()


def _without_folder(source: str) -> str:
    return source if source.startswith("hf://") else Path(source).name
