"""Explanations in HTML: as a file that stands alone, in a notebook, and on the server's page."""

import base64
import hashlib
import math
from collections.abc import Iterable, Sequence
from html import escape

from export.drawing.explanation import Explanation
from export.drawing.page import assets, guide
from export.drawing.page.card import figure
from export.drawing.page.notes import notes

__all__ = ["document", "figure", "form", "fragment"]

# The browser itself then keeps the page from loading or running anything else.
_POLICY = "default-src 'none'; img-src data: blob:; style-src 'unsafe-inline'; base-uri 'none'"
_SCRIPTS = ("request.js", "photo.js", "emoji.js", "form.js")  # Joined into one module.


def document(explanations: Iterable[Explanation]) -> str:
    """A whole file, with no script and nothing to fetch."""
    return _page("the model's answers, explained", "\n".join(map(figure, explanations)))


def fragment(explanation: Explanation) -> str:
    """One explanation for a notebook, in a frame that no style or script can enter or leave."""
    inner = _frame("an explanation", figure(explanation), _POLICY, "body { padding: 8px; }")
    return (
        f'<iframe sandbox title="CADAN: {escape(explanation.answer["label"])}" '
        f'style="width:100%;max-width:900px;height:{_height(explanation)}px;border:0;'
        f'resize:vertical" srcdoc="{escape(inner)}"></iframe>'
    )


def form(
    model_name: str,
    version: int,
    takes_photos: bool,
    labels: Sequence[str] = guide.NLI_LABELS,
    encoder: str = "",
) -> str:
    """The server's page. Its script posts to `explain` and shows the `figure` that comes back.

    `encoder` is the name of the model's image encoder, which tells whether real photos suit it.
    """
    script = "\n".join(map(assets.read, _SCRIPTS))
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    body = assets.fill(
        "form.html",
        photo_state="" if takes_photos else "hidden",
        download_notice=guide.download_notice(encoder),
        script=script,
        **guide.parts(labels, takes_photos, encoder),
    )
    policy = f"{_POLICY}; script-src 'sha256-{digest}'; connect-src 'self'"
    return _page(f"model “{model_name}”, version {version}", body, policy, assets.read("form.css"))


def _page(subtitle: str, content: str, policy: str = _POLICY, style: str = "") -> str:
    header = f"<header><h1>CADAN</h1><p>{escape(subtitle)}</p></header>"
    return _frame(subtitle, f"{header}\n<main>\n{content}\n</main>", policy, style)


def _frame(subtitle: str, body: str, policy: str, style: str) -> str:
    style = assets.read("style.css") + style
    return assets.fill(
        "frame.html", subtitle=escape(subtitle), body=body, policy=policy, style=style
    )


def _height(explanation: Explanation) -> int:
    """A guess in pixels, since a frame with no script cannot fit itself. The rest scrolls."""
    panels = 1 if explanation.has_support else len(explanation.panels)  # The rest are folded.
    lines = panels * sum(
        math.ceil(sum(max(len(word.text), len(word.mark)) + 2 for word in words) / 60) or 1
        for words in (sentence.marked_words() for sentence in explanation.rows.values())
    )
    bars = min(len(explanation.answer["probabilities"]), 7)
    answer = max(70 + 40 * bars, 260 if explanation.image else 0)
    blocks = panels + len(notes(explanation))
    return min(130 + answer + 72 * blocks + 48 * lines, 1000)
