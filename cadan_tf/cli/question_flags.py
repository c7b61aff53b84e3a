"""The flags that `predict` and `explain` share: which model to ask, and about which pairs."""

import itertools
from collections.abc import Iterator
from pathlib import Path

from absl import flags

from cadan_tf.cli import command, reader_flags
from data_pipelines.base.errors import CadanError
from data_pipelines.readers import BadRow, Pair, read_pairs


def define() -> None:
    flags.DEFINE_string("model", None, "The folder that `cadan export` wrote, or a version in it.")
    flags.DEFINE_string("url", None, "In place of --model: http://HOST:PORT[/v1/models/NAME].")
    flags.DEFINE_float("timeout", 60, "Seconds to wait for each answer from --url.", 0.001)
    flags.DEFINE_string("premise", None, "The sentence that is taken as true.")
    flags.DEFINE_string("hypothesis", None, "The sentence to judge.")
    flags.DEFINE_string("image", None, "The photo that goes with --premise and --hypothesis.")
    flags.DEFINE_string("input", None, "A file of pairs, or - for standard input.")
    reader_flags.define()
    command.define_json_flag()


def source(options: command.Flags) -> str:
    """The folder or the URL of the model."""
    if bool(options.model) == bool(options.url):
        raise CadanError("Give either --model, the folder of an export, or --url, a server.")
    return options.model or (options.url if "://" in options.url else f"http://{options.url}")


def rows(options: command.Flags) -> Iterator[Pair | BadRow]:
    """The file's rows, or the one pair that the flags spell out."""
    if options.input is None:
        return iter([_pair(options)])
    if any(value is not None for value in (options.premise, options.hypothesis, options.image)):
        raise CadanError("--input takes the place of --premise, --hypothesis and --image.")
    items = read_pairs(options.input, reader_flags.read_options(options), labelled=False)
    # Reading the first row now finds a wrong file before the model takes seconds to load.
    return itertools.chain([next(items)], items)


def _pair(options: command.Flags) -> Pair:
    if options.hypothesis is None or (options.premise is None and not options.no_premise):
        raise CadanError("Give --premise and --hypothesis, or a file of pairs as --input.")
    premise, hypothesis = (
        text.encode(errors="replace").decode()  # A shell can pass bytes that are not text.
        for text in ("" if options.no_premise else options.premise, options.hypothesis)
    )
    image = options.image or ""
    path = Path(options.images or "") / Path(image).expanduser() if image else None
    return Pair(1, premise=premise, hypothesis=hypothesis, image=image, image_path=path)
