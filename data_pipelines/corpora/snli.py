"""SNLI, its hard subset and GloVe 840B, from their publishers. The archives stay packed."""

import dataclasses
import os
from pathlib import Path

from data_pipelines.base import console, hub
from data_pipelines.base.cache import cache_folder
from data_pipelines.base.errors import CadanError
from data_pipelines.corpora import downloads

_PUBLISHER = "https://nlp.stanford.edu"
_CORPUS = "projects/snli/snli_1.0.zip"
_HARD = "projects/snli/snli_1.0_test_hard.jsonl"
_GLOVE = "data/glove.840B.300d.zip"
_GLOVE_ON_THE_HUB = "stanfordnlp/glove"

# No SHA-256 of the hard subset is known to be published.
SHA256 = {
    # From tensorflow-datasets, datasets/snli/checksums.tsv.
    _CORPUS: "afb3d70a5af5d8de0d9d81e2637e0fb8c22d1235c2749d83125ca43dab0dbd3e",
    # From torchtext, CHECKSUMS_GLOVE.
    _GLOVE: "c06db255e65095393609f19a4cfca20bf3a71e20cc53e892aafa490347e3849f",
}


@dataclasses.dataclass(frozen=True)
class SnliFiles:
    """Sources for the pair reader (train, dev, test and hard) and for `load_vectors`."""

    splits: dict[str, str]
    vectors: str | None


def download(vectors: bool = True) -> SnliFiles:
    """Fetches what the cache lacks: 95 MB of pairs, and with `vectors` 2 GB of GloVe."""
    corpus = _fetch(_CORPUS)
    splits = {name: f"{corpus}/snli_1.0/snli_1.0_{name}.jsonl" for name in ("train", "dev", "test")}
    splits["hard"] = str(_fetch(_HARD))
    return SnliFiles(splits, str(_fetch_glove()) if vectors else None)


def _fetch_glove() -> Path:
    """From the hub, where its maintainers now keep it, or else from their own server."""
    saved = _saved(_GLOVE)
    if not saved.exists() and not os.environ.get("CADAN_MIRROR"):
        try:
            return hub.fetch(_GLOVE_ON_THE_HUB, saved.name).folder / saved.name
        except CadanError as error:
            console.notice(f"{str(error).strip()} Trying {_PUBLISHER} instead.")
    return _fetch(_GLOVE)


def _fetch(file: str) -> Path:
    base = (os.environ.get("CADAN_MIRROR") or _PUBLISHER).rstrip("/")
    return downloads.fetch(f"{base}/{file}", _saved(file), SHA256.get(file))


def _saved(file: str) -> Path:
    return cache_folder("downloads") / Path(file).name
