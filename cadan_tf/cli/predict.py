"""Answers one pair, or every row of a file.

    cadan predict --premise "The invoice has not been paid." --hypothesis "The invoice was paid."
    cadan predict --hypothesis "A dog is running on a beach." --image dog.jpg
    cadan predict --model BASE --premise "A dog runs." --hypothesis "It is wet." --image dog.jpg
    cadan predict --url http://localhost:8501 --input pairs.xlsx --output answers.csv

Prints a line of JSON for each pair, in order. A row that cannot be answered gets an `error`, the
others are still answered, and the exit status is then 1.
"""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from absl import flags

from cadan_tf.cli import command, model_flags, question_flags
from data_pipelines.base import console
from data_pipelines.base.errors import CadanError
from data_pipelines.base.paths import check_output

if TYPE_CHECKING:
    from export.predicting.answering import Result


def define_flags() -> None:
    question_flags.define()
    flags.DEFINE_string("image_features", None, "An .npz of `ids` and `features`, not photos.")
    flags.DEFINE_string("output", None, "A .jsonl or .csv file to write, in place of printing.")
    flags.DEFINE_bool("keep_columns", False, "Copy all of --input's columns beside the answers.")
    flags.DEFINE_integer("batch_size", 64, "The most pairs that go to the model at once.", 1)


def run(options: command.Flags) -> None:
    from cadan_tf.presets.finding import open_model
    from export.predicting.answering import RowAnswerer, feature_finder

    source, output = model_flags.source(options), _output(options)
    rows = question_flags.rows(options, options.keep_columns)
    model = open_model(source, options.timeout)
    answerer = RowAnswerer(model, feature_finder(options.image_features))
    results = answerer.results(rows, options.batch_size)
    try:
        if options.input is None and output is None:
            _print_one(next(results))
        else:
            _write_all(results, model.labels, output, options)
    finally:
        for warning in answerer.doubts.warnings(with_lines=options.input is not None):
            console.notice(warning)


def _output(options: command.Flags) -> Path | None:
    from export.predicting import result_files

    if options.output in (None, "-"):
        return None
    output = Path(options.output).expanduser()
    result_files.check_name(output)
    check_output(output, options.input, "--output")
    return output


def _print_one(result: "Result") -> None:
    if result.error:
        raise CadanError(result.error)
    print(json.dumps(result.answer, ensure_ascii=False))


def _write_all(
    results: "Iterable[Result]", labels: Sequence[str], output: Path | None, options: command.Flags
) -> None:
    from export.predicting import result_files

    pairs, errors, first_error = 0, 0, ""
    if output:
        results = console.progress(results, what="predict", unit="pairs")
    sink = result_files.to_file(output, labels) if output else result_files.to_stdout(options.json)
    with sink as write:
        for result in results:
            write(result)
            pairs += 1
            errors += bool(result.error)
            first_error = first_error or result.located_error(options.input)
    if output:
        summary = {"path": str(output), "pairs": pairs, "errors": errors}
        command.report(options, summary, f"Wrote {pairs:,} rows to {output}")
    if errors:
        raise CadanError(f"{errors:,} of {pairs:,} rows have no answer. The first: {first_error}")


if __name__ == "__main__":
    command.main(define_flags, run)
