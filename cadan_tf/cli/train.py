"""Trains a model on a data set. Repeating the command resumes a run that was stopped.

cadan train --data DATA --out RUN
cadan train --data DATA --out RUN --model cadan --recipe paper --set batch_size=32
"""

import dataclasses
import re
from pathlib import Path

from absl import flags

from cadan_tf.cli import command
from cadan_tf.runs.recipes import NETWORK, RECIPES
from data_pipelines.base.errors import CadanError


def define_flags() -> None:
    flags.DEFINE_string("data", None, "A data set, at any path that tf.io.gfile takes.")
    flags.DEFINE_string("out", None, "The run's folder.")
    flags.DEFINE_string("model", "cadan_plus", "An architecture, or package.module:function.")
    flags.DEFINE_enum("recipe", "tuned", list(RECIPES), "'paper' is the paper's section 3.3.")
    flags.DEFINE_multi_string("set", [], "KEY=VALUE: changes a setting of the recipe. Repeatable.")
    flags.DEFINE_integer("epochs", None, "Passes over the data. By default the recipe's.", 1)
    flags.DEFINE_integer("max_steps", None, "Ends training after so many batches.", 1)
    flags.DEFINE_integer("seed", 0, "The same seed gives the same run.", 0, 2**31 - 1)
    flags.DEFINE_string("init_from", None, "A run whose model and weights to start from.")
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
    flags.DEFINE_bool("overwrite", False, "Start anew and replace --out, whatever it holds.")
    command.define_json_flag()


def run(options: command.Flags) -> None:
    command.require(options, "data", "out")
    changes = _changes(options)
    recipe, model = RECIPES[options.recipe].with_settings(changes), options.model
    profile_steps = _profile_steps(options.profile_steps)

    from cadan_tf.runs.run import MANIFEST, Run
    from cadan_tf.runs.settings import Settings
    from cadan_tf.training.train import train

    if options.init_from:
        earlier = Run(options.init_from).settings
        sizes = [key for key in NETWORK if key not in changes and "dropout" not in key]
        recipe = dataclasses.replace(recipe, **{key: getattr(earlier.recipe, key) for key in sizes})
        model = model if options["model"].present else earlier.model
    elif Path(options.out, MANIFEST).exists() and not options.overwrite:
        model = model if options["model"].present else Run(options.out).settings.model
    settings = Settings(
        model=model,
        recipe_name=options.recipe,
        recipe=recipe,
        max_steps=options.max_steps,
        seed=options.seed,
        image_control=options.image_control,
        precision=options.precision,
        init_from=options.init_from and str(Path(options.init_from)),
        wordnet=options.wordnet,
    )
    result = train(
        options.data,
        Path(options.out),
        settings,
        strategy=options.strategy,
        overwrite=options.overwrite,
        checkpoint_steps=options.checkpoint_steps,
        profile_steps=profile_steps,
    )
    text = (
        f"Best dev accuracy {result['best_dev_accuracy']:.2%}, at epoch {result['best_epoch']}.\n"
        f"Next: cadan evaluate --run {options.out}"
    )
    command.report(options, result, text)


def _changes(options: command.Flags) -> dict[str, str]:
    changes = {"epochs": str(options.epochs)} if options.epochs else {}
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
