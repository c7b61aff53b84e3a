"""Answers the rows of a pair file: every one, in order, with a reason where there is no answer."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from data_pipelines.base.errors import CadanError
from data_pipelines.base.paths import Place
from data_pipelines.readers import BadRow, Pair, Table, place
from export.drawing.explanation import SIDES, Answer, answer_of
from export.predicting import questions
from export.predicting.model import BadInput, Model, uses_images
from export.predicting.questions import Question

LINES_NAMED = 3

FindFeatures = Callable[[str], np.ndarray | None]


def feature_finder(file: Place | None) -> FindFeatures | None:
    """Looks photos up by name in an .npz of `ids` and `features`."""
    if not file:
        return None
    from data_pipelines.images.features import FeatureFile

    return FeatureFile(Path(file).expanduser()).get


@dataclasses.dataclass(frozen=True)
class Result:
    """A row with its answer, or else with an error."""

    row: Pair | BadRow
    answer: Answer | None = None
    error: str = ""
    tokens: tuple[bytes, ...] = ()  # Of the premise and of the hypothesis, a space apart.
    saw_image: bool = False

    def located_error(self, file: str | Table | None) -> str:
        """The error under its file and line, which the reader's own complaints already name."""
        if file and self.error and isinstance(self.row, Pair):
            name = "standard input" if file == "-" else file
            return f"{place(name, self.row.line)}: {self.error}"
        return self.error


class Doubts:
    """Reasons to trust answers less, counted so that a long file gets one warning for each."""

    def __init__(self) -> None:
        self._counts: dict[str, int] = {}
        self._first_lines: dict[str, list[int]] = {}

    def add(self, doubt: str, line: int) -> None:
        self._counts[doubt] = self._counts.get(doubt, 0) + 1
        if self._counts[doubt] <= LINES_NAMED:
            self._first_lines.setdefault(doubt, []).append(line)

    def warnings(self, with_lines: bool) -> Iterator[str]:
        for doubt, count in self._counts.items():
            lines = ", ".join(map(str, self._first_lines[doubt]))
            where = f"line {lines}" if count == 1 else f"{count:,} rows, from lines {lines}"
            yield f"warning: {where}: {doubt}" if with_lines else f"warning: {doubt}"


class RowAnswerer:
    """Turns rows into questions for one model, and notes its `doubts` on the way."""

    def __init__(self, model: Model, find_features: FindFeatures | None = None) -> None:
        self.doubts = Doubts()
        self._model = model
        self._find_features = find_features

    def results(self, rows: Iterable[Pair | BadRow], batch_size: int) -> Iterator[Result]:
        posed = ((row, self.question(row)) for row in rows)
        for batch in questions.in_batches(posed, batch_size, lambda item: _photo(item[1])):
            sound = [question for _, question in batch if isinstance(question, Question)]
            replies = iter(questions.ask(self._model, sound, with_words=True))
            for row, question in batch:
                reply = next(replies) if isinstance(question, Question) else question
                if isinstance(reply, BadInput):
                    yield Result(row, error=str(reply))
                else:
                    yield self._result(row, question, reply)

    def question(self, row: Pair | BadRow) -> Question | BadInput:
        """What to ask the model about a row, or why nothing can be asked."""
        if isinstance(row, BadRow):
            return BadInput(row.message)
        try:
            return self._with_image(Question(row.premise, row.hypothesis), row)
        except CadanError as error:
            return BadInput(str(error))

    def note_cuts(self, answer: Answer, line: int) -> None:
        for side in answer.get("cut", ()):
            self.doubts.add(questions.cut_off(self._model, side, "`cadan check`"), line)

    def _with_image(self, question: Question, pair: Pair) -> Question:
        if not pair.image:
            return question
        if not uses_images(self._model):
            if not pair.premise:
                raise CadanError(questions.PREMISE_NEEDED)
            self.doubts.add(questions.IMAGE_IGNORED, pair.line)
            return question
        if self._find_features:
            if (features := self._find_features(pair.image)) is not None:
                return dataclasses.replace(question, features=features)
            if pair.image_path or pair.image_problem:
                raise CadanError(f"--image_features has no id {pair.image!r}. Correct the name.")
        elif pair.image_path:
            return dataclasses.replace(question, image=questions.read_photo(pair.image_path))
        elif pair.image_problem:
            raise CadanError(pair.image_problem)
        # Only a caption id comes this far. SNLI's users seldom have every photo.
        self.doubts.add(
            "the caption id's photo was not found, so the answer is from the text alone. "
            "Give the photos with --images or --image_features.",
            pair.line,
        )
        return question

    def _result(
        self, row: Pair | BadRow, question: Question | BadInput, reply: questions.Reply
    ) -> Result:
        answer, tokens = answer_of(reply, self._model.labels), []
        for side in SIDES:
            length = int(reply[f"{side}_length"])
            tokens.append(b" ".join(reply[f"{side}_tokens"][:length]))
            if 2 * np.count_nonzero(reply[f"{side}_known"][:length]) < length:
                doubt = f"most of the {side}'s words are unknown to the model."
                self.doubts.add(f"{doubt} Is it in the language of the training data?", row.line)
        self.note_cuts(answer, row.line)
        saw_image = bool(_photo(question)) or getattr(question, "features", None) is not None
        return Result(row, answer, tokens=tuple(tokens), saw_image=saw_image)


def _photo(question: Question | BadInput) -> bytes:
    return question.image if isinstance(question, Question) else b""
