"""One explanation in HTML, after the paper's Figure 4. Every word and label in it is escaped."""

import io
from collections.abc import Callable, Iterable
from html import escape

from export.drawing.explanation import (
    SUPPORT_HEADING,
    SUPPORT_LEGEND,
    Answer,
    Explanation,
    Sentence,
    Word,
)
from export.drawing.page import assets, guide
from export.drawing.page.notes import notes
from export.drawing.thumbnail import thumbnail

PHOTO_SIDE = 480
HUES = 4
_CAPTIONS = {
    "word": "The words that stand out in each sentence, read alone.",
    "image": "The words that the photo points to, or that stand out when there is none.",
    "sentence": "The words that matter, given the other sentence.",
}


def figure(explanation: Explanation) -> str:
    answers = "".join(_answer(heading, answer) for heading, answer in explanation.answers.items())
    doubts = "".join(f'<p class="note">{note}</p>' for note in notes(explanation))
    return (
        f'<article class="card"><div class="summary">'
        f'<div class="verdict">{_photo(explanation.image)}{answers}</div>{doubts}</div>'
        f"{_support(explanation)}{_attention(explanation)}</article>"
    )


def _photo(encoded: bytes) -> str:
    photo = thumbnail(encoded, PHOTO_SIDE)
    if photo is None:
        return ""
    buffer = io.BytesIO()
    photo.save(buffer, "JPEG", quality=90, subsampling=0)
    return f'<img src="{assets.jpeg_url(buffer.getvalue())}" alt="The photo">'


def _answer(heading: str, answer: Answer) -> str:
    chosen, shares = answer["label"], answer["probabilities"]
    colour = meaning = ""
    if guide.are_nli(list(shares)):
        colour, meaning = chosen, f'<p class="meaning">{guide.MEANINGS[chosen]}</p>'
        shares = {label: shares[label] for label in guide.NLI_LABELS}
    bars = "".join(
        f'<li class="{"chosen" if label == chosen else ""}" style="--share:{share:.1%}">'
        f"<span>{escape(label)}</span> <span>{share:.1%}</span></li>"
        for label, share in shares.items()
    )
    return (
        f'<section class="answer {colour}"><h2>{heading}</h2>'
        f'<p class="label">{escape(chosen)}</p>{meaning}<ul>{bars}</ul></section>'
    )


def _support(explanation: Explanation) -> str:
    if not explanation.has_support:
        return ""
    legend = " ".join(f"<span>{part}</span>" for part in SUPPORT_LEGEND)
    return (
        f'<section class="panel support"><h2>{SUPPORT_HEADING}</h2><p class="caption">{legend}</p>'
        f"{_rows(explanation, lambda sentence: map(_marked, sentence.marked_words()))}</section>"
    )


def _attention(explanation: Explanation) -> str:
    """The attention maps, folded away where the photo's support says more."""
    # The paper's order: the sentences meet last.
    maps = sorted(explanation.panels.items(), key=lambda panel: panel[1] == "sentence")
    if not maps:
        return ""
    panels = "".join(
        _panel(explanation, heading, name, index % HUES)
        for index, (heading, name) in enumerate(maps)
    )
    panels += assets.read("legend.html")
    if explanation.has_support:
        return f"<details><summary>Attention in the text</summary>{panels}</details>"
    return panels


def _panel(explanation: Explanation, heading: str, name: str, hue: int) -> str:
    def words(sentence: Sentence) -> Iterable[str]:
        return map(_weighted if name in sentence.attention else _word, sentence.words(name))

    caption = f'<p class="caption">{_CAPTIONS[name]}</p>' if name in _CAPTIONS else ""
    return (
        f'<section class="panel hue-{hue}"><h2>{escape(heading)}</h2>{caption}'
        f"{_rows(explanation, words)}</section>"
    )


def _rows(explanation: Explanation, words: Callable[[Sentence], Iterable[str]]) -> str:
    rows = "".join(
        f"<dt>{side.capitalize()}</dt>"
        f'<dd dir="auto" data-side="{side}">{" ".join(words(sentence)) or "<i>empty</i>"}</dd>'
        for side, sentence in explanation.rows.items()
    )
    return f"<dl>{rows}</dl>"


def _weighted(word: Word) -> str:
    digits = 0 if word.weight >= 0.0095 else 1
    return _word(word, f' data-percent="{100 * word.weight:.{digits}f}"')


def _marked(word: Word) -> str:
    return _word(word, f' data-mark="{word.mark}"' if word.mark else "")


def _word(word: Word, attribute: str = "") -> str:
    if word.cut:
        return f'<s class="word">{escape(word.text)}</s>'
    kind = "word unknown" if word.unknown else "word"
    return (
        f'<span class="{kind}" style="--shade:{word.shade:.2f}"{attribute}>'
        f"{escape(word.text)}</span>"
    )
