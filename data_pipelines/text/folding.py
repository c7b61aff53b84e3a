"""The table that gives every way of typing a character one spelling.

Core TensorFlow cannot normalise Unicode, and normalising in a Python reader would make TF Serving
disagree with training. So the tokenizer carries this table, and a data set stores its own copy:
it does not change when Python's Unicode version does.
"""

import functools
import sys
import unicodedata

MAX_EXPANSION = 4  # The few ligatures that expand further are left as they are.

_LOOKALIKES = {
    **dict.fromkeys("‘’‚‛′ʼ`´｀", "'"),
    **dict.fromkeys("“”„‟″«»", '"'),
    **dict.fromkeys("‐‑‒–—―−", "-"),
    "\N{FRACTION SLASH}": "/",
    "\N{ZERO WIDTH SPACE}": " ",
}


@functools.cache
def folding_table() -> dict[int, str]:
    """Each code point that folding changes, and what it becomes."""
    table = {}
    for code in range(sys.maxunicode + 1):
        character = chr(code)
        if unicodedata.category(character) in ("Cn", "Co", "Cs"):
            continue
        folded = _fold(character)
        if folded != character and len(folded) <= MAX_EXPANSION:
            table[code] = folded
    return table


def _fold(character: str) -> str:
    if character in _LOOKALIKES:
        return _LOOKALIKES[character]
    category = unicodedata.category(character)
    if category == "Cc" or category.startswith("Z"):
        return " "
    if category == "Cf" or _is_accent(character):
        return ""
    style = unicodedata.decomposition(character).partition(" ")[0]
    if category == "No" and style == "<super>":  # 2² is not 22.
        return character
    parts = " " * (style == "<fraction>") + unicodedata.normalize("NFKD", character).casefold()
    return character if parts == character else "".join(map(_fold, parts))


def _is_accent(character: str) -> bool:
    if character == "\N{COMBINING LONG SOLIDUS OVERLAY}":  # All that tells ≠ from =.
        return False
    return "\u0300" <= character <= "\u036f" or "\ufe00" <= character <= "\ufe0f"
