"""Turns pair files, photos and word vectors into a data set.

cadan prepare --train pairs.csv --out DATA
cadan prepare --dataset snli --images flickr30k-images --out DATA
"""

from absl import flags

from cadan_tf.cli import command, reader_flags
from data_pipelines.base.errors import CadanError

ENCODERS = ["resnet50", "resnet18", "vgg19", "siglip", "tiny", "none"]


def define_flags() -> None:
    flags.DEFINE_string("out", None, "The data set's folder.")
    flags.DEFINE_multi_string("train", [], "The pairs to train on. Repeatable.")
    flags.DEFINE_string("dev", None, "The pairs that choose the best model. Else held out.")
    flags.DEFINE_string("test", None, "The pairs to score at the end. Else held out.")
    flags.DEFINE_multi_string("extra_split", [], "NAME=FILE: more pairs to score. Repeatable.")
    flags.DEFINE_enum("dataset", None, ["snli", "scenes"], "Download SNLI, or draw the demo's.")
    flags.DEFINE_float("holdout", 0.1, "The share of --train for each held-out split.", 0, 0.45)
    flags.DEFINE_string(
        "vectors",
        None,
        "A vector file, hf://MODEL[@REVISION], or 'none' to learn the word table. By default a "
        "MiniLM model for the data's language, and GloVe 840B for --dataset snli.",
    )
    flags.DEFINE_integer("extra_words", 50_000, "Frequent words to take from --vectors too.", 0)
    flags.DEFINE_integer("min_count", 2, "Uses that a word with no vector needs to be learned.", 1)
    flags.DEFINE_enum("image_encoder", "resnet50", ENCODERS, "'none' ignores the photos.")
    flags.DEFINE_string("image_weights", None, "The encoder's weights: a folder, or hf://MODEL.")
    flags.DEFINE_string("image_features", None, "An .npz of `ids` and `features`, not photos.")
    flags.DEFINE_bool("require_image", False, "Drop pairs without a photo from every split.")
    flags.DEFINE_bool("overwrite", False, "Write into a folder that holds other files, which stay.")
    reader_flags.define()
    command.define_json_flag()


def run(options: command.Flags) -> None:
    from cadan_tf import api

    command.require(options, "out")
    data = api.prepare(
        extra_split=_extra_splits(options),
        **command.given(options, "train", "out", "dev", "test", "dataset", "holdout", "overwrite"),
        **command.given(options, "vectors", "extra_words", "min_count", "require_image"),
        **command.given(options, "image_encoder", "image_weights", "image_features"),
        **vars(reader_flags.read_options(options)),
    )
    following = f"Next: cadan train --data {options.out} --out RUN"
    command.report(options, data.summary(), f"{data}\n{following}")


def _extra_splits(options: command.Flags) -> dict[str, str]:
    files: dict[str, str] = {}
    for entry in options.extra_split:
        name, _, file = entry.partition("=")
        if not file or name in files:
            raise CadanError(f"--extra_split {entry}: write NAME=FILE, with a name of its own.")
        files[name] = file
    return files


if __name__ == "__main__":
    command.main(define_flags, run)
