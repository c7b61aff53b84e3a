"""What a model made of one pair, as plain data that the pictures are drawn from."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, NotRequired, TypedDict

import numpy as np

SIDES = ("premise", "hypothesis")
MAX_CUT_WORDS_SHOWN = 20


class Answer(TypedDict):
    label: str
    probabilities: dict[str, float]
    cut: NotRequired[list[str]]  # The sentences that were longer than the model reads.


class Word(NamedTuple):
    """A word as a picture shows it. `shade` is its weight over the sentence's highest."""

    text: str
    weight: float = 0.0
    shade: float = 0.0
    unknown: bool = False
    cut: bool = False


@dataclasses.dataclass(frozen=True)
class Sentence:
    """A sentence's tokens, of which the model read the first `read`."""

    tokens: list[str]
    known: list[bool]
    read: int
    attention: dict[str, list[float]]

    @property
    def mostly_unknown(self) -> bool:
        return 2 * self.known.count(False) > len(self.tokens)

    @property
    def mostly_cut(self) -> bool:
        return 2 * self.read < len(self.tokens)

    def words(self, attention: str) -> Iterator[Word]:
        """The words under one attention map, unshaded if this sentence has no such map."""
        weights = self.attention.get(attention, [0.0] * self.read)[: self.read]
        highest = max(weights, default=0.0)
        for text, known, weight in zip(self.tokens, self.known, weights, strict=False):
            yield Word(text, weight, weight / highest if weight > 0 else 0.0, unknown=not known)
        cut = self.tokens[self.read :]
        yield from (Word(text, cut=True) for text in cut[:MAX_CUT_WORDS_SHOWN])
        if len(cut) > MAX_CUT_WORDS_SHOWN:
            yield Word(f"and {len(cut) - MAX_CUT_WORDS_SHOWN:,} more", cut=True)


@dataclasses.dataclass(frozen=True)
class Explanation:
    """An answer with its attention, and the answer that the pair gets without its photo."""

    answer: Answer
    premise: Sentence
    hypothesis: Sentence
    image: bytes = b""
    without_image: Answer | None = None

    @property
    def sentences(self) -> dict[str, Sentence]:
        return {"premise": self.premise, "hypothesis": self.hypothesis}

    @property
    def answers(self) -> dict[str, Answer]:
        """The one or two answers under their headings."""
        if self.without_image is None:
            return {"Answer": self.answer}
        return {"With the photo": self.answer, "Without the photo": self.without_image}

    @property
    def panels(self) -> dict[str, str]:
        """Each attention map's name under its heading. A model with none still shows its words."""
        names = sorted({*self.premise.attention, *self.hypothesis.attention})
        headings = {f"{name.replace('_', ' ').capitalize()} attention": name for name in names}
        return headings or {"Words": ""}

    def as_json(self) -> dict[str, Any]:
        sentences = {side: dataclasses.asdict(words) for side, words in self.sentences.items()}
        return {**self.answer, "without_image": self.without_image, **sentences}


def answer_of(row: Mapping[str, Any], labels: Sequence[str]) -> Answer:
    """The answer in one row of a signature's outputs."""
    # By way of text, which keeps only the digits that a float32 holds.
    shares = [float(str(np.float32(share))) for share in row["probabilities"]]
    probabilities = dict(zip(labels, shares, strict=True))
    answer = Answer(label=max(labels, key=probabilities.__getitem__), probabilities=probabilities)
    if cut := [side for side in SIDES if row.get(f"{side}_read", 0) < row.get(f"{side}_length", 0)]:
        answer["cut"] = cut
    return answer


def sentence_of(row: Mapping[str, Any], side: str) -> Sentence:
    """The premise or the hypothesis in one row of the `explain` signature's outputs."""
    length = int(row[f"{side}_length"])
    prefix, suffix = f"{side}_", "_attention"
    return Sentence(
        tokens=[_text(token) for token in row[f"{side}_tokens"][:length]],
        known=[bool(known) for known in row[f"{side}_known"][:length]],
        read=int(row[f"{side}_read"]),
        attention={
            name[len(prefix) : -len(suffix)] or "word": [float(w) for w in row[name][:length]]
            for name in sorted(row)
            if name.startswith(prefix) and name.endswith(suffix)
        },
    )


def explanation_of(
    row: Mapping[str, Any],
    labels: Sequence[str],
    *,
    image: bytes = b"",
    without_image: Answer | None = None,
) -> Explanation:
    """Reads one row of the `explain` signature's outputs, which are indexed `[name][time]`."""
    premise, hypothesis = (sentence_of(row, side) for side in SIDES)
    return Explanation(answer_of(row, labels), premise, hypothesis, image, without_image)


def _text(token: bytes | str) -> str:
    return token.decode(errors="replace") if isinstance(token, bytes) else str(token)
