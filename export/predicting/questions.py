"""Puts pairs to a model in batches, through the signature that suits each batch."""

import dataclasses
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from data_pipelines.readers.limits import MAX_PHOTO_BYTES
from export.drawing.explanation import SIDES, Explanation, answer_of, explanation_of
from export.predicting.model import BadInput, Columns, Model, uses_images

BATCH_SIZE = 64
BATCH_BYTES = 16 << 20  # Bounds the memory of a batch of photos, and the size of its request.
IMAGE_IGNORED = "the image is ignored, since this model was trained without images."
PREMISE_NEEDED = "this model reads no photos, so it needs a premise."
SURELY_READ = 8  # Tokens. A server is not asked for its limits over sentences so short.

_ASCII_TOKEN = re.compile(r"[A-Za-z]+|\d+|[!-~]", re.ASCII)
_OTHER = re.compile(r"[^\0-\x7f]")

Reply = dict[str, Any]  # One row of a signature's outputs.
T = TypeVar("T")


@dataclasses.dataclass(frozen=True)
class Question:
    """A pair with a photo, with a photo's features, or with neither."""

    premise: str
    hypothesis: str
    image: bytes = b""
    features: np.ndarray | None = None


def read_photo(path: Path) -> bytes:
    try:
        with path.expanduser().open("rb") as file:
            photo = file.read(MAX_PHOTO_BYTES + 1)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise BadInput(f"{path}: {cause}. Give the path of a photo on this machine.") from None
    if len(photo) > MAX_PHOTO_BYTES:
        raise BadInput(f"{path}: a photo may have {MAX_PHOTO_BYTES >> 20} MB at most. Shrink it.")
    if not photo:
        raise BadInput(f"{path}: the file is empty. Copy the photo again.")
    return photo


def in_batches(items: Iterable[T], size: int, photo_of: Callable[[T], bytes]) -> Iterator[list[T]]:
    """Closes a batch at `size` items, or before its photos pass BATCH_BYTES."""
    batch: list[T] = []
    weight = 0
    for item in items:
        if batch and weight + len(photo_of(item)) > BATCH_BYTES:
            yield batch
            batch, weight = [], 0
        batch.append(item)
        weight += len(photo_of(item))
        if len(batch) == size:
            yield batch
            batch, weight = [], 0
    if batch:
        yield batch


def ask(
    model: Model, batch: Sequence[Question], *, with_words: bool = False
) -> list[Reply | BadInput]:
    """Each question's row of outputs, or the reason that it was refused.

    The graph refuses a batch as a whole, so halves are asked until the bad questions stand alone.
    `with_words` adds the tokens and attention maps of the `explain` signature.
    """
    try:
        return list(_rows(model, batch, with_words)) if batch else []
    except BadInput as refusal:
        if len(batch) == 1:
            return [refusal]
    halves = batch[: len(batch) // 2], batch[len(batch) // 2 :]
    return [row for half in halves for row in ask(model, half, with_words=with_words)]


def most_tokens(text: str) -> int:
    """No fewer than the tokenizer will find, where a character such as "½" becomes three."""
    return len(_ASCII_TOKEN.findall(text)) + (
        0 if text.isascii() else 3 * len(_OTHER.findall(text))
    )


def may_be_cut(model: Model, batch: Sequence[Question]) -> bool:
    """Whether it takes the slower `explain` signature to learn if a sentence was read whole."""
    for side, texts in enumerate(([q.premise for q in batch], [q.hypothesis for q in batch])):
        if all(most_tokens(text) <= SURELY_READ for text in texts):
            continue
        limit = model.lengths[side]
        if any(most_tokens(x) > limit for x in texts if len(x) > limit or not x.isascii()):
            return True
    return False


def cut_off(model: Model, side: str, check: str) -> str:
    """The warning for a sentence that is longer than the model reads."""
    limit = model.lengths[SIDES.index(side)]
    remedy = f"For a long text, use {check}." if side == "premise" else "Shorten it, or split it."
    return f"the {side} is cut off: the model reads its first {limit} tokens. {remedy}"


def explain(model: Model, question: Question) -> Explanation:
    """Explains a pair. If it has a photo that counts, also asks about it without."""
    (row,) = _rows(model, [question], with_words=True)
    if not (question.image and uses_images(model)):
        return explanation_of(row, model.labels)
    without_image = None
    if question.premise:
        (blind,) = _rows(model, [dataclasses.replace(question, image=b"")], with_words=True)
        without_image = answer_of(blind, model.labels)
    return explanation_of(row, model.labels, image=question.image, without_image=without_image)


def _rows(model: Model, batch: Sequence[Question], with_words: bool) -> list[Reply]:
    text = {
        "premise": _strings(question.premise for question in batch),
        "hypothesis": _strings(question.hypothesis for question in batch),
    }
    sighted = uses_images(model)
    images = np.array([question.image if sighted else b"" for question in batch], dtype=object)
    outputs = model.run("explain", {**text, "image": images}) if with_words else {}
    if sighted and any(question.features is not None for question in batch):
        outputs |= model.run("features", text | _features(batch))
    elif not with_words and any(images):
        outputs = model.run("serving_default", {**text, "image": images})
    elif not with_words:
        outputs = model.run("text", text)
    return [{name: column[row] for name, column in outputs.items()} for row in range(len(batch))]


def _strings(texts: Iterable[str]) -> np.ndarray:
    return np.array([text.encode(errors="replace") for text in texts], dtype=object)


def _features(batch: Sequence[Question]) -> Columns:
    vectors = [question.features for question in batch]
    blank, *others = {vector.shape for vector in vectors if vector is not None}
    if others:
        raise BadInput("image_features must all have one length.")
    return {
        "image_features": np.stack([np.zeros(blank) if v is None else v for v in vectors]),
        "has_image": np.array([vector is not None for vector in vectors]),
    }
