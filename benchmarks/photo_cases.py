"""The model-labelled cases in suites/photos/, and the photos that they name."""

import csv
import importlib.util
import sys
from pathlib import Path

from benchmarks import real_data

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
