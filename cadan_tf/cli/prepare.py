"""Turns pair files, photos and word vectors into a data set.

cadan prepare --train pairs.csv --out DATA
cadan prepare --dataset snli --images flickr30k-images --out DATA
"""

import tempfile
from pathlib import Path

from absl import flags

from cadan_tf.cli import command, reader_flags
from data_pipelines.base.errors import CadanError

ENCODERS = ["resnet50", "resnet18", "vgg19", "tiny", "none"]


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
        "A vector file, hf://MODEL, or 'none' to learn the word table. By default a MiniLM model "
        "for the data's language, and GloVe 840B for --dataset snli.",
    )
    flags.DEFINE_integer("extra_words", 50_000, "Frequent words to take from --vectors too.", 0)
    flags.DEFINE_integer("min_count", 2, "Uses that a word with no vector needs to be learned.", 1)
    flags.DEFINE_enum("image_encoder", "resnet50", ENCODERS, "'none' ignores the photos.")
    flags.DEFINE_string("image_weights", None, "A local folder with the encoder's weights.")
    flags.DEFINE_string("image_features", None, "An .npz of `ids` and `features`, not photos.")
    flags.DEFINE_bool("require_image", False, "Drop pairs without a photo from every split.")
    flags.DEFINE_bool("overwrite", False, "Replace --out, whatever it holds.")
    reader_flags.define()
    command.define_json_flag()


def run(options: command.Flags) -> None:
    command.require(options, "out")
    splits = _files(options)
    read = reader_flags.read_options(options)
    vectors, encoder = options.vectors, options.image_encoder

    from data_pipelines.corpora import scenes, snli
    from data_pipelines.preparing.prepare import Sources, prepare

    with tempfile.TemporaryDirectory() as scratch:
        if options.dataset == "snli":
            files = snli.download(vectors=vectors is None)
            splits, vectors = {**files.splits, **splits}, vectors or files.vectors
        elif options.dataset == "scenes":
            corpus = scenes.generate(Path(scratch))
            drawn = {name: str(getattr(corpus, name)) for name in ("train", "dev", "test")}
            splits, vectors = {**drawn, **splits}, vectors or "none"
            encoder = encoder if options["image_encoder"].present else "tiny"
        sources = Sources(
            splits=splits,
            more_training=options.train[1:],
            read=read,
            holdout=options.holdout,
            vectors=vectors,
            extra_words=options.extra_words,
            min_count=options.min_count,
            image_encoder=encoder,
            image_weights=options.image_weights,
            image_features=options.image_features,
            require_image=options.require_image,
        )
        data = prepare(sources, Path(options.out), options.overwrite)
    lines = [
        f"{name}: {split.pairs:,} pairs, {split.with_image:,} with a photo, "
        f"{sum(split.skipped.values()):,} rows skipped"
        for name, split in data.splits.items()
    ]
    lines.append(f"Next: cadan train --data {options.out} --out RUN")
    command.report(options, data.summary(), "\n".join(lines))


def _files(options: command.Flags) -> dict[str, str]:
    given = {"train": next(iter(options.train), None), "dev": options.dev, "test": options.test}
    files = {name: file for name, file in given.items() if file}
    if bool(options.dataset) == ("train" in files):
        raise CadanError("give either --train FILE or --dataset snli|scenes.")
    for entry in options.extra_split:
        name, _, file = entry.partition("=")
        if not file or name in (*files, "train"):
            raise CadanError(f"--extra_split {entry}: write NAME=FILE, with a name of its own.")
        files[name] = file
    return files


if __name__ == "__main__":
    command.main(define_flags, run)
