"""Finds the Chinese words of a corpus, for the tokenizer to match."""

import collections
import functools
import logging
import re
import warnings
from collections.abc import Iterable
from typing import Any

from data_pipelines.base.cache import cache_folder
from data_pipelines.text.segmenter import MAX_WORD_LENGTH

HAN = "[\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U0002ebef]"
MIN_COUNT = 2  # A word seen once is better read as its characters, which have been seen more.

_RUN = re.compile(f"{HAN}{{2,}}")
_WORD = re.compile(f"{HAN}{{2,{MAX_WORD_LENGTH}}}")
_GAP = re.compile(f"(?<={HAN}) (?={HAN})")


def find_lexicon(texts: Iterable[str]) -> list[str]:
    """The words of several characters that jieba finds in `texts`. Empty for other languages."""
    counts: collections.Counter[str] = collections.Counter()
    for text in texts:
        if not text.isascii():
            for run in _RUN.findall(close_up(text)):
                counts.update(filter(is_chinese_word, _jieba().cut(run, HMM=False)))
    return sorted(word for word, count in counts.items() if count >= MIN_COUNT)


def is_chinese_word(word: str) -> bool:
    """Whether a lexicon can hold `word`."""
    return _WORD.fullmatch(word) is not None


def close_up(text: str) -> str:
    """Removes the spaces between Chinese characters."""
    return _GAP.sub("", text)


@functools.cache
def _jieba() -> Any:
    with warnings.catch_warnings(action="ignore"):  # It uses deprecated parts of setuptools.
        import jieba

    jieba.setLogLevel(logging.ERROR)
    segmenter = jieba.Tokenizer()
    segmenter.tmp_dir = cache_folder("jieba")
    return segmenter
