"""One explanation in HTML, after the paper's Figure 4. Every word and label in it is escaped."""

import base64
import io
from html import escape

from export.drawing.explanation import Answer, Explanation, Word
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
    # With no premise, taking the photo away leaves nothing to answer from.
    shown = list(explanation.answers.items())[: None if explanation.premise.tokens else 1]
    answers = "".join(_answer(heading, answer) for heading, answer in shown)
    doubts = "".join(f'<p class="note">{note}</p>' for note in notes(explanation))
    # The paper's order: the sentences meet last.
    maps = sorted(explanation.panels.items(), key=lambda panel: panel[1] == "sentence")
    panels = "".join(
        _panel(explanation, heading, name, index % HUES)
        for index, (heading, name) in enumerate(maps)
    )
    return (
        f'<article class="card"><div class="summary">'
        f'<div class="verdict">{_photo(explanation.image)}{answers}</div>{doubts}</div>'
        f"{panels}{assets.read('legend.html')}</article>"
    )


def _photo(encoded: bytes) -> str:
    photo = thumbnail(encoded, PHOTO_SIDE)
    if photo is None:
        return ""
    buffer = io.BytesIO()
    photo.save(buffer, "JPEG", quality=90, subsampling=0)
    source = f"data:image/jpeg;base64,{base64.b64encode(buffer.getvalue()).decode()}"
    return f'<img src="{source}" alt="The photo">'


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


def _panel(explanation: Explanation, heading: str, name: str, hue: int) -> str:
    rows = ""
    for side, sentence in explanation.sentences.items():
        words = " ".join(_word(word, name in sentence.attention) for word in sentence.words(name))
        rows += (
            f"<dt>{side.capitalize()}</dt>"
            f'<dd dir="auto" data-side="{side}">{words or "<i>empty</i>"}</dd>'
        )
    caption = f'<p class="caption">{_CAPTIONS[name]}</p>' if name in _CAPTIONS else ""
    return (
        f'<section class="panel hue-{hue}"><h2>{escape(heading)}</h2>{caption}'
        f"<dl>{rows}</dl></section>"
    )


def _word(word: Word, weighted: bool) -> str:
    if word.cut:
        return f'<s class="word">{escape(word.text)}</s>'
    kind = "word unknown" if word.unknown else "word"
    percent = f' data-percent="{100 * word.weight:.{0 if word.weight >= 0.0095 else 1}f}"'
    return (
        f'<span class="{kind}" style="--shade:{word.shade:.2f}"{percent if weighted else ""}>'
        f"{escape(word.text)}</span>"
    )
