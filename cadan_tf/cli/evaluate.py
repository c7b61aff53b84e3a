"""Scores a model on a labelled pair file, or a run on a split of its data set.

cadan evaluate --input pairs.csv --by genre --mistakes wrong.csv
cadan evaluate --model BASE --input pairs.csv --images photos
cadan evaluate --run RUN --split hard
"""

from absl import flags

from cadan_tf.cli import command, model_flags, reader_flags
from data_pipelines.base.errors import CadanError


def define_flags() -> None:
    flags.DEFINE_string("run", None, "In place of --model: a run's folder.")
    model_flags.define()
    flags.DEFINE_string("split", "test", "A split of the run's data set.")
    flags.DEFINE_string("input", None, "A pair file to score instead.")
    flags.DEFINE_multi_string(
        "by", [], "A column of --input to break the score down by. Repeatable."
    )
    flags.DEFINE_string("mistakes", None, "A .csv file to write the wrong answers to.")
    flags.DEFINE_enum(
        "image_control",
        None,
        ["real", "shuffled", "none"],
        "Give each pair its own photo, another pair's, or none. By default, as in training.",
    )
    flags.DEFINE_string("image_features", None, "An .npz of features for --input's photos.")
    reader_flags.define()
    command.define_json_flag()


def run(options: command.Flags) -> None:
    from cadan_tf import api
    from cadan_tf.presets import finding

    source = model_flags.source(options)
    if options.run and source:
        raise CadanError("give one of --run, --model and --url.")
    if options.run:
        finding.open_bundle(options.run)  # It says what is wrong with a folder that is no run.
    scores = api.evaluate(
        options.run or source,
        options.input,
        **command.given(
            options, "split", "by", "mistakes", "image_control", "image_features", "timeout"
        ),
        **vars(reader_flags.read_options(options)),
    )
    command.report(options, scores, str(scores))


if __name__ == "__main__":
    command.main(define_flags, run)
