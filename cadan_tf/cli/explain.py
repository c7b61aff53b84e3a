"""Draws what a model attends to, and how the photo changes its answer.

    cadan explain --model BASE --premise "A dog runs." --hypothesis "It is wet." \\
        --image dog.jpg --out dog.html

Writes one HTML file that needs nothing else, or a PNG. With --input, the HTML shows every pair.
"""

import itertools
from pathlib import Path

from absl import flags

from cadan_tf.cli import command, question_flags
from data_pipelines.base import console
from data_pipelines.base.errors import CadanError

MAX_PAIRS = 100


def define_flags() -> None:
    question_flags.define()
    flags.DEFINE_string("out", None, "The .html or .png file to write.")


def run(options: command.Flags) -> None:
    from export.drawing import figures
    from export.predicting import questions
    from export.predicting.answering import Result, RowAnswerer
    from export.predicting.model import BadInput
    from export.predicting.predictor import open_model

    command.require(options, "out")
    source, out = question_flags.source(options), Path(options.out).expanduser()
    rows = list(itertools.islice(question_flags.rows(options), MAX_PAIRS + 1))
    if len(rows) > MAX_PAIRS:
        raise CadanError(f"{options.input}: a page shows {MAX_PAIRS} pairs at most. Choose fewer.")
    figures.check_name(out, len(rows))
    if options.image and out.resolve() == Path(options.image).expanduser().resolve():
        raise CadanError(f"--out {out} would replace the photo. Give it another name.")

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
    for warning in answerer.doubts.warnings(with_lines=options.input is not None):
        console.notice(warning)
    result = {"path": str(out), "pairs": [explanation.as_json() for explanation in explanations]}
    command.report(options, result, f"Wrote {out}")


if __name__ == "__main__":
    command.main(define_flags, run)
