"""Writes a run's best model as the next version of a SavedModel for TF Serving.

cadan export --run RUN --out BASE
cadan export --run cadan_en --out BASE
"""

from absl import flags

from cadan_tf.cli import command, reader_flags


def define_flags() -> None:
    flags.DEFINE_string("run", None, "The run's folder, or cadan_en.")
    flags.DEFINE_string("out", None, "The base folder, which holds the numbered versions.")
    flags.DEFINE_bool("xla", False, "Compile the network with XLA. Stock TF Serving disables it.")
    flags.DEFINE_bool(
        "without_encoder", False, "Leave the image encoder out. TF Serving then reads no photos."
    )
    flags.DEFINE_string(
        "not_worse_on", None, "Refuse a model that scores below the live one on this pair file."
    )
    flags.DEFINE_string("image_features", None, "An .npz of features for that file's photos.")
    reader_flags.define()
    command.define_json_flag()


def run(options: command.Flags) -> None:
    from cadan_tf import api

    command.require(options, "run", "out")
    version = api.export(
        **command.given(options, "run", "out", "xla", "without_encoder"),
        **command.given(options, "not_worse_on", "image_features"),
        **vars(reader_flags.read_options(options)),
    )
    text = f"Wrote {version}.\nNext: cadan serve --model_base_path {options.out}"
    command.report(options, {"path": str(version), "version": int(version.name)}, text)


if __name__ == "__main__":
    command.main(define_flags, run)
