"""Draws what a model attends to, and how the photo changes its answer.

    cadan explain --premise "A dog runs." --hypothesis "An animal moves." --out dog.html

Writes one HTML file that needs nothing else, or a PNG. With --input, the HTML shows every pair.
"""

import itertools
from pathlib import Path

from absl import flags

from cadan_tf.cli import command, model_flags, question_flags
from data_pipelines.base import console
from data_pipelines.base.errors import CadanError
from data_pipelines.base.paths import check_output

MAX_PAIRS = 100


def define_flags() -> None:
    question_flags.define()
    flags.DEFINE_string("out", None, "The .html or .png file to write.")


def run(options: command.Flags) -> None:
    from cadan_tf.presets.finding import open_model
    from export.drawing import figures
    from export.predicting import questions
    from export.predicting.answering import Result, RowAnswerer
    from export.predicting.model import BadInput

    command.require(options, "out")
    source, out = model_flags.source(options), Path(options.out).expanduser()
    rows = list(itertools.islice(question_flags.rows(options), MAX_PAIRS + 1))
    if len(rows) > MAX_PAIRS:
        raise CadanError(f"{options.input}: a page shows {MAX_PAIRS} pairs at most. Choose fewer.")
    figures.check_name(out, len(rows))
    check_output(out, options.image or options.input, "--out")

    model = open_model(source, options.timeout)
    answerer = RowAnswerer(model)
    explanations = []
    for row in rows:
        try:
            question = answerer.question(row)
            if isinstance(question, BadInput):
                raise question
            explanations.append(questions.explain(model, question))
        except BadInput as error:
            raise CadanError(Result(row, error=str(error)).located_error(options.input)) from None
    figures.save(explanations, out)
    for row, explanation in zip(rows, explanations, strict=True):
        answerer.note_cuts(explanation.answer, row.line)
    for warning in answerer.doubts.warnings(with_lines=options.input is not None):
        console.notice(warning)
    result = {"path": str(out), "pairs": [explanation.as_json() for explanation in explanations]}
    command.report(options, result, f"Wrote {out}")


if __name__ == "__main__":
    command.main(define_flags, run)
