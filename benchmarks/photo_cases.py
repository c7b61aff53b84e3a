"""The model-labelled cases in suites/photos/, and the photos that they name."""

import csv
import functools
import importlib.util
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks import real_data
from data_pipelines.images.encoders import Encoder, load_encoder
from data_pipelines.images.features import FeatureCache

FOLDER = real_data.SUITES / "photos"
STAMPS = Path("/usr/share/tuxpaint/stamps")
_IN_PACKAGES = {"skimage": "data", "sklearn": "datasets/images"}


def files() -> list[Path]:
    return sorted(FOLDER.glob("*.tsv"))


def rows(file: Path) -> list[dict[str, str]]:
    lines = file.read_text("utf-8").splitlines()
    return list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))


def photo(name: str) -> Path:
    """`SOURCE/PATH`, where the source is flickr, stamps, skimage or sklearn."""
    source, _, path = name.partition("/")
    folder = real_data.photos() if source == "flickr" else STAMPS
    if source in _IN_PACKAGES and (package := importlib.util.find_spec(source)):
        folder = Path(str(package.origin)).parent / _IN_PACKAGES[source]
    if not (folder / path).is_file():
        sys.exit(f"{name} is missing. Install scikit-image, scikit-learn and {STAMPS}.")
    return folder / path


def features(photos: Sequence[Path]) -> np.ndarray:
    """SigLIP's. They are cached, since each takes half a second."""
    return np.array(FeatureCache(encoder()).features(photos), np.float32)


@functools.cache
def encoder() -> Encoder:
    return load_encoder("siglip")
