"""Labels as the data's own names, however they were typed."""

import functools
import json
import re
import unicodedata
from collections.abc import Mapping

from data_pipelines.base.errors import CadanError
from data_pipelines.readers import cells
from data_pipelines.readers.limits import MAX_LABEL_CHARACTERS, MAX_LABELS
from data_pipelines.readers.records import ClassLabel, RowError
from data_pipelines.readers.spellings import NO_LABEL

_PLAIN_PUNCTUATION = str.maketrans("‐–—−‘’“”", "----''\"\"")
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0+")
_FULL_STOP = re.compile(r"(?<=\w)[.。]$")
_ROUNDING = 0.02  # How far from 1 probabilities may add up, having been written with few digits.


@functools.lru_cache(maxsize=1024)
def fold_label(label: str) -> str:
    """One spelling for "Neutral", " neutral." and "ｎｅｕｔｒａｌ", and one for "1" and "1.0"."""
    words = unicodedata.normalize("NFKC", label).casefold().translate(_PLAIN_PUNCTUATION).split()
    label = _FULL_STOP.sub("", "".join(filter(_is_visible, " ".join(words))).strip())
    return number[1] if (number := _WHOLE_NUMBER.fullmatch(label)) else label


class Labels:
    """Reads label cells through the user's `--label_map`."""

    def __init__(self, label_map: Mapping[str, str]) -> None:
        self._names = dict.fromkeys(NO_LABEL, "")
        self._mapped: dict[str, str] = {}
        for old, new in label_map.items():
            old, new = fold_label(str(old)), fold_label(str(new))
            if self._mapped.setdefault(old, new) != new:
                raise CadanError(f"--label_map gives {old!r} two new names. Keep one of them.")
            self._names[old] = "" if new == "-" else new

    def label(self, cell: object) -> str:
        """The label, or "" for a row that has none."""
        if isinstance(cell, ClassLabel):
            cell = cell.number if str(cell.number) in self._mapped else cell.name
        written = cells.label(cell)
        if len(written) > MAX_LABEL_CHARACTERS:
            raise RowError(
                f"the label {written[:30]!r}... has over {MAX_LABEL_CHARACTERS} characters. "
                "If this column does not hold the labels, name the right one with --label_column.",
                "too_long",
            )
        folded = fold_label(written)
        return self._names.get(folded, folded)

    def teacher(self, cell: object) -> dict[str, float] | None:
        """Another model's probability for each label. Labels that are merged add up."""
        if not isinstance(cell, dict):
            written = cells.text(cell, "teacher_probabilities cell")
            if not written:
                return None
            try:
                cell = json.loads(written)
            except (ValueError, RecursionError):
                raise _bad_teacher("is not JSON") from None
        if not isinstance(cell, dict) or len(cell) > MAX_LABELS:
            raise _bad_teacher(f"is not an object of at most {MAX_LABELS} labels")
        merged: dict[str, float] = {}
        for key, probability in cell.items():
            if type(probability) not in (int, float) or not 0 <= probability <= 1:
                raise _bad_teacher("has a value that is not a number from 0 to 1")
            if not (label := self.label(key)):
                raise _bad_teacher(f"has the key {key!r}, which is no label")
            merged[label] = merged.get(label, 0.0) + probability
        if abs((total := sum(merged.values())) - 1) > _ROUNDING:
            raise _bad_teacher(f"adds up to {total:.3g}, not to 1")
        return merged


def _is_visible(character: str) -> bool:
    return unicodedata.category(character) not in ("Cc", "Cf")


def _bad_teacher(fault: str) -> RowError:
    return RowError(f'teacher_probabilities {fault}. Write it like {{"yes": 0.8, "no": 0.2}}.')
