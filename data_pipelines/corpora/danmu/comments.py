"""Reads a Bilibili comment file: `<i><d p="SECONDS,MODE,...">text</d>...</i>`."""

import collections
import contextlib
import dataclasses
import functools
import math
import re
import unicodedata
import zlib
from pathlib import Path
from xml.etree import ElementTree

from data_pipelines.base.errors import CadanError

MAX_FILE_BYTES = 64 << 20
MAX_CHARACTERS = 200

_EFFECT_MODES = {"7", "8", "9"}  # These hold animation scripts, not remarks.
_SUBTITLE_POOL = "1"
_SECOND_VERSION = re.compile(r"""^<\?xml version=["']2\.0["'][^>]*>""")
# Viewers type control characters, and the site writes them out although XML forbids them.
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|&#([12]?\\d|3[01]);")
_HAN = "\u3400-\u9fff"
_WORD = re.compile(f"[{_HAN}]|[^\\W{_HAN}]+")


@dataclasses.dataclass(frozen=True)
class Comment:
    seconds: float
    text: str

    @functools.cached_property
    def words(self) -> frozenset[str]:
        """Chinese counts by character, since slang defeats a segmenter's dictionary."""
        return frozenset(_WORD.findall(unicodedata.normalize("NFKC", self.text).casefold()))


def read_comments(path: Path, skipped: collections.Counter[str]) -> list[Comment]:
    """The comments in order of time. Those left out are counted in `skipped`."""
    comments = []
    root, is_second_version = _parse(path)
    for element in root.iter("d"):
        fields = [*element.get("p", "").split(","), *[""] * 8]
        # The desktop client puts two more fields first, and counts in milliseconds.
        time, mode, _, _, _, pool, *_ = fields[2:] if is_second_version else fields
        seconds = _seconds(time, per_second=1000 if is_second_version else 1)
        text = " ".join((element.text or "").replace("/n", " ").split())  # Its line break.
        if mode in _EFFECT_MODES:
            skipped["comments that are animations"] += 1
        elif pool == _SUBTITLE_POOL:
            skipped["comments that are subtitles"] += 1
        elif seconds is None:
            skipped["comments without a time"] += 1
        elif not 0 < len(text) <= MAX_CHARACTERS:
            skipped["comments that are empty or too long"] += 1
        else:
            comments.append(Comment(seconds, text))
    return sorted(comments, key=lambda comment: comment.seconds)


def _parse(path: Path) -> tuple[ElementTree.Element, bool]:
    """The file's root, and whether it calls itself version 2.0."""
    try:
        with path.open("rb") as file:
            content = _inflated(file.read(MAX_FILE_BYTES + 1))
        if len(content) > MAX_FILE_BYTES:
            raise CadanError(f"{path}: larger than {MAX_FILE_BYTES >> 20} MB. Keep fewer comments.")
        text = _FORBIDDEN.sub(" ", content.decode("utf-8-sig")).lstrip()
        text, declared = _SECOND_VERSION.subn("", text, count=1)  # XML itself has no such version.
        root = ElementTree.fromstring(text)
        return root, bool(declared) or root.get("version") == "2.0"
    except (OSError, UnicodeDecodeError, ElementTree.ParseError) as error:
        raise CadanError(
            f"{path}: not readable as XML in UTF-8 ({error}). Save the comments again."
        ) from None


def _inflated(content: bytes) -> bytes:
    """The site sends bare deflate, which has no signature, and not every downloader unpacks it."""
    for framing in (-zlib.MAX_WBITS, 32 + zlib.MAX_WBITS):  # None, and then zlib's or gzip's.
        with contextlib.suppress(zlib.error):
            inflater = zlib.decompressobj(framing)
            inflated = inflater.decompress(content, MAX_FILE_BYTES + 1)
            if (inflater.eof and not inflater.unused_data) or len(inflated) > MAX_FILE_BYTES:
                return inflated
    return content


def _seconds(text: str, per_second: int) -> float | None:
    try:
        seconds = float(text) / per_second
    except ValueError:
        return None
    return seconds if 0 <= seconds < math.inf else None
