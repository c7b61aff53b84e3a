"""The paper's Figure 4 in HTML: as a file that stands alone, and as the server's page."""

import base64
import hashlib
import io
from collections.abc import Iterable
from html import escape
from importlib import resources
from string import Template

from export.drawing.explanation import Answer, Explanation, Word
from export.drawing.thumbnail import thumbnail

PHOTO_SIDE = 480
HUES = 4
# The browser itself then keeps the page from loading or running anything else.
_POLICY = "default-src 'none'; img-src data: blob:; style-src 'unsafe-inline'; base-uri 'none'"


def document(explanations: Iterable[Explanation]) -> str:
    """A whole file, with no script and nothing to fetch."""
    return _frame("what the model attends to", "\n".join(map(figure, explanations)), _POLICY)


def form(model_name: str, version: int, takes_photos: bool) -> str:
    """The server's page. Its script posts to `explain` and shows the `figure` that comes back."""
    script = _asset("form.js")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    body = Template(_asset("form.html")).substitute(
        photo_state="" if takes_photos else "hidden", script=script
    )
    policy = f"{_POLICY}; script-src 'sha256-{digest}'; connect-src 'self'"
    return _frame(f"model “{model_name}”, version {version}", body, policy)


def figure(explanation: Explanation) -> str:
    """One explanation. Every word and label passes through `escape` on its way in."""
    answers = "".join(_answer(heading, answer) for heading, answer in explanation.answers.items())
    panels = "".join(
        _panel(explanation, heading, name, index % HUES)
        for index, (heading, name) in enumerate(explanation.panels.items())
    )
    return (
        f'<article class="card"><div class="verdict">{_photo(explanation.image)}{answers}</div>'
        f"{panels}{_asset('legend.html')}</article>"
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
    bars = "".join(
        f'<li class="{"chosen" if label == answer["label"] else ""}" style="--share:{share:.1%}">'
        f"<span>{escape(label)}</span> <span>{share:.1%}</span></li>"
        for label, share in answer["probabilities"].items()
    )
    return (
        f'<section class="answer"><h2>{heading}</h2>'
        f'<p class="label">{escape(answer["label"])}</p><ul>{bars}</ul></section>'
    )


def _panel(explanation: Explanation, heading: str, name: str, hue: int) -> str:
    rows = "".join(
        f"<dt>{side.capitalize()}</dt>"
        f'<dd dir="auto">{" ".join(map(_word, sentence.words(name))) or "<i>empty</i>"}</dd>'
        for side, sentence in explanation.sentences.items()
    )
    return f'<section class="panel hue-{hue}"><h2>{escape(heading)}</h2><dl>{rows}</dl></section>'


def _word(word: Word) -> str:
    if word.cut:
        return f'<s class="word" title="Cut off">{escape(word.text)}</s>'
    kind, note = ("word unknown", ", not in the vocabulary") if word.unknown else ("word", "")
    return (
        f'<span class="{kind}" style="--shade:{word.shade:.2f}" '
        f'title="{word.weight:.1%} of the attention{note}">{escape(word.text)}</span>'
    )


def _frame(subtitle: str, body: str, policy: str) -> str:
    return Template(_asset("frame.html")).substitute(
        subtitle=escape(subtitle), body=body, policy=policy, style=_asset("style.css")
    )


def _asset(name: str) -> str:
    return resources.files(__name__).joinpath(name).read_text(encoding="utf-8")
