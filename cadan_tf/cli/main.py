"""The `cadan` command, which imports only the command that is asked for."""

import difflib
import importlib
import importlib.metadata
import sys

from cadan_tf import shadowing

COMMANDS = {
    "demo": "Run everything once, on a small generated corpus. Needs no download.",
    "prepare": "Turn pair files, photos and word vectors into a data set.",
    "train": "Train a model on a data set, or resume its training.",
    "evaluate": "Score a run on a split or on a pair file.",
    "compare": "Put runs side by side in a table.",
    "export": "Write a run as a SavedModel for TF Serving.",
    "predict": "Answer one pair, or every row of a file.",
    "explain": "Draw what a model attends to.",
    "serve": "Serve an export over TF Serving's REST protocol, with a page to try it.",
    "teach": "Add a larger model's probabilities and new pairs to a training file.",
    "finetune_images": "Fine-tune an image encoder on photos and their premises.",
    "train_vectors": "Train word vectors on any text, with a variational autoencoder.",
    "danmu": "Build a corpus from videos and their time-synced comments.",
}


def main() -> None:
    name = sys.argv[1] if len(sys.argv) > 1 else "--help"
    if name in ("--help", "-h", "help"):
        print(_usage())
    elif name == "--version":
        print(f"cadan {importlib.metadata.version('cadan')}")
    elif name not in COMMANDS:
        close = difflib.get_close_matches(name, COMMANDS, n=1)
        hint = f"Did you mean {close[0]!r}?" if close else "See `cadan --help`."
        sys.exit(f"error: there is no command {name!r}. {hint}")
    elif problem := shadowing.find():
        sys.exit(f"error: {problem}")
    else:
        from cadan_tf.cli import command

        sys.argv[:2] = [f"cadan {name}"]
        module = importlib.import_module(f"cadan_tf.cli.{name}")
        command.main(module.define_flags, module.run)


def _usage() -> str:
    lines = [f"  {name:17}{summary}" for name, summary in COMMANDS.items()]
    head = "CADAN: natural language inference from two sentences and an optional photo."
    return "\n".join([head, "", "usage: cadan COMMAND [--help] [flags]", "", *lines])


if __name__ == "__main__":
    main()
