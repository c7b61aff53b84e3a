"""Claims against a document that is longer than a model reads."""

from collections.abc import Callable, Sequence
from typing import NotRequired, TypedDict

from data_pipelines.base.errors import CadanError
from export.drawing.explanation import Answer
from export.predicting.passages import Document, Passage

MAX_CHARACTERS = 2_000_000
CANDIDATES = 6  # Single sentences that the model reads for each claim.
SURE_OF_JOINED = 0.9  # A false claim is often spliced from two true sentences.
CLAIMS_AT_ONCE = 256


class Verdict(TypedDict):
    claim: str
    label: str
    probabilities: dict[str, float]
    evidence: str
    spans: list[list[int]]  # Where each sentence of the evidence starts and ends in the document.
    cut: NotRequired[list[str]]


Predict = Callable[[list[str], list[str]], list[Answer]]


def check(text: str, claims: Sequence[str], predict: Predict, limit: int) -> list[Verdict]:
    """`limit` is how many tokens of a premise the model reads."""
    if not isinstance(text, str) or not text.strip():
        raise CadanError("The document must be a str with some text in it.")
    if len(text) > MAX_CHARACTERS:
        raise CadanError(
            f"The document has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}. "
            "Check it in parts."
        )
    for index, claim in enumerate(claims):
        if not isinstance(claim, str) or not claim.strip():
            raise CadanError(f"The claim at index {index} must be a sentence, not {claim!r:.60}.")
    document, verdicts = Document(text, limit), []
    for start in range(0, len(claims), CLAIMS_AT_ONCE):
        some = claims[start : start + CLAIMS_AT_ONCE]
        found = [(claim, document.passages(claim, CANDIDATES)) for claim in some]
        asked = [(passage.text, claim) for claim, passages in found for passage in passages]
        answers = iter(predict([text for text, _ in asked], [claim for _, claim in asked]))
        for claim, passages in found:
            passage, answer = _deciding([(passage, next(answers)) for passage in passages])
            spans = [list(span) for span in passage.spans]
            verdicts.append(Verdict(claim=claim, **answer, evidence=passage.text, spans=spans))
    return verdicts


def _deciding(read: list[tuple[Passage, Answer]]) -> tuple[Passage, Answer]:
    """Any passage may bear a claim out. Failing that, the closest one has the say."""

    def support(item: tuple[Passage, Answer]) -> float:
        return item[1]["probabilities"].get("entailment", 0)

    singles = [item for item in read if len(item[0].spans) == 1]
    if (best := max(singles, key=support))[1]["label"] == "entailment":
        return best
    joined = max(read, key=support)
    return joined if support(joined) >= SURE_OF_JOINED else read[0]
