"""What the server's page tells a newcomer: what it does, what the labels mean, and what to try."""

from collections.abc import Sequence
from html import escape

MEANINGS = {
    "entailment": "The hypothesis follows from what is given.",
    "neutral": "What is given leaves the hypothesis open.",
    "contradiction": "What is given rules the hypothesis out.",
}
NLI_LABELS = tuple(MEANINGS)
# Two are meant for each label. The page shows only what the model answers.
EXAMPLES = {
    "Invoice": ("The invoice has not been paid yet.", "The invoice was paid."),
    "Puppy": ("A puppy is asleep on the sofa.", "An animal is sleeping."),
    "Train": ("Maria took the train to work.", "Maria was late for work."),
    "Shop": ("The shop is closed on Sundays.", "The shop is open every day."),
    "Groceries": ("Tom bought apples and milk.", "Tom bought some fruit."),
    "Dinner": ("A man is cooking dinner.", "He is cooking for his family."),
}


def parts(labels: Sequence[str], takes_photos: bool) -> dict[str, str]:
    """The HTML for form.html's blanks. Meanings and examples suit only a model of NLI's labels."""
    photo = " Add a photo, and it weighs that too." if takes_photos else ""
    if not are_nli(labels):
        return {
            "headline": "How are two sentences related?",
            "lead": f"Type a pair, and the model chooses one of its labels.{photo}",
            "premise_hint": "the first sentence",
            "hypothesis_hint": "the second sentence",
            "examples": "",
            "meanings": "",
        }
    buttons = "".join(
        f'<button type="button" data-premise="{escape(premise)}" '
        f'data-hypothesis="{escape(hypothesis)}">{name}</button>'
        for name, (premise, hypothesis) in EXAMPLES.items()
    )
    meanings = "".join(
        f'<dt class="{label}">{label}</dt><dd>{meaning}</dd>' for label, meaning in MEANINGS.items()
    )
    return {
        "headline": "Does one sentence follow from another?",
        "lead": f"Give a fact and a claim, and the model says if the claim follows.{photo}",
        "premise_hint": "what you know",
        "hypothesis_hint": "the claim to check",
        "examples": '<div id="examples" role="group" aria-label="Examples">'
        f"<p>Try an example</p>{buttons}</div>",
        "meanings": '<section id="meanings"><h2>The three answers</h2>'
        f"<dl>{meanings}</dl></section>",
    }


def are_nli(labels: Sequence[str]) -> bool:
    return set(labels) == set(NLI_LABELS)
