"""Fine-tunes the shipped model on your pairs: prepare, train, evaluate and export in one go.

    cadan finetune --train pairs.csv --out DIR

It leaves DIR/data, DIR/run and DIR/model. Only pairs with photos need a download: the encoder.
"""

from absl import flags

from cadan_tf.cli import command, reader_flags, train


def define_flags() -> None:
    flags.DEFINE_multi_string("train", [], "The pairs to train on. Repeatable.")
    flags.DEFINE_string("dev", None, "The pairs that choose the best model. Else held out.")
    flags.DEFINE_string("test", None, "The pairs to score before and after. Else held out.")
    flags.DEFINE_string("out", None, "The folder for the data set, the run and the export.")
    flags.DEFINE_string("init_from", "cadan_en", "The model to start from: this, or a run.")
    flags.DEFINE_multi_string("set", [], "KEY=VALUE: changes a setting of the recipe. Repeatable.")
    flags.DEFINE_integer("epochs", None, "Passes over the data. By default the recipe's.", 1)
    flags.DEFINE_integer("seed", 0, "The same seed gives the same run.", 0, 2**31 - 1)
    flags.DEFINE_bool("overwrite", False, "Replace an earlier run on other pairs or settings.")
    reader_flags.define()
    command.define_json_flag()


def run(options: command.Flags) -> None:
    from cadan_tf import api

    command.require(options, "train", "out")
    model = api.finetune(
        options.train,
        options.out,
        set=train.changes(options),
        **command.given(options, "dev", "test", "init_from", "epochs", "seed", "overwrite"),
        **vars(reader_flags.read_options(options)),
    )
    result = {"path": model.source, "before": model.before, "after": model.after}
    following = f"Next: cadan predict --model {options.out}/model ..."
    command.report(options, result, f"{model.after}\n\n{following}")


if __name__ == "__main__":
    command.main(define_flags, run)
