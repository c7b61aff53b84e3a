"""The paper's Figure 4 as a PNG, for files and for TensorBoard."""

import io
import warnings
from typing import Any

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch
from matplotlib.text import Text
from PIL import Image, ImageOps

from export.drawing import fonts
from export.drawing.explanation import (
    SUPPORT_HEADING,
    SUPPORT_LEGEND,
    Answer,
    Explanation,
    Word,
    answer_of,
    explanation_of,
)
from export.drawing.thumbnail import thumbnail

__all__ = ["answer_of", "draw_png", "explanation_of"]

# Lengths are in points, from the top left corner.
WIDTH, MARGIN, GAP = 720, 24, 24
PHOTO_SIDE, SIDE_NAME_WIDTH, LINE, MARK_LINE, BAR_LINE = 168, 72, 26, 14, 28
MAX_WORD_CHARACTERS, MAX_BARS = 32, 6
INK, MUTED, TRACK, ACCENT = "#1c2029", "#667085", "#e7e9ef", "#4459d6"
SHADES = ("#f5a524", "#5b8def", "#2fb68c", "#d66fc0")
SHOWN, DENIED = "#5fd6a0", "#ff8f82"


def draw_png(explanation: Explanation, *, caption: str = "", scale: float = 2.0) -> bytes:
    """Draws an explanation, `scale` pixels to the point, under an optional line of text."""
    tokens = [*explanation.premise.tokens, *explanation.hypothesis.tokens]
    all_text = "".join([caption, *tokens, *explanation.answer["probabilities"]])
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently")  # `fonts` says it once.
        canvas = _Canvas(fonts.families_for(all_text), scale)
        y: float = MARGIN
        if caption:
            canvas.text(MARGIN, y + 6, _shortened(caption, 100), size=12)
            y += LINE
        y = _draw_photo_and_answers(canvas, explanation, y)
        if explanation.has_support:
            y = _draw_support(canvas, explanation, y)
        if explanation.panels:
            y = _draw_attention(canvas, explanation, y)
        return canvas.png(height=y + MARGIN)


def _draw_photo_and_answers(canvas: "_Canvas", explanation: Explanation, top: float) -> float:
    x: float = MARGIN
    bottom = top
    side = round(PHOTO_SIDE * canvas.scale)
    if photo := thumbnail(explanation.image, side):
        photo = ImageOps.contain(photo, (side, side))
        canvas.photo(x, top, photo)
        x += photo.width / canvas.scale + GAP
        bottom += photo.height / canvas.scale
    width = (WIDTH - MARGIN - x - GAP) / 2
    for heading, answer in explanation.answers.items():
        canvas.text(x, top + 6, heading, size=10, color=MUTED)
        canvas.text(x, top + 28, _shortened(answer["label"], 18), size=18, weight="bold")
        bottom = max(bottom, _draw_bars(canvas, answer, x, top + 58, width))
        x += width + GAP
    return bottom


def _draw_bars(canvas: "_Canvas", answer: Answer, x: float, y: float, width: float) -> float:
    shares = answer["probabilities"]
    likeliest = sorted(shares, key=shares.__getitem__, reverse=True)[:MAX_BARS]
    for label in (label for label in shares if label in likeliest):
        colour = ACCENT if label == answer["label"] else MUTED
        canvas.text(x, y, _shortened(label, 24), size=10)
        canvas.text(x + width, y, f"{shares[label]:.1%}", size=10, color=MUTED, ha="right")
        canvas.box(x, y + 9, width, 4, TRACK)
        canvas.box(x, y + 9, width * shares[label], 4, colour)
        y += BAR_LINE
    if len(shares) > MAX_BARS:
        canvas.text(x, y, f"and {len(shares) - MAX_BARS} less likely", size=10, color=MUTED)
        y += BAR_LINE
    return y - 10


def _draw_support(canvas: "_Canvas", explanation: Explanation, y: float) -> float:
    canvas.text(MARGIN, y + GAP, SUPPORT_HEADING, size=12, weight="bold")
    y += GAP + 14
    for side, sentence in explanation.rows.items():
        y = _draw_words(canvas, side, list(sentence.marked_words()), SHOWN, y)
    canvas.text(MARGIN, y + 12, "     ".join(SUPPORT_LEGEND), size=9, color=MUTED)
    return y + 18


