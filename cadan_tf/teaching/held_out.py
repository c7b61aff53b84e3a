"""The premises of dev and test, which no new pair may use."""

import unicodedata
from collections.abc import Iterable

from data_pipelines.readers import Pair


class HeldOut:
    """Knows them by caption id and by text, since a corpus may have corrected a caption."""

    def __init__(self, pairs: Iterable[Pair], others: Iterable[Pair] = ()):
        """`others` may hold the same captions in other words, which are then held out too."""
        pairs = list(pairs)
        self._captions = {_caption(pair.caption) for pair in pairs} - {("", "")}
        self._texts = {bare(pair.premise) for pair in (*pairs, *filter(self._has_id_of, others))}

    def __contains__(self, sentence: str) -> bool:
        return bare(sentence) in self._texts

    def _has_id_of(self, pair: Pair) -> bool:
        photo, number = _caption(pair.caption)
        # An id without a number, as SNLI-VE has, stands for all of its photo's captions.
        return not self._captions.isdisjoint([(photo, number), (photo, "")])


def bare(sentence: str) -> str:
    """A sentence's letters and digits, so that case, spacing and punctuation hide no match."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", sentence).casefold()))


def _caption(caption_id: str) -> tuple[str, str]:
    photo, _, number = caption_id.partition("#")
    return photo.removesuffix(".jpg"), number
