"""Reads a Bilibili comment file: `<i><d p="SECONDS,MODE,...">text</d>...</i>`."""

import collections
import dataclasses
import functools
import math
import re
import unicodedata
from pathlib import Path
from xml.etree import ElementTree

from data_pipelines.base.errors import CadanError

MAX_FILE_BYTES = 64 << 20
MAX_CHARACTERS = 200

_EFFECT_MODES = {"7", "8", "9"}  # These hold animation scripts, not remarks.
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
    for element in _parse(path).iter("d"):
        time, _, rest = element.get("p", "").partition(",")
        seconds, text = _seconds(time), " ".join((element.text or "").split())
        if rest.partition(",")[0] in _EFFECT_MODES:
            skipped["comments that are animations"] += 1
        elif seconds is None:
            skipped["comments without a time"] += 1
        elif not 0 < len(text) <= MAX_CHARACTERS:
            skipped["comments that are empty or too long"] += 1
        else:
            comments.append(Comment(seconds, text))
    return sorted(comments, key=lambda comment: comment.seconds)


def _parse(path: Path) -> ElementTree.Element:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise CadanError(f"{path}: larger than {MAX_FILE_BYTES >> 20} MB. Keep fewer comments.")
        text = path.read_text(encoding="utf-8-sig")
        return ElementTree.fromstring(_FORBIDDEN.sub(" ", text).lstrip())
    except (OSError, UnicodeDecodeError, ElementTree.ParseError) as error:
        raise CadanError(
            f"{path}: not readable as XML in UTF-8 ({error}). Save the comments again."
        ) from None


def _seconds(text: str) -> float | None:
    try:
        seconds = float(text)
    except ValueError:
        return None
    return seconds if 0 <= seconds < math.inf else None
