"""What fine-tuning resnet18 does to its own objective, and to `make reproduce`'s `cadan`."""

from pathlib import Path

from benchmarks import real_data
from benchmarks.real_data import cadan, prepared
from benchmarks.reproduce import cadan_on_photo_pairs, sample_budget

OUT = Path("build/finetuned_images")


def main() -> None:
    encoder, images, run = OUT / "encoder", f"--images={real_data.photos()}", OUT / "fine_tuned"
    if not encoder.exists():
        flags = ["--image_encoder=resnet18", f"--out={encoder}"]
        print(cadan("finetune_images", f"--train={real_data.snli('train')}", images, *flags))
    flags = [images, f"--image_weights={encoder}", "--require_image"]
    data = prepared(OUT / "data", *real_data.snli_flags(), *flags)
    cadan("train", f"--data={data}", f"--out={run}", "--model=cadan", *sample_budget())
    print(cadan("compare", cadan_on_photo_pairs(), run))


if __name__ == "__main__":
    main()
