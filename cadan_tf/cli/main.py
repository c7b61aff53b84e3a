"""The `cadan` command, which imports only the command that is asked for."""

import difflib
import importlib
import importlib.metadata
import signal
import sys

from cadan_tf.startup import shadowing

COMMANDS = {
    "predict": "Answer one pair, or every row of a file.",
    "check": "Judge claims against a long document.",
    "explain": "Draw what a model attends to.",
    "serve": "Serve a model over TF Serving's protocols, with a page to try it.",
    "evaluate": "Score a model on a pair file, or a run on a split.",
    "finetune": "Fine-tune the shipped model on your pairs, and export it.",
    "demo": "Tour training from nothing, on a small generated corpus.",
    "prepare": "Turn pair files, photos and word vectors into a data set.",
    "train": "Train a model on a data set, or resume its training.",
    "compare": "Put runs side by side in a table.",
    "export": "Write a run, or cadan_en, as a SavedModel for TF Serving.",
    "teach": "Add a larger model's probabilities and new pairs to a training file.",
    "finetune_images": "Fine-tune an image encoder on photos and their premises.",
    "train_vectors": "Train word vectors on any text, with a variational autoencoder.",
    "danmu": "Build a corpus from videos and their time-synced comments.",
}


def main() -> None:
    name = sys.argv[1] if len(sys.argv) > 1 else "--help"
    if name in ("--help", "-h", "help"):
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # `head` may have had enough.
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
