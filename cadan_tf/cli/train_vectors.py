"""Trains word vectors on your own text with the paper's variational autoencoder.

    cadan train_vectors --text train.jsonl --text comments.txt --out vectors.txt

The result is in GloVe's format, for `cadan prepare --vectors`.
"""

from pathlib import Path

from absl import flags

from cadan_tf.cli import command
from data_pipelines.base.errors import CadanError


def define_flags() -> None:
    flags.DEFINE_multi_string("text", None, "Plain text, or a pair file. Repeatable.")
    flags.DEFINE_string("out", None, "The vector file to write.")
    flags.DEFINE_integer("size", 300, "Numbers in a vector.", lower_bound=2, upper_bound=2000)
    flags.DEFINE_integer("epochs", 10, "Passes over the vocabulary.", lower_bound=1)
    flags.DEFINE_integer("seed", 0, "Random seed.", lower_bound=0, upper_bound=2**31 - 1)
    flags.DEFINE_bool("overwrite", False, "Replace a file that is already at --out.")
    command.define_json_flag()


def run(options: command.Flags) -> None:
    command.require(options, "text", "out")
    out = Path(options.out)
    if out.is_dir():
        raise CadanError(f"{out}: this is a folder. Give --out the name of a file.")
    if out.exists() and not options.overwrite:
        raise CadanError(f"{out}: it exists. Choose another --out, or pass --overwrite.")

    from data_pipelines.corpora import contexts, sentences
    from data_pipelines.vectors import autoencoder, vector_files

    corpus = contexts.count_contexts(sentences.read_sentences(options.text))
    table, loss = autoencoder.train_vectors(
        corpus.weights, options.size, options.epochs, options.seed
    )
    vector_files.write_glove(out, corpus.words, table)
    words, size = table.shape
    command.report(
        options,
        {"path": str(out), "words": words, "size": size, "tokens": corpus.tokens, "loss": loss},
        f"Wrote {out}: {size} numbers for each of {words:,} words, from {corpus.tokens:,} tokens.",
    )


if __name__ == "__main__":
    command.main(define_flags, run)
