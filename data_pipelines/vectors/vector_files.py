"""Streams the rows of a GloVe, word2vec or fastText vector file, packed or not.

A row's numbers stay bytes until they are asked for, since few of GloVe's two million are wanted.
"""

import codecs
import dataclasses
import gzip
import io
import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from data_pipelines.base import console
from data_pipelines.base.atomic import whole_file
from data_pipelines.base.errors import CadanError
from data_pipelines.readers import sources

MAX_LINE_BYTES = 1 << 20
MAX_WIDTH = 10_000

_FASTTEXT_MODEL_MAGIC = (793712314).to_bytes(4, "little")
_HEADER = re.compile(rb"\s*(\d{1,18})[ \t]+(\d{1,18})\s*")
_NUMBER = re.compile(rb"[-+]?((\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
_WORD_IS_SPACE = re.compile(rb"\s+[-+]?\d*\.\d")
_LAYOUT = "A vector file has one word a line, then its numbers, all separated by spaces."
_VECTORS = sources.Wanted("vector file", r"[^/]$", _LAYOUT)


@dataclasses.dataclass(frozen=True, slots=True)
class VectorRow:
    word: str
    numbers: bytes
    is_binary: bool
    source: str
    line: int

    def vector(self) -> np.ndarray:
        try:
            with np.errstate(over="ignore"):
                vector = (
                    np.frombuffer(self.numbers, "<f4")
                    if self.is_binary
                    else np.array(self.numbers.split(b" "), np.float32)
                )
            if np.isfinite(vector).all():
                return vector
        except ValueError:
            pass
        raise CadanError(
            f"{self.source}, line {self.line}: the vector of {self.word!r} holds something other "
            "than finite numbers. Correct or delete this row."
        )


def read_rows(source: str) -> Iterator[VectorRow]:
    """The rows of a file, or of `archive.zip/member`, in order. All have the same width."""
    with sources.open_source(source, _VECTORS) as opened:
        if opened.kind != "text":
            raise CadanError(f"{source}: this is a table, in {opened.kind}. {_LAYOUT}")
        yield from _rows(io.BufferedReader(opened.stream, MAX_LINE_BYTES), source)


def write_glove(path: Path, words: Sequence[str], table: np.ndarray) -> None:
    """Writes GloVe's text format, gzipped if the name says so."""
    opener = gzip.open if path.suffix == ".gz" else open
    with whole_file(path) as scratch, opener(scratch, "wt", encoding="utf-8") as file:
        for word, vector in zip(words, table, strict=True):
            print(word, " ".join(f"{number:.4f}" for number in vector.tolist()), file=file)


def _rows(stream: io.BufferedReader, source: str) -> Iterator[VectorRow]:
    start = stream.peek()
    if start.startswith(_FASTTEXT_MODEL_MAGIC):
        raise CadanError(f"{source}: this is a fastText model. Give its .vec file instead.")
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise CadanError(f"{source}: this file is in UTF-16. Save it as UTF-8.")
    if b"\r" in start.partition(b"\n")[0].rstrip():
        raise CadanError(f"{source}: its lines end in bare carriage returns. Save it with LF ends.")

    lines = _lines(stream, source)
    first = next(lines, None)
    if first is None:
        raise CadanError(f"{source}: the file is empty. {_LAYOUT}")
    number, text = first
    header = _HEADER.fullmatch(text)
    width = int(header[2]) if header else _trailing_numbers(text)
    if not 0 < width <= MAX_WIDTH:
        raise CadanError(
            f"{source}, line {number}: vectors of {width:,} numbers, where 1 to {MAX_WIDTH:,} "
            f"are possible. {_LAYOUT}"
        )

    is_binary = header is not None and _is_binary(stream.peek(), width)
    if is_binary:
        records = _binary_records(stream, width, source)
    else:
        records = _text_records(lines if header else itertools.chain([first], lines), width, source)

    count = undecodable = 0
    for line, word, numbers in records:
        count += 1
        try:
            decoded = word.decode()
        except UnicodeDecodeError:  # word2vec cuts long words, even inside a character.
            undecodable += 1
            continue
        if decoded:
            yield VectorRow(decoded, numbers, is_binary, source, line)
    if undecodable:
        console.notice(
            f"{source}: skipped {undecodable:,} of {count:,} words that are not UTF-8. "
            "If they matter, convert the file to UTF-8."
        )
    if header and count != int(header[1]):  # People do shorten these files with `head`.
        console.notice(f"{source}: the header says {int(header[1]):,} words; found {count:,}.")


def _lines(stream: io.BufferedReader, source: str) -> Iterator[tuple[int, bytes]]:
    """The numbered lines that are not blank, with spaces for tabs and nothing at the end."""
    for number, line in enumerate(iter(lambda: stream.readline(MAX_LINE_BYTES + 1), b""), 1):
        if len(line) > MAX_LINE_BYTES:
            raise CadanError(
                f"{source}, line {number}: longer than {MAX_LINE_BYTES:,} bytes. {_LAYOUT}"
            )
        if text := line.removeprefix(codecs.BOM_UTF8).rstrip().replace(b"\t", b" "):
            yield number, text


def _trailing_numbers(line: bytes) -> int:
    fields = reversed(line.split()[0 if _WORD_IS_SPACE.match(line) else 1 :])
    return sum(1 for _ in itertools.takewhile(_NUMBER.fullmatch, fields))


def _is_binary(after_header: bytes, width: int) -> bool:
    """Both word2vec formats share a header. Raw floats do not spell out two numbers in a row."""
    fields = after_header.lstrip().partition(b"\n")[0].split()[1:]
    spelled = sum(1 for field in fields if _NUMBER.fullmatch(field))
    return bool(after_header.strip()) and spelled < max(min(2, width), len(fields) / 2)


def _text_records(
    lines: Iterator[tuple[int, bytes]], width: int, source: str
) -> Iterator[tuple[int, bytes, bytes]]:
    for number, line in lines:
        word, _, numbers = line.partition(b" ")
        if not numbers or numbers.count(b" ") != width - 1:
            # GloVe 840B has words with spaces, so count from the right. A decimal number left
            # over is no part of a word: that row is too wide.
            fields = line.split()
            parts, values = fields[:-width], fields[-width:]
            is_space = len(fields) == width and line[:1].isspace()  # It then gives no word.
            if not (parts or is_space) or (
                parts[1:] and b"." in parts[-1] and _NUMBER.fullmatch(parts[-1])
            ):
                raise CadanError(
                    f"{source}, line {number}: expected {width} numbers after the word, found "
                    f"{_trailing_numbers(line)}. Correct this row, or fetch the file again if it "
                    "was cut short."
                )
            word, numbers = b" ".join(parts), b" ".join(values)
        yield number, word, numbers


def _binary_records(
    stream: io.BufferedReader, width: int, source: str
) -> Iterator[tuple[int, bytes, bytes]]:
    """Each record is a word, a space and raw floats. Some writers add a line break."""
    record = re.compile(rb"\n?([^ ]*) (.{%d})" % (4 * width), re.DOTALL)
    pending, line = b"", 1
    while len(pending) <= MAX_LINE_BYTES and (block := stream.read(MAX_LINE_BYTES)):
        pending += block
        end = 0
        while match := record.match(pending, end):
            line, end = line + 1, match.end()
            yield line, match[1], match[2]
        pending = pending[end:]
    if pending.strip():
        raise CadanError(
            f"{source}, line {line + 1}: not a word and {width} numbers, in text or in word2vec's "
            "binary form. The file is damaged or cut short: fetch it again."
        )
