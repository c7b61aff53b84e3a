"""The words of any text: a plain file's lines, or a pair file's premises and hypotheses."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from data_pipelines.base import console
from data_pipelines.base.errors import CadanError
from data_pipelines.readers import BadRow, decoding, read_pairs, sources
from data_pipelines.text.lexicon import find_lexicon
from data_pipelines.text.tokenizer import Tokenizer

_TABLE_NAME = re.compile(r"\.(csv|tsv|jsonl?|ndjson|parquet|xlsx)(\.\w+)?$", re.IGNORECASE)
_BATCH_CHARACTERS = 200_000


def read_sentences(files: Sequence[str]) -> Iterator[list[str]]:
    """The tokens of each distinct text. A premise counts once, however many pairs it is in."""
    texts = dict.fromkeys(text for file in files for text in _texts(file))
    tokenizer = Tokenizer(find_lexicon(console.progress(texts, what="Finding words", unit="lines")))
    batch, characters = [], 0
    for text in console.progress(texts, what="Reading words", unit="lines"):
        batch.append(text)
        characters += len(text)
        if characters >= _BATCH_CHARACTERS:
            yield from tokenizer.words(batch)
            batch, characters = [], 0
    if batch:
        yield from tokenizer.words(batch)


def _texts(file: str) -> Iterator[str]:
    if file == "-" or Path(file).is_fifo():
        raise CadanError(f"{file}: a pipe cannot be read twice. Save the text in a file.")
    return _pair_texts(file) if _TABLE_NAME.search(file) or _has_pairs(file) else _lines(file)


def _has_pairs(file: str) -> bool:
    """A name does not tell: SNLI's own tables end in .txt."""
    try:
        return not isinstance(next(read_pairs(file, labelled=False)), BadRow)
    except CadanError:
        return False


def _pair_texts(file: str) -> Iterator[str]:
    bad, first_message = 0, ""
    for row in read_pairs(file, labelled=False):
        if isinstance(row, BadRow):
            bad, first_message = bad + 1, first_message or row.message
        else:
            yield from (row.premise, row.hypothesis)
    if bad:
        console.notice(f"Skipped {bad:,} unusable rows. The first: {first_message}")


def _lines(file: str) -> Iterator[str]:
    with sources.open_source(file) as source:
        for line in decoding.pieces(source, encoding=None):
            yield line.encode(errors="replace").decode().strip()  # A broken byte becomes "?".
