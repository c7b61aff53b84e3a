"""Tells Windows-1252 from GB18030, which is what Excel saves in the West and in China.

A general detector needs more text than a short file has, and then picks among a hundred code
pages. So these two are recognised by their shape, and any other is the user's to name.
"""

import re

from data_pipelines.base import console
from data_pipelines.base.errors import CadanError

# Chinese characters, less those that touch a Latin word alone: that is how the two accents of
# "ação" or "Größe" look when they are taken for GB18030. Then accents, punctuation and emoji.
_CHINESE = re.compile(
    r"(?<![A-Za-z])[\u4e00-\u9fff](?![a-z])|(?<=[\u3000-\uffff])[\u4e00-\u9fff]"
    r"|[\u4e00-\u9fff](?=[\u3000-\uffff])"
    r"|[\xa0-\u01dc\u2010-\u303f\uff01-\uff5e\U0001f000-\U0001faff]"
)
# Almost any bytes decode as GB18030, but to rare characters. These are the 3,755 common ones, the
# punctuation, and the four-byte codes. Korean's bytes are those of the first half of them alone.
_COMMON = re.compile(rb"[\xa1-\xd7][\xa1-\xfe]|.[0-9].[0-9]")
_HANGUL = re.compile(rb"[\xa1\xb0-\xc8]")
# Whole words of accented letters, and symbols that Western prose seldom needs.
_NOT_WESTERN = re.compile(r"[À-ÿ]{4,}|[¤¥¦§¨ª¬¯±³¶¸¹ƒ‚†‡ˆ‰˜\ufffd]")


def identify(sample: bytes, name: str, line: int) -> str:
    """The encoding of `sample`, which is not UTF-8. A guess is always announced."""
    if _is_chinese(sample):
        encoding, known_as = "gb18030", "GB18030"
    elif _is_western(sample):
        encoding, known_as = "cp1252", "Windows-1252"
    else:
        import charset_normalizer  # Slow to import, and few files need it.

        guess = charset_normalizer.from_bytes(sample).best()
        raise CadanError(
            f"{name}, line {line}: the text is not UTF-8, Windows-1252 or GB18030. Save it as "
            "UTF-8, or name its encoding with --encoding"
            + (f" (it may be {guess.encoding})." if guess else ", if it is text at all.")
        )
    console.notice(f"{name}: not UTF-8, so read as {known_as}. --encoding names another.")
    return encoding


def _is_chinese(sample: bytes) -> bool:
    text = sample.decode("gb18030", "replace")
    codes = [character.encode("gb18030") for character in _CHINESE.findall(text)]
    distinct = set(codes)
    if len(distinct) >= 12 and sum(map(bool, map(_HANGUL.match, distinct))) > 0.95 * len(distinct):
        return False
    common = sum(map(bool, map(_COMMON.match, codes)))
    return 2 * common > _non_ascii(text) > 20 * text.count("\ufffd")


def _is_western(sample: bytes) -> bool:
    text = sample.decode("cp1252", "replace")
    odd = sum(map(len, _NOT_WESTERN.findall(text)))
    return odd <= 2 or 5 * odd < _non_ascii(text)


def _non_ascii(text: str) -> int:
    return len(text) - len(text.encode("ascii", "ignore"))
