"""What the server's page tells a newcomer: what it does, what the labels mean, and what to try."""

from collections.abc import Sequence

from export.drawing.page import examples

MEANINGS = {
    "entailment": "The hypothesis follows from what is given.",
    "neutral": "What is given leaves the hypothesis open.",
    "contradiction": "What is given rules the hypothesis out.",
}
NLI_LABELS = tuple(MEANINGS)
_ENCODERS_OF_DRAWINGS = {"tiny"}
_DOWNLOADS = {"siglip": "about 800 MB"}


def parts(labels: Sequence[str], takes_photos: bool, encoder: str = "") -> dict[str, str]:
    """The HTML for form.html's blanks. Meanings and examples suit only a model of NLI's labels."""
    optional = ", optional with a photo" if takes_photos else ""
    if not are_nli(labels):
        photo = " Add a photo, and it weighs that too." if takes_photos else ""
        return {
            "headline": "How are two sentences related?",
            "lead": f"Type a pair, and the model chooses one of its labels.{photo}",
            "premise_hint": f"the first sentence{optional}",
            "hypothesis_hint": "the second sentence",
            "examples": "",
            "meanings": "",
        }
    headline = "Does one sentence follow from another?"
    lead = "Give a fact and a claim, and the model says if the claim follows."
    if takes_photos:
        headline = "Does a claim follow from a sentence or a photo?"
        lead = "Give a fact, a photo or both, and the model says if your claim follows."
    sees_real_photos = takes_photos and bool(encoder) and encoder not in _ENCODERS_OF_DRAWINGS
    meanings = "".join(
        f'<dt class="{label}">{label}</dt><dd>{meaning}</dd>' for label, meaning in MEANINGS.items()
    )
    return {
        "headline": headline,
        "lead": lead,
        "premise_hint": f"what you know{optional}",
        "hypothesis_hint": "the claim to check",
        "examples": examples.buttons(with_photos=sees_real_photos),
        "meanings": '<section id="meanings"><h2>The three answers</h2>'
        f"<dl>{meanings}</dl></section>",
    }


def download_notice(encoder: str) -> str:
    """Why the first photo may be slow, or "" for an encoder that needs no long download."""
    if encoder not in _DOWNLOADS:
        return ""
    return (
        f"At its first photo, the server may download the image encoder ({_DOWNLOADS[encoder]}). "
        "That can take several minutes, and happens once."
    )


def are_nli(labels: Sequence[str]) -> bool:
    return set(labels) == set(NLI_LABELS)
