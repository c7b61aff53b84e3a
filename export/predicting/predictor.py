"""`cadan_tf.load` and what it returns."""

import io
import itertools
import os
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Self, overload

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageOps

from data_pipelines.base.errors import CadanError
from export.drawing.explanation import Answer, answer_of
from export.predicting import questions
from export.predicting.model import BadInput, Model, uses_images
from export.predicting.questions import BATCH_SIZE, Question
from export.store import versions

TIMEOUT = 60.0

Photo = str | os.PathLike[str] | bytes | Image.Image | None


def load(
    source: str | os.PathLike[str], *, batch_size: int = BATCH_SIZE, timeout: float = TIMEOUT
) -> "Predictor":
    """Opens an exported model.

    Args:
        source: The folder that `cadan export` wrote, one version inside it, or the address of
            `cadan serve` or TF Serving, as `http://HOST:PORT[/v1/models/NAME]`.
        batch_size: The most pairs that go to the model at once.
        timeout: Seconds to wait for a server's answer to one batch.
    """
    if batch_size < 1:
        raise CadanError(f"batch_size is {batch_size}. It must be 1 or more.")
    return Predictor(open_model(source, timeout), batch_size)


def open_model(source: str | os.PathLike[str], timeout: float = TIMEOUT) -> Model:
    """Imports only the side that is needed, so that a client never waits for TensorFlow."""
    if isinstance(source, str) and source.lower().startswith(("http://", "https://")):
        from export.predicting.client import RemoteModel

        return RemoteModel(source, timeout)
    folder = versions.locate(Path(source).expanduser())
    from export.predicting.local import LocalModel

    return LocalModel(folder)


class Predictor:
    """Answers with an exported model. Made by `cadan_tf.load`, and safe to share among threads."""

    def __init__(self, model: Model, batch_size: int) -> None:
        self._model = model
        self._batch_size = batch_size

    @property
    def labels(self) -> list[str]:
        """The labels that the model chooses among."""
        return list(self._model.labels)

    @overload
    def predict(  # type: ignore[overload-overlap]
        self,
        premise: str,
        hypothesis: str,
        image: Photo = None,
        *,
        image_features: ArrayLike | None = None,
    ) -> Answer: ...

    @overload
    def predict(
        self,
        premise: str | Iterable[str],
        hypothesis: str | Iterable[str],
        image: Photo | Iterable[Photo] = None,
        *,
        image_features: ArrayLike | Iterable[ArrayLike | None] | None = None,
    ) -> list[Answer]: ...

    def predict(
        self, premise: Any, hypothesis: Any, image: Any = None, *, image_features: Any = None
    ) -> Answer | list[Answer]:
        """Returns `{"label": ..., "probabilities": {LABEL: p}}`, or a list of them for lists.

        A single value beside lists goes with every pair.

        Args:
            premise: A sentence, or a list of them.
            hypothesis: A sentence, or a list of them.
            image: A path, a file's bytes, a PIL image or None, or a list of them.
            image_features: In place of `image`, a vector of the kind that the model was trained
                on, or a list of them with None for a pair that has none.

        Raises:
            CadanError: The model refuses a pair, or its server cannot be reached.
        """
        if image is not None and image_features is not None:
            raise CadanError("Give image or image_features, not both.")
        if isinstance(image_features, Iterator):
            image_features = list(image_features)  # Its first item tells a vector from a list.
        arguments = {
            "premise": premise,
            "hypothesis": hypothesis,
            "image": image,
            "image_features": image_features,
        }
        lists = {name: list(value) for name, value in arguments.items() if _is_list(name, value)}
        lengths = {name: len(values) for name, values in lists.items()}
        if len(set(lengths.values())) > 1:
            raise CadanError(f"The lists must be equally long, and their lengths are {lengths}.")
        if "image" not in lists:
            arguments["image"] = _photo_bytes(image)
        columns = [lists.get(name, itertools.repeat(value)) for name, value in arguments.items()]
        pairs = itertools.islice(zip(*columns, strict=False), max(lengths.values(), default=1))
        answers = self._answers(itertools.starmap(self._question, pairs), numbered=bool(lists))
        return answers if lists else answers[0]

    def explain(
        self,
        premise: str,
        hypothesis: str,
        image: Photo = None,
        *,
        out: str | os.PathLike[str] | None = None,
    ) -> dict[str, Any]:
        """Returns one pair's answer with its attention, and draws it to `out` (.html or .png).

        Beside `label` and `probabilities` are `without_image`, the answer without the photo or
        None, and `premise` and `hypothesis`. Each of these has `tokens`, which of them are `known`,
        how many were `read` before the cut, and `attention`: by name, a weight for each token.
        """
        explanation = questions.explain(self._model, self._question(premise, hypothesis, image))
        if out is not None:
            from export.drawing import figures

            figures.save([explanation], Path(out))
        return explanation.as_json()

    def close(self) -> None:
        """Frees the model or the connection, as leaving a `with` block does."""
        self._model.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _answers(self, asked: Iterable[Question], numbered: bool) -> list[Answer]:
        answers: list[Answer] = []
        for batch in questions.in_batches(asked, self._batch_size, lambda pair: pair.image):
            for row in questions.ask(self._model, batch):
                if isinstance(row, BadInput):
                    raise (
                        CadanError(f"The pair at index {len(answers)}: {row}") if numbered else row
                    )
                answers.append(answer_of(row, self._model.labels))
        return answers

    def _question(
        self, premise: Any, hypothesis: Any, image: Any, features: Any = None
    ) -> Question:
        for sentence in (premise, hypothesis):
            if not isinstance(sentence, str):
                raise CadanError(f"A sentence must be a str, and {sentence!r:.60} is not.")
        question = Question(premise, hypothesis, _photo_bytes(image), _vector(features))
        if (question.image or features is not None) and not uses_images(self._model):
            warnings.warn(questions.IMAGE_IGNORED, stacklevel=2)
        return question


def _is_list(name: str, value: Any) -> bool:
    if isinstance(value, str | bytes | bytearray | io.IOBase) or not isinstance(value, Iterable):
        return False
    if name != "image_features":
        return True
    first = next(iter(value), None)
    return first is None or np.ndim(first) > 0


def _photo_bytes(photo: Any) -> bytes:
    if photo is None or (isinstance(photo, str) and not photo):
        return b""
    if isinstance(photo, bytes | bytearray):
        return bytes(photo)
    if isinstance(photo, str | os.PathLike):
        return questions.read_photo(Path(photo))
    if isinstance(photo, Image.Image):
        buffer = io.BytesIO()
        upright = ImageOps.exif_transpose(photo)
        if upright.mode != "I;16":  # PNG holds it, and converting it would clip it to white.
            upright = upright.convert("RGBA" if upright.has_transparency_data else "RGB")
        upright.save(buffer, "PNG", compress_level=1)
        return buffer.getvalue()
    raise CadanError(
        f"An image must be a path, bytes, a PIL image or None, and not a {type(photo).__name__}."
    )


def _vector(features: Any) -> np.ndarray | None:
    if features is None:
        return None
    vector = np.asarray(features)
    if vector.ndim != 1 or vector.dtype.kind not in "fiu" or not np.isfinite(vector).all():
        raise CadanError("A pair's image_features must be one vector of finite numbers.")
    return vector
