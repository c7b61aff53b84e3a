"""Trains a model on a data set. Repeating the command resumes a run that was stopped.

cadan train --data DATA --out RUN
cadan train --data DATA --out RUN --model cadan --recipe paper --set batch_size=32
"""

import re

from absl import flags

from cadan_tf.cli import command
from cadan_tf.runs.recipes import RECIPES
from data_pipelines.base.errors import CadanError


def define_flags() -> None:
    flags.DEFINE_string("data", None, "A data set, at any path that tf.io.gfile takes.")
    flags.DEFINE_string("out", None, "The run's folder.")
    flags.DEFINE_string("model", "cadan_plus", "An architecture, or package.module:function.")
    flags.DEFINE_enum(
        "recipe", None, list(RECIPES), "By default tuned, or with --init_from finetune."
    )
    flags.DEFINE_multi_string("set", [], "KEY=VALUE: changes a setting of the recipe. Repeatable.")
    flags.DEFINE_integer("epochs", None, "Passes over the data. By default the recipe's.", 1)
    flags.DEFINE_integer("max_steps", None, "Ends training after so many batches.", 1)
    flags.DEFINE_integer("seed", 0, "The same seed gives the same run.", 0, 2**31 - 1)
    flags.DEFINE_string("init_from", None, "A run, or cadan_en, to start from.")
    flags.DEFINE_string("wordnet", None, "WordNet's folder, for the thesaurus of cadan_lexical.")
    flags.DEFINE_enum(
        "image_control", "real", ["real", "shuffled", "none"], "Train on the wrong photos, or none."
    )
    flags.DEFINE_enum(
        "strategy", "auto", ["auto", "mirrored", "multi_worker", "tpu"], "The tf.distribute kind."
    )
    flags.DEFINE_enum(
        "precision", "float32", ["float32", "mixed_bfloat16", "mixed_float16"], "Of the training."
    )
    flags.DEFINE_integer("checkpoint_steps", 500, "Steps between checkpoints.", 1)
    flags.DEFINE_string("profile_steps", None, "FIRST,LAST: steps to trace for TensorBoard.")
    flags.DEFINE_bool("overwrite", False, "Replace a run that is finished, or has other settings.")
    command.define_json_flag()


def run(options: command.Flags) -> None:
    from cadan_tf import api

    command.require(options, "data", "out")
    trained = api.train(
        set=changes(options),
        profile_steps=_profile_steps(options.profile_steps),
        **command.given(options, "data", "out", "model", "recipe", "init_from", "wordnet"),
        **command.given(options, "epochs", "max_steps", "seed", "image_control", "overwrite"),
        **command.given(options, "strategy", "precision", "checkpoint_steps"),
    )
    result = trained.metrics() or {}
    text = (
        f"Best dev accuracy {result['best_dev_accuracy']:.2%}, at epoch {result['best_epoch']}.\n"
        f"Next: cadan evaluate --run {options.out}"
    )
    command.report(options, result, text)


def changes(options: command.Flags) -> dict[str, str]:
    """The settings that --set gives."""
    changes = {}
    for entry in options.set:
        key, equals, value = entry.partition("=")
        if not equals:
            raise CadanError(f"--set {entry}: write KEY=VALUE, such as dropout=0.2.")
        changes[key.strip()] = value.strip()
    return changes


def _profile_steps(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    found = re.fullmatch(r"(\d+)[,:-](\d+)", text)
    if not found or not 0 < int(found[1]) <= int(found[2]):
        raise CadanError(f"--profile_steps {text}: write FIRST,LAST, such as 20,25.")
    return int(found[1]), int(found[2])


if __name__ == "__main__":
    command.main(define_flags, run)
