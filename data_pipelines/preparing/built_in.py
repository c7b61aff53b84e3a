"""`prepare --dataset`: the corpora that CADAN can fetch or draw by itself."""

import dataclasses
from pathlib import Path

from data_pipelines.base.errors import CadanError
from data_pipelines.corpora import scenes, snli
from data_pipelines.preparing.prepare import Sources


def with_corpus(sources: Sources, name: str, scratch: Path) -> Sources:
    """Fills in the splits and the vectors that `sources` leaves open."""
    if name == "snli":
        files = snli.download(vectors=sources.vectors is None)
        splits, vectors = files.splits, files.vectors
    elif name == "scenes":
        corpus = scenes.generate(scratch)
        splits = {split: str(getattr(corpus, split)) for split in ("train", "dev", "test")}
        vectors = "none"
    else:
        raise CadanError(f"--dataset {name}: choose snli or scenes.")
    return dataclasses.replace(
        sources, splits={**splits, **sources.splits}, vectors=sources.vectors or vectors
    )
