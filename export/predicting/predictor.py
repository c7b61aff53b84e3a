"""What `cadan_tf.load` returns."""

import functools
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, Self, overload

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from data_pipelines.base.errors import CadanError
from export.drawing.explanation import Answer, Explanation, answer_of
from export.predicting import arguments, checking, grouping, questions
from export.predicting.model import BadInput, Model, uses_images
from export.predicting.questions import BATCH_SIZE, Question
from export.store import versions

TIMEOUT = 60.0
WINDOW = 4096  # Pairs that are sorted by length together.

Picture = str | os.PathLike[str] | bytes | Image.Image | np.ndarray | None
_LEFT_OUT: Any = object()


def open_model(source: str | os.PathLike[str], timeout: float = TIMEOUT) -> Model:
    """Imports only the side that is needed, so that a client never waits for TensorFlow."""
    if is_url(source):
        from export.predicting.client import RemoteModel

        return RemoteModel(os.fspath(source), timeout)
    folder = versions.locate(Path(source).expanduser())
    from export.predicting.local import LocalModel

    return LocalModel(folder)


def is_url(source: object) -> bool:
    return isinstance(source, str) and source.lower().startswith(("http://", "https://"))


class Explained(dict[str, Any]):
    """An explanation as plain data, which a notebook shows as its picture."""

    def __init__(self, explanation: Explanation):
        super().__init__(explanation.as_json())
        self._explanation = explanation

    def _repr_html_(self) -> str:
        from export.drawing import page

        return page.fragment(self._explanation)