def _draw_attention(canvas: "_Canvas", explanation: Explanation, y: float) -> float:
    style: dict[str, Any] = {"size": 12, "weight": "bold"}
    if explanation.has_support:
        style = {"size": 10, "color": MUTED}
    for index, (heading, name) in enumerate(explanation.panels.items()):
        canvas.text(MARGIN, y + GAP, heading, **style)
        y += GAP + 14
        colour = SHADES[index % len(SHADES)]
        for side, sentence in explanation.rows.items():
            y = _draw_words(canvas, side, list(sentence.words(name)), colour, y)
    legend = "Darker: more attention.   Dotted: not in the vocabulary.   Struck out: cut off."
    canvas.text(MARGIN, y + GAP, legend, size=9, color=MUTED)
    return y + GAP


def _draw_words(canvas: "_Canvas", side: str, words: list[Word], colour: str, y: float) -> float:
    canvas.text(MARGIN, y + LINE / 2, side.capitalize(), size=10, color=MUTED)
    height = LINE + MARK_LINE if any(word.mark for word in words) else LINE
    left = MARGIN + SIDE_NAME_WIDTH
    x: float = left
    for word in words:
        shown = _shortened(word.text, MAX_WORD_CHARACTERS)
        text = canvas.text(0, 0, shown, size=12, color=MUTED if word.cut else INK, ha="center")
        mark = canvas.text(0, 0, word.mark, size=9, ha="center")
        width = max(part.get_window_extent().width for part in (text, mark)) / canvas.scale + 8
        if x > left and x + width > WIDTH - MARGIN:
            x, y = left, y + height
        text.set_position((x + width / 2, y + LINE / 2 + 4))
        mark.set_position((x + width / 2, y + height - 7))
        fill = DENIED if word.weight < 0 else colour
        canvas.box(x, y + 2, width, height - 4, fill, alpha=0.8 * word.shade)
        if word.cut:
            canvas.rule(x + 3, y + LINE / 2, width - 6, MUTED, "-")
        elif word.unknown:
            canvas.rule(x + 3, y + LINE - 5, width - 6, INK, ":")
        x += width + 2
    return y + height + 2


def _shortened(text: str, limit: int) -> str:
    text = "".join(character if character.isprintable() else " " for character in text)
    return text if len(text) <= limit else text[: limit - 1] + "…"


class _Canvas:
    """A figure of fixed width, whose height is settled once everything is on it."""

    def __init__(self, families: list[str], scale: float) -> None:
        self.scale = scale
        self._families = families
        self._figure = Figure(dpi=72 * scale)  # Not pyplot: no window, and no global state.
        FigureCanvasAgg(self._figure)
        self._axes = self._figure.add_axes((0, 0, 1, 1))
        self._axes.set_axis_off()

    def text(self, x: float, y: float, text: str, *, size: float, **style: Any) -> Text:
        """Writes literal text, centred on `y` as a line of Latin letters would be."""
        style = {"color": INK, "family": self._families, "parse_math": False, **style}
        return self._axes.text(x, y + size / 3, text, size=size, **style)

    def box(
        self, x: float, y: float, width: float, height: float, colour: str, alpha: float = 1.0
    ) -> None:
        corners = f"round,pad=0,rounding_size={min(4, width / 2, height / 2)}"
        box = FancyBboxPatch((x, y), width, height, corners, fc=colour, lw=0, alpha=alpha)
        self._axes.add_artist(box)

    def rule(self, x: float, y: float, width: float, colour: str, dashes: str) -> None:
        self._axes.plot([x, x + width], [y, y], color=colour, linestyle=dashes, linewidth=1)

    def photo(self, x: float, y: float, photo: Image.Image) -> None:
        extent = (x, x + photo.width / self.scale, y + photo.height / self.scale, y)
        self._axes.imshow(photo, extent=extent, aspect="auto")

    def png(self, height: float) -> bytes:
        self._figure.set_size_inches(WIDTH / 72, height / 72)
        self._axes.set(xlim=(0, WIDTH), ylim=(height, 0))
        buffer = io.BytesIO()
        self._figure.savefig(buffer, format="png", dpi="figure", facecolor="white")
        return buffer.getvalue()
