"""Adds a teacher's probabilities to a training file, and new pairs for it to label.

    cadan teach --train train.csv --out taught.jsonl
    cadan teach --train train.csv --dev dev.csv --new_pairs 50000 --student BASE --out taught.jsonl

Give the output to `cadan prepare` as --train. Repeating the command resumes it.
"""

from pathlib import Path

from absl import flags

from cadan_tf.cli import command, reader_flags

TEACHER = "cross-encoder/nli-deberta-v3-xsmall"


def define_flags() -> None:
    flags.DEFINE_string("train", None, "The training pairs. The teacher labels any unlabelled row.")
    flags.DEFINE_string("out", None, "The .jsonl file to write.")
    flags.DEFINE_string("teacher", TEACHER, "An NLI cross-encoder: NAME[@REVISION], or a folder.")
    flags.DEFINE_bool("exact", False, "Run the teacher in float32, not in 8 bits.")
    flags.DEFINE_integer("own_pairs", None, "Teach only so many of the labelled rows.", 0)
    flags.DEFINE_integer("new_pairs", 0, "How many new pairs to make and label.", 0)
    flags.DEFINE_multi_string("dev", [], "Pairs whose premises no new pair may use. Repeatable.")
    flags.DEFINE_multi_string("test", [], "Likewise.")
    flags.DEFINE_string("captions", None, "More premises: lines of PHOTO#N, a tab and a caption.")
    flags.DEFINE_string("student", None, "An export. The teacher labels what it is unsure of.")
    flags.DEFINE_integer("seed", 0, "The same seed gives the same pairs.", 0)
    reader_flags.define()
    command.define_json_flag()


def run(options: command.Flags) -> None:
    command.require(options, "train", "out")

    from cadan_tf.presets.finding import find_base
    from cadan_tf.teaching.student import Student
    from cadan_tf.teaching.teach import Lesson, teach

    out = Path(options.out).expanduser()
    lesson = Lesson(
        train=options.train,
        held_out=[*options.dev, *options.test],
        captions=options.captions,
        own_pairs=options.own_pairs,
        new_pairs=options.new_pairs,
        seed=options.seed,
        read=reader_flags.read_options(options),
    )
    lesson.check(out)

    from cadan_tf.teaching.teacher import CrossEncoder

    student = Student(Path(find_base(options.student))) if options.student else None
    counts = teach(lesson, out, CrossEncoder(options.teacher, options.exact), student)
    text = (
        "Wrote {pairs:,} pairs, of which {new:,} are new. {taught:,} have the teacher's "
        "probabilities, and {model_labelled:,} are model-labelled.\n"
    )
    following = f"Next: cadan prepare --train {out} ..."
    command.report(options, {"path": str(out), **counts}, text.format(**counts) + following)


if __name__ == "__main__":
    command.main(define_flags, run)