class Predictor:
    """Answers with a model. Made by `cadan_tf.load`, and safe to share among threads.

    It pickles as its `source`, which the other process opens when it first needs it.
    """

    def __init__(
        self,
        model: Model | None,
        batch_size: int = BATCH_SIZE,
        source: str = "",
        reopen: Callable[[str], Model] = open_model,
    ) -> None:
        if batch_size < 1:
            raise CadanError(f"batch_size is {batch_size}. It must be 1 or more.")
        self.source = source
        self._opened, self._batch_size, self._reopen = model, batch_size, reopen

    @property
    def model(self) -> Model:
        return self._opened or _reopened(self._reopen, self.source, os.getpid())

    @property
    def labels(self) -> list[str]:
        """The labels that the model chooses among."""
        return list(self.model.labels)

    @overload
    def predict(  # type: ignore[overload-overlap]
        self,
        premise: str | None,
        hypothesis: str,
        image: Picture = None,
        *,
        image_features: ArrayLike | None = None,
    ) -> Answer: ...

    @overload
    def predict(
        self,
        premise: str | Iterable[Any] | None,
        hypothesis: str | Iterable[str] = ...,
        image: Picture | Iterable[Picture] = None,
        *,
        image_features: ArrayLike | Iterable[ArrayLike | None] | None = None,
    ) -> list[Answer]: ...

    def predict(
        self,
        premise: Any,
        hypothesis: Any = _LEFT_OUT,
        image: Any = None,
        *,
        image_features: Any = None,
    ) -> Answer | list[Answer]:
        """Returns `{"label": ..., "probabilities": {LABEL: p}}`, or a list of them for lists.

        A single value beside lists goes with every pair. If a sentence is longer than the model
        reads, there is a warning, and its answer names it under `"cut"`.

        Args:
            premise: A sentence or a list of them, or None to ask the photo alone. Given by itself,
                the pairs: a DataFrame, a Dataset, dicts or `(premise, hypothesis)` tuples.
            hypothesis: A sentence, or a list of them.
            image: A path, a file's bytes, a PIL image, a NumPy array or None, or a list of them.
            image_features: In place of `image`, a vector of the kind that the model was trained
                on, or a list of them with None for a pair that has none.

        Raises:
            CadanError: The model refuses a pair, or its server cannot be reached.
        """
        if image is not None and image_features is not None:
            raise CadanError("Give image or image_features, not both.")
        if hypothesis is not _LEFT_OUT:
            rows, many = arguments.rows_of_columns(
                premise=premise, hypothesis=hypothesis, image=image, image_features=image_features
            )
        elif image is None and image_features is None:
            rows, many = arguments.rows_of_pairs(premise), True
        else:
            raise CadanError("Give the hypothesis too, or put each photo beside its pair.")
        answers = self._answers(rows, many)
        if cut := [index for index, answer in enumerate(answers) if "cut" in answer]:
            place = f"{len(cut):,} of the pairs, from index {cut[0]}: " * many
            doubt = questions.cut_off(self.model, answers[cut[0]]["cut"][0], "Predictor.check")
            warnings.warn(place + doubt, stacklevel=2)
        return answers if many else answers[0]

    @overload
    def check(self, document: str, claims: str) -> checking.Verdict: ...  # type: ignore[overload-overlap]

    @overload
    def check(self, document: str, claims: Iterable[str]) -> list[checking.Verdict]: ...

    def check(self, document: str, claims: Any) -> checking.Verdict | list[checking.Verdict]:
        """Judges a claim, or each of a list, against a text of up to 2,000,000 characters.

        Each verdict has the `claim`, its `label` and `probabilities`, the `evidence` that decided
        it, and the `spans` of the document that the evidence is made of.
        """
        listed = [claims] if isinstance(claims, str) else arguments.as_list("claims", claims)
        verdicts = checking.check(document, listed, self.predict, self.model.lengths[0])
        return verdicts[0] if isinstance(claims, str) else verdicts

    def explain(
        self,
        premise: str | None,
        hypothesis: str,
        image: Picture = None,
        *,
        out: str | os.PathLike[str] | None = None,
    ) -> dict[str, Any]:
        """Returns one pair's answer with its attention, and draws it to `out` (.html or .png).

        Beside `label` and `probabilities` are `without_image`, the answer without the photo or
        None, and `premise` and `hypothesis`. Each of these has `tokens`, which of them are `known`,
        how many were `read` before the cut, and `attention`: by name, a weight for each token.
        With `cadan_en` and a photo, the hypothesis also has each token's `photo_support`, from -1
        where the photo speaks against it to 1.
        """
        explanation = questions.explain(self.model, self._question(premise, hypothesis, image))
        for side in explanation.answer.get("cut", ()):
            warnings.warn(questions.cut_off(self.model, side, "Predictor.check"), stacklevel=2)
        if out is not None:
            from export.drawing import figures

            figures.save([explanation], Path(out).expanduser())
        return Explained(explanation)

    def close(self) -> None:
        """Frees the model or the connection, as leaving a `with` block does."""
        if self._opened:
            self._opened.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Predictor of {self.source or 'a model'}: {', '.join(self.labels)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Predictor, (None, self._batch_size, self.source, self._reopen)

    def _answers(self, rows: arguments.Rows, numbered: bool) -> list[Answer]:
        def refuse(index: int, error: CadanError) -> CadanError:
            return CadanError(f"The pair at index {index}: {error}") if numbered else error

        def posed(index: int) -> tuple[int, Question]:
            try:
                return index, self._question(*rows[index])
            except CadanError as error:
                raise refuse(index, error) from None

        model, answers = self.model, {}
        for group in _groups(rows):
            for batch in questions.in_batches(
                map(posed, group), self._batch_size, lambda item: item[1].image
            ):
                asked = [question for _, question in batch]
                replies = questions.ask(model, asked, with_words=questions.may_be_cut(model, asked))
                for (index, _), reply in zip(batch, replies, strict=True):
                    if isinstance(reply, BadInput):
                        raise refuse(index, reply)
                    answers[index] = answer_of(reply, model.labels)
        return [answers[index] for index in range(len(rows))]

    def _question(
        self, premise: Any, hypothesis: Any, image: Any, features: Any = None
    ) -> Question:
        question = arguments.question_of(premise, hypothesis, image, features)
        if (question.image or features is not None) and not uses_images(self.model):
            if premise is None:
                raise CadanError(questions.PREMISE_NEEDED)
            warnings.warn(questions.IMAGE_IGNORED, stacklevel=2)
        return question


def _groups(rows: arguments.Rows) -> Iterator[Iterable[int]]:
    """Indices that need little padding, unless neighbours may share a photo's encoding."""
    for start in range(0, len(rows), WINDOW):
        window = range(start, min(start + WINDOW, len(rows)))
        if len(window) == 1 or any(arguments.is_given(rows[n][2]) for n in window):
            yield window
            continue
        texts = (text if isinstance(text, str) else "" for n in window for text in rows[n][:2])
        lengths = np.reshape([questions.most_tokens(text) for text in texts], (-1, 2))
        yield from ((start + group).tolist() for group in grouping.like_lengths(lengths))


@functools.lru_cache(maxsize=4)
def _reopened(reopen: Callable[[str], Model], source: str, process: int) -> Model:
    """Once a process, however many tasks of a pool bring the same Predictor."""
    return reopen(source)
