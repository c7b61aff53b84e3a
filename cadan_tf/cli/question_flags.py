"""The flags that `predict` and `explain` share: which model to ask, and about which pairs."""

import dataclasses
import itertools
import os
from collections.abc import Iterator
from pathlib import Path

from absl import flags

from cadan_tf.cli import command, model_flags, reader_flags
from data_pipelines.base.errors import CadanError
from data_pipelines.readers import BadRow, Pair, as_source, read_pairs


def define() -> None:
    model_flags.define()
    flags.DEFINE_string("premise", None, "The sentence that is taken as true.")
    flags.DEFINE_string("hypothesis", None, "The sentence to judge.")
    flags.DEFINE_string("image", None, "A photo, beside --premise or in its place.")
    flags.DEFINE_string("input", None, "A file of pairs, or - for standard input.")
    reader_flags.define()
    command.define_json_flag()


def rows(options: command.Flags, keep_columns: bool = False) -> Iterator[Pair | BadRow]:
    """The file's rows, or the one pair that the flags spell out."""
    if options.input is None:
        return iter([_pair(options)])
    if any(value is not None for value in (options.premise, options.hypothesis, options.image)):
        raise CadanError("--input takes the place of --premise, --hypothesis and --image.")
    read = dataclasses.replace(
        reader_flags.read_options(options), keep_columns=keep_columns, photo_alone=True
    )
    items = read_pairs(as_source(options.input), read, labelled=False)
    # Reading the first row now finds a wrong file before the model takes seconds to load.
    return itertools.chain([next(items)], items)


def _pair(options: command.Flags) -> Pair:
    if options.hypothesis is None or (
        options.premise is None and not (options.no_premise or options.image)
    ):
        raise CadanError(
            "Give --premise and --hypothesis, or --image and --hypothesis, "
            "or a file of pairs as --input."
        )
    premise, hypothesis = (
        os.fsencode(text).decode(errors="replace")  # A shell passes bytes, whatever its locale.
        for text in ("" if options.no_premise else options.premise or "", options.hypothesis)
    )
    image = options.image or ""
    path = Path(options.images or "").expanduser() / Path(image).expanduser() if image else None
    return Pair(1, premise=premise, hypothesis=hypothesis, image=image, image_path=path)
