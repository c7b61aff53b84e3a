"""Bytes to lines of text, in one pass, so that pipes and archives work like files."""

import codecs
import functools
import io
import itertools
import re
from collections.abc import Iterable, Iterator

from data_pipelines.base import console
from data_pipelines.base.errors import CadanError
from data_pipelines.readers.limits import MAX_LINE_CHARACTERS
from data_pipelines.readers.sources import Source

Line = tuple[int, str]

_SELF_EVIDENT = ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")  # Even over a flag.
# One for each script: among all code pages, a lone "naïve" passes for Baltic.
_CANDIDATES = (
    *("utf-8", *_SELF_EVIDENT, "cp1252", "gb18030", "big5", "cp932", "cp949"),
    *("cp1251", "cp1253", "cp1255", "cp1256"),
)
_NOT_ASCII = re.compile(rb"[^\x01-\x7f]")
_EVIDENCE = re.compile(rb"(?s).{0,20}[^\x01-\x7f]+[\x01-\x7f]{0,20}")  # More ASCII would dilute it.
_BLOCK_BYTES = 2**16
_SAMPLE_BYTES = 2**13


def pieces(source: Source, encoding: str | None) -> Iterator[str]:
    """The text, a line at a time; a line over the limit may come in several pieces."""
    newlines, pending = io.IncrementalNewlineDecoder(None, translate=True), ""
    for block in _blocks(source, encoding):
        *whole, pending = (pending + newlines.decode(block)).split("\n")
        yield from (line + "\n" for line in whole)
        if len(pending) > MAX_LINE_CHARACTERS:
            yield pending
            pending = ""
    if pending := pending + newlines.decode("", final=True):
        yield pending


def lines(text: Iterable[str], name: str) -> Iterator[Line]:
    for number, line in enumerate(text, start=1):
        if len(line) - line.endswith("\n") > MAX_LINE_CHARACTERS:
            raise CadanError(
                f"{name}, line {number}: the line has over {MAX_LINE_CHARACTERS:,} characters. "
                'Write one pair a line, or one JSON array of pairs (in pandas, orient="records").'
            )
        yield number, line


def _blocks(source: Source, encoding: str | None) -> Iterator[str]:
    blocks = iter(functools.partial(source.stream.read1, _BLOCK_BYTES), b"")
    block = next(blocks, b"")
    while not encoding and block and not _NOT_ASCII.search(block):  # The same in any candidate.
        yield block.decode()
        block = next(blocks, b"")
    block += source.stream.read(_SAMPLE_BYTES)
    encoding = _encoding(block, encoding, source.name)
    try:
        # A broken character is kept as a surrogate, and then costs its row and not the file.
        text = codecs.iterdecode(itertools.chain([block], blocks), encoding, "surrogateescape")
        yield next(text, "").removeprefix("\ufeff")
        yield from text
    except UnicodeError as error:
        raise CadanError(
            f"{source.name}: this is not whole {encoding} text ({error}). "
            "Save it again as UTF-8, or name its encoding with --encoding."
        ) from None


def _encoding(block: bytes, named: str | None, name: str) -> str:
    try:
        "".encode(named or "utf-8")
    except LookupError:
        raise CadanError(
            f"--encoding {named} is not a text encoding. Try utf-8, cp1252 or gb18030."
        ) from None
    import chardet  # Here, so that `--help` does not wait for it.

    sample = b"".join(_EVIDENCE.findall(block))
    found = chardet.detect(
        sample, max_bytes=_SAMPLE_BYTES, include_encodings=_CANDIDATES, compat_names=False
    )["encoding"]
    if found in _SELF_EVIDENT:
        return found
    if not named and found not in ("utf-8", None):
        console.notice(f"{name}: not valid UTF-8, so read as {found}. --encoding names another.")
    return named or found or "utf-8"
