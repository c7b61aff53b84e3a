"""Writes a run's best model as the next version of a SavedModel for TF Serving.

cadan export --run RUN --out BASE
"""

from pathlib import Path

from absl import flags

from cadan_tf.cli import command, reader_flags


def define_flags() -> None:
    flags.DEFINE_string("run", None, "The run's folder.")
    flags.DEFINE_string("out", None, "The base folder, which holds the numbered versions.")
    flags.DEFINE_bool("xla", False, "Compile the network with XLA. Stock TF Serving disables it.")
    flags.DEFINE_string(
        "not_worse_on", None, "Refuse a model that scores below the live one on this pair file."
    )
    flags.DEFINE_string("image_features", None, "An .npz of features for that file's photos.")
    reader_flags.define()
    command.define_json_flag()


def run(options: command.Flags) -> None:
    command.require(options, "run", "out")
    read = reader_flags.read_options(options)

    from cadan_tf.exporting import Gate, export_run
    from cadan_tf.runs.run import Run

    gate = (
        Gate(options.not_worse_on, read, options.image_features) if options.not_worse_on else None
    )
    version = export_run(Run(options.run), Path(options.out), xla=options.xla, gate=gate)
    text = f"Wrote {version}.\nNext: cadan serve --model_base_path {options.out}"
    path = str(Path(options.out, version.name))
    command.report(options, {"path": path, "version": int(version.name)}, text)


if __name__ == "__main__":
    command.main(define_flags, run)
