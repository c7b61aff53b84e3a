"""A cell of any format and type, as text."""

import json
import math
import re

from data_pipelines.readers.limits import MAX_NAME_CHARACTERS, MAX_SENTENCE_BYTES
from data_pipelines.readers.records import ClassLabel, RowError

_LIST_OF_ONE = re.compile(r"""\[\s*(?:"([^"]*)"|'([^']*)'|)\s*\]""")  # As a CSV holds it.


def text(cell: object, role: str) -> str:
    """The cell as its owner would have typed it, without the spaces around it."""
    if isinstance(cell, str):
        if not cell.isascii():
            _require_unicode(cell, role)
        return cell.strip()
    if cell is None:
        return ""
    if isinstance(cell, RowError):  # A format's complaint about this cell alone.
        raise cell
    if isinstance(cell, float):  # Spreadsheets and pandas turn 1 into 1.0, and a gap into NaN.
        return "" if math.isnan(cell) else str(int(cell) if cell.is_integer() else cell)
    if isinstance(cell, bytes):
        return text(cell.decode(errors="surrogateescape"), role)
    if isinstance(cell, ClassLabel):
        return cell.name
    if isinstance(cell, list | tuple | set | dict):
        kind = "an object" if isinstance(cell, dict) else "a list"
        raise RowError(f"the {role} is {kind}, not text. Give each pair a row of its own.")
    return str(cell)


def sentence(cell: object, role: str) -> str:
    value = text(cell, role)
    if not value:
        raise RowError(f"the {role} is empty. Fill it in, or delete the row.", "empty_sentence")
    # A character takes four bytes at most, so that few sentences need to be encoded here.
    if 4 * len(value) > MAX_SENTENCE_BYTES and (size := len(value.encode())) > MAX_SENTENCE_BYTES:
        raise RowError(
            f"the {role} has {size:,} bytes, and the limit is {MAX_SENTENCE_BYTES:,}. Shorten it.",
            "too_long",
        )
    return value


def name(cell: object, role: str) -> str:
    value = text(cell, role)
    if len(value) > MAX_NAME_CHARACTERS:
        raise RowError(
            f"the {role} has over {MAX_NAME_CHARACTERS:,} characters. "
            f"Shorten it, or choose another column with --{role}_column.",
            "too_long",
        )
    return value


def label(cell: object) -> str:
    """Labelling tools write a list, even where one label is allowed."""
    if isinstance(cell, list | tuple) and not isinstance(cell, ClassLabel):
        chosen = list(dict.fromkeys(text(item, "label") for item in cell))
        if len(chosen) > 1:
            raise RowError(f"the row has {len(chosen)} labels, and a pair takes one. Keep one.")
        return "".join(chosen)
    value = text(cell, "label")
    return (one[1] or one[2] or "") if (one := _LIST_OF_ONE.fullmatch(value)) else value


def row_id(cell: object) -> str | int | None:
    """A whole number stays a number, so that an answer's id equals its question's."""
    if cell is None or type(cell) is int:
        return cell
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)
    if isinstance(cell, list | dict):  # As databases export theirs. No reason to lose the pair.
        cell = json.dumps(cell, default=str)
    return name(cell, "id") or None


def _require_unicode(value: str, role: str) -> None:
    # Bytes that could not be decoded arrive as lone surrogates, as does half an emoji in JSON.
    try:
        value.encode()
    except UnicodeEncodeError as error:
        near = value[max(0, error.start - 20) : error.end + 20][:60]
        raise RowError(
            f"the {role} has a broken character in {near.encode(errors='replace').decode()!r}. "
            "Retype it, or name the file's encoding with --encoding."
        ) from None
