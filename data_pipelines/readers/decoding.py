"""Bytes to lines of text, in one pass, so that pipes and archives work like files."""

import codecs
import functools
import io
import itertools
import re
from collections.abc import Iterable, Iterator

from data_pipelines.base.errors import CadanError
from data_pipelines.readers import charsets
from data_pipelines.readers.limits import MAX_LINE_CHARACTERS
from data_pipelines.readers.sources import Source

Line = tuple[int, str]

# A byte-order mark, or failing that the zero bytes of a first letter. The first match wins.
_SIGNATURES = {
    rb"\xff\xfe\0\0|\0\0\xfe\xff": "utf-32",
    rb"\xff\xfe|\xfe\xff": "utf-16",
    rb"\xef\xbb\xbf": "utf-8",
    rb"\x84\x31\x95\x33": "gb18030",
    rb"[^\0]\0[^\0]\0": "utf-16-le",
    rb"\0[^\0]\0[^\0]": "utf-16-be",
}
_KEEP_BYTES = "surrogateescape"  # A broken character then costs its row, not the file.
_ENOUGH_UTF8 = 8  # Non-ASCII characters. No other encoding gives that many by chance.
_ENOUGH_OTHER = 2_000


def pieces(source: Source, encoding: str | None) -> Iterator[str]:
    """The text, a line at a time; a line over the limit comes in several pieces."""
    head = source.stream.peek(4)
    encoding = next((e for mark, e in _SIGNATURES.items() if re.match(mark, head)), encoding)
    try:
        text = io.TextIOWrapper(source.stream, encoding or "utf-8", _KEEP_BYTES)
    except LookupError:
        raise CadanError(
            f"--encoding {encoding} is not a text encoding. Try utf-8, cp1252 or gb18030."
        ) from None
    read = iter(functools.partial(text.readline, MAX_LINE_CHARACTERS + 1), "")
    try:
        if first := next(read, "").removeprefix("\ufeff"):
            whole = itertools.chain([first], read)
            yield from whole if encoding else _detected(whole, source.name)
    except UnicodeError as error:
        raise CadanError(
            f"{source.name}: this is not whole {encoding} text ({error}). "
            "Save it again as UTF-8, or name its encoding with --encoding."
        ) from None


def lines(text: Iterable[str], name: str) -> Iterator[Line]:
    for number, line in enumerate(text, start=1):
        if len(line) > MAX_LINE_CHARACTERS and line[-1] != "\n":
            raise CadanError(
                f"{name}, line {number}: the line has over {MAX_LINE_CHARACTERS:,} characters. "
                "Write one pair a line, or one JSON array of pairs."
            )
        yield number, line


def _detected(text: Iterator[str], name: str) -> Iterator[str]:
    """Passes ASCII on, and settles the encoding at the first line that depends on it."""
    for number, piece in enumerate(text, start=1):
        if piece.isascii():
            yield piece
            continue
        ahead, evidence = _look_ahead(piece, text)
        rest = itertools.chain(ahead, text)
        if 2 * sum(map(_is_utf8, evidence)) > len(evidence):
            yield from rest
        else:
            sample = "".join(piece for piece in evidence if not _is_utf8(piece))
            encoding = charsets.identify(sample.encode(errors=_KEEP_BYTES), name, number)
            yield from _recoded(rest, encoding)
        return


def _look_ahead(first: str, text: Iterator[str]) -> tuple[list[str], list[str]]:
    """Reads until there is enough to go by. Returns those lines, and the non-ASCII ones."""
    ahead, evidence, size, found, all_utf8 = [], [], 0, 0, True
    for piece in itertools.chain([first], text):
        ahead.append(piece)
        size += len(piece)
        if not piece.isascii():
            evidence.append(piece)
            found += len(piece) - len(piece.encode("ascii", "ignore"))
            all_utf8 = all_utf8 and _is_utf8(piece)
        if found >= (_ENOUGH_UTF8 if all_utf8 else _ENOUGH_OTHER) or size > MAX_LINE_CHARACTERS:
            break
    return ahead, evidence


def _recoded(text: Iterator[str], encoding: str) -> Iterator[str]:
    decoder = codecs.getincrementaldecoder(encoding)(_KEEP_BYTES)
    for piece in text:
        # Rows that a script appended in UTF-8 would otherwise turn to nonsense unnoticed. A lone
        # character of GB18030 can pass for UTF-8, but only for one below U+0800.
        if (
            not piece.isascii()
            and _is_utf8(piece)
            and (encoding == "cp1252" or max(piece) > "\u07ff")
        ):
            yield piece
        else:
            is_whole = len(piece) <= MAX_LINE_CHARACTERS
            yield decoder.decode(piece.encode(errors=_KEEP_BYTES), final=is_whole)


def _is_utf8(piece: str) -> bool:
    return not re.search("[\udc80-\udcff]", piece)
