"""What a model made of one pair, as plain data that the pictures are drawn from."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, NotRequired, TypedDict

import numpy as np

SIDES = ("premise", "hypothesis")
MAX_CUT_WORDS_SHOWN = 20
LEAST_SUPPORT_MARKED = 0.15
SUPPORT_HEADING = "What the photo says of the hypothesis"
SUPPORT_LEGEND = ("✓ the photo shows it", "✗ it speaks against it", "no mark: nothing to see")


class Answer(TypedDict):
    label: str
    probabilities: dict[str, float]
    cut: NotRequired[list[str]]  # The sentences that were longer than the model reads.


class Word(NamedTuple):
    """A word as a picture shows it: `shade` is from 0 to 1, and `mark` is the photo's verdict."""

    text: str
    weight: float = 0.0
    shade: float = 0.0
    unknown: bool = False
    cut: bool = False
    mark: str = ""


@dataclasses.dataclass(frozen=True)
class Sentence:
    """A sentence's tokens, of which the model read the first `read`.

    `photo_support` is -1 where the photo speaks against a token, and 1 where it shows it. It is
    None without a photo, and for a sentence that the model does not look for in the photo.
    """

    tokens: list[str]
    known: list[bool]
    read: int
    attention: dict[str, list[float]]
    photo_support: list[float] | None = None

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
        yield from self._cut_words()

    def marked_words(self) -> Iterator[Word]:
        """The words under the photo's support, unmarked where it says little or nothing."""
        supports = (self.photo_support or [0.0] * self.read)[: self.read]
        for text, known, support in zip(self.tokens, self.known, supports, strict=False):
            if abs(support) < LEAST_SUPPORT_MARKED:
                yield Word(text, unknown=not known)
            else:
                mark = f"✓ +{support:.1f}" if support > 0 else f"✗ −{-support:.1f}"
                yield Word(text, support, abs(support), unknown=not known, mark=mark)
        yield from self._cut_words()

    def _cut_words(self) -> Iterator[Word]:
        cut = self.tokens[self.read :]
        yield from (Word(text, cut=True) for text in cut[:MAX_CUT_WORDS_SHOWN])
        if len(cut) > MAX_CUT_WORDS_SHOWN:
            yield Word(f"and {len(cut) - MAX_CUT_WORDS_SHOWN:,} more", cut=True)


@dataclasses.dataclass(frozen=True)
class Explanation:
    """An answer with its words, and the answer that the pair gets without its photo."""

    answer: Answer
    premise: Sentence
    hypothesis: Sentence
    image: bytes = b""
    without_image: Answer | None = None

    @property
    def sentences(self) -> dict[str, Sentence]:
        return {"premise": self.premise, "hypothesis": self.hypothesis}

    @property
    def rows(self) -> dict[str, Sentence]:
        """The sentences to draw. A photo may stand in place of the premise."""
        return self.sentences if self.premise.tokens else {"hypothesis": self.hypothesis}

    @property
    def has_support(self) -> bool:
        return self.hypothesis.photo_support is not None

    @property
    def answers(self) -> dict[str, Answer]:
        """The one or two answers under their headings."""
        if self.without_image is not None:
            return {"With the photo": self.answer, "Without the photo": self.without_image}
        return {"From the photo" if self.image else "Answer": self.answer}

    @property
    def panels(self) -> dict[str, str]:
        """Each attention map's name under its heading. A model with none still shows its words."""
        names = {name for sentence in self.rows.values() for name in sentence.attention}
        if not self.premise.tokens:
            # There is no other sentence to attend from, and the support alone explains the answer.
            names = set() if self.has_support else names - {"sentence"}
        if not names and not self.has_support:
            return {"Words": ""}
        return {f"{name.replace('_', ' ').capitalize()} attention": name for name in sorted(names)}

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


def sentence_of(row: Mapping[str, Any], side: str, has_photo: bool = False) -> Sentence:
    """The premise or the hypothesis in one row of the `explain` signature's outputs."""
    length = int(row[f"{side}_length"])
    prefix, suffix = f"{side}_", "_attention"
    support = row.get(f"{side}_photo_support") if has_photo else None
    return Sentence(
        tokens=[_text(token) for token in row[f"{side}_tokens"][:length]],
        known=[bool(known) for known in row[f"{side}_known"][:length]],
        read=int(row[f"{side}_read"]),
        attention={
            name[len(prefix) : -len(suffix)] or "word": [float(w) for w in row[name][:length]]
            for name in sorted(row)
            if name.startswith(prefix) and name.endswith(suffix)
        },
        photo_support=None if support is None else [float(x) for x in support[:length]],
    )


def explanation_of(
    row: Mapping[str, Any],
    labels: Sequence[str],
    *,
    image: bytes = b"",
    has_features: bool = False,
    without_image: Answer | None = None,
) -> Explanation:
    """Reads one row of the `explain` signature's outputs, which are indexed `[name][time]`.

    `has_features` says that the model had a photo's features, though there is no `image` to show.
    """
    premise, hypothesis = (sentence_of(row, side, bool(image) or has_features) for side in SIDES)
    if not premise.tokens:  # Taking the photo away leaves nothing to answer from.
        without_image = None
    return Explanation(answer_of(row, labels), premise, hypothesis, image, without_image)


def _text(token: bytes | str) -> str:
    return token.decode(errors="replace") if isinstance(token, bytes) else str(token)
