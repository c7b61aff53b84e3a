"""Scores a run's best model on a split of its data set, or on a labelled pair file.

cadan evaluate --run RUN --split hard
cadan evaluate --run RUN --input pairs.csv --images photos
"""

from typing import Any

from absl import flags

from cadan_tf.cli import command, reader_flags
from data_pipelines.base.errors import CadanError


def define_flags() -> None:
    flags.DEFINE_string("run", None, "The run's folder.")
    flags.DEFINE_string("split", "test", "A split of the run's data set.")
    flags.DEFINE_string("input", None, "A pair file to score instead.")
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
    command.require(options, "run")
    if options.input and options["split"].present:
        raise CadanError("give --split or --input, not both.")
    read = reader_flags.read_options(options)

    from cadan_tf.evaluation import evaluate, metrics
    from cadan_tf.runs.run import Run

    trained, extra = Run(options.run), {}
    if options.input:
        answers, extra["skipped"] = evaluate.answer_file(
            trained, options.input, read, options.image_features, options.image_control
        )
    else:
        answers = evaluate.answer_split(trained, options.split, options.image_control)
    scores = metrics.score(answers, trained.data.labels)
    command.report(options, scores | extra, _describe(options.input or options.split, scores))


def _describe(name: str, scores: dict[str, Any]) -> str:
    low, high = scores["ci95"]
    width = max(map(len, ["label", *scores["labels"]]))
    lines = [
        f"{name}: accuracy {scores['accuracy']:.2%} on {scores['pairs']:,} pairs "
        f"(95% interval {low:.1%} to {high:.1%})",
        f"macro-F1 {scores['macro_f1']:.3f}, calibration error {scores['calibration_error']:.3f}",
        "",
        f"{'label':{width}}  precision  recall     F1  answered as each label",
    ]
    for (label, own), row in zip(scores["per_label"].items(), scores["confusion"], strict=True):
        counts = "".join(f"{count:7,}" for count in row)
        lines.append(
            f"{label:{width}}{own['precision']:11.3f}{own['recall']:8.3f}{own['f1']:7.3f}{counts}"
        )
    lines.append("")
    for heading, key in (("By tokens in the pair", "by_length"), ("By photo", "by_photo")):
        groups = scores[key].items()
        parts = (f"{group} {own['accuracy']:.1%} of {own['pairs']:,}" for group, own in groups)
        lines.append(f"{heading}: {'; '.join(parts)}")
    return "\n".join(lines)


if __name__ == "__main__":
    command.main(define_flags, run)
