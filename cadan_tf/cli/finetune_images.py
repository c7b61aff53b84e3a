"""Fine-tune an image encoder's last block to predict the words of each photo's premises.

    cadan finetune_images --train pairs.jsonl --images photos --image_encoder resnet18 --out tuned

Then give the output folder to `cadan prepare` as --image_weights.
"""

import dataclasses
from pathlib import Path

from absl import flags

from cadan_tf.cli import command, reader_flags
from data_pipelines.base import console


def define_flags() -> None:
    flags.DEFINE_string("train", None, "The training pairs; never dev or test.")
    flags.DEFINE_string("out", None, "The folder for the fine-tuned encoder.")
    flags.DEFINE_string("image_encoder", "resnet50", "vgg19, resnet50, resnet18 or tiny.")
    flags.DEFINE_string("image_weights", None, "The weights to start from: hf://ID, or a folder.")
    flags.DEFINE_integer("epochs", 1, "Passes over the photos; the best is kept.", lower_bound=1)
    flags.DEFINE_float(
        "learning_rate", 1e-3, "The highest rate, as a share of a layer.", lower_bound=0
    )
    flags.DEFINE_integer("max_photos", None, "Use a stable sample of this many.", lower_bound=1)
    flags.DEFINE_integer("seed", 0, "Seeds the order of the photos.", lower_bound=0)
    flags.DEFINE_bool("overwrite", False, "Replace an earlier fine-tuned encoder in --out.")
    reader_flags.define()
    command.define_json_flag()


def run(options: command.Flags) -> None:
    command.require(options, "train", "out")

    from data_pipelines.images.encoders import load_encoder
    from data_pipelines.images.finetuning import check_can_finetune, finetune
    from data_pipelines.images.last_block import Schedule
    from data_pipelines.images.photo_words import read_photos

    check_can_finetune(options.image_encoder)  # Before anything is downloaded.
    out = Path(options.out).expanduser()
    photos = read_photos(options.train, reader_flags.read_options(options), options.max_photos)
    encoder = load_encoder(options.image_encoder, options.image_weights)
    settings = Schedule(options.epochs, options.learning_rate, options.seed)
    report = finetune(encoder, photos, settings, out, options.overwrite)

    if not report.best_epoch:
        console.notice(
            "No epoch beat the frozen encoder, so it is saved unchanged. "
            "Try more photos, or another --learning_rate."
        )
    low, high = report.gain_ci95
    command.report(
        options,
        {"path": str(out)} | dataclasses.asdict(report),
        f"Loss on {report.photos['held_out']:,} held-out photos (nats, {report.words} words)\n"
        f"  without the photo  {report.blind_loss:7.3f}\n"
        f"  frozen encoder     {report.frozen_loss:7.3f}\n"
        f"  fine-tuned         {report.finetuned_loss:7.3f}"
        f"  (epoch {report.best_epoch}; gain {low:.3f} to {high:.3f} at 95%)\n"
        f"Next: cadan prepare --image_weights {out} ...",
    )


if __name__ == "__main__":
    command.main(define_flags, run)
