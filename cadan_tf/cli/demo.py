"""Runs prepare, train, evaluate, export and predict on a small generated corpus of drawn scenes.

It needs no download and takes a few minutes. It leaves corpus, data, run and model under --out.
"""

import shlex
from pathlib import Path

from absl import flags

from cadan_tf.cli import command


def define_flags() -> None:
    flags.DEFINE_string("out", "cadan-demo", "The folder for all that the demo makes.")
    flags.DEFINE_integer("scenes", 2500, "Pictures to draw. Each gives six pairs or more.", 10)
    command.define_json_flag()


def run(options: command.Flags) -> None:
    from cadan_tf.demo import run_demo

    out = Path(options.out).expanduser()
    result = run_demo(out, options.scenes)
    flip = result["flip"]
    lines = [
        f"Accuracy on unseen scenes: {result['accuracy']:.1%}",
        f"  with shuffled pictures:  {result['accuracy_shuffled']:.1%}",
        "",
        "One pair, two pictures:",
        f"  premise:    {flip['premise']}",
        f"  hypothesis: {flip['hypothesis']}",
        *(
            f"  {answer['image']}: {answer['label']} ({max(answer['probabilities'].values()):.0%})"
            for answer in flip["answers"]
        ),
        "",
        "Next, serve the model, and drop those pictures on the page that it shows:",
        f"  cadan serve --model_base_path {shlex.quote(str(out / 'model'))}",
    ]
    command.report(options, result, "\n".join(lines))


if __name__ == "__main__":
    command.main(define_flags, run)
