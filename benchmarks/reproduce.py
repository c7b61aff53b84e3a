"""The paper's Table 1, its ablations, and whether the photo helps. Repeat it to resume.

python -m benchmarks.reproduce                    on the sample under CADAN_DATA
python -m benchmarks.reproduce --flickr30k DIR    the paper's whole protocol, on all of SNLI
"""

import argparse
from pathlib import Path

from benchmarks import real_data
from benchmarks.real_data import cadan, prepared
from benchmarks.runs import train_missing
from data_pipelines.corpora import snli

MODELS = (
    "gated_attention",  # The slowest starts first.
    "cadan_plus",
    "cadan",
    "inner_attention",
    "lstm",
    "cenn",
    "word_by_word",
    "cenn_image",
    "nic",
    "m_rnn",
    "cadan_no_image_attention",
    "cadan_no_sentence_attention",
    "hypothesis_only",
)
OUT = Path("build/reproduce")
SEEDS = (0, 1, 2)
SAMPLE_EPOCHS = 2
# On the sample these get twice the epochs, as does a second `hypothesis_only` to hold them to.
SLOW_LEARNERS = ("lstm", "word_by_word", "m_rnn")


def sample_budget(epochs: int = SAMPLE_EPOCHS) -> list[str]:
    lengths = [f"--set={sentence}_length=15" for sentence in ("premise", "hypothesis")]
    return [f"--epochs={epochs}", *lengths, "--set=shapes=2"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--flickr30k", type=Path, help="All of Flickr30k's photos.")
    parser.add_argument("--out", type=Path, default=OUT)
    parser.add_argument("--epochs", type=int, default=SAMPLE_EPOCHS, help="On the sample.")
    parser.add_argument("--jobs", type=int, default=1, help="Runs at once, on their own cores.")
    options = parser.parse_args()

    if options.flickr30k:
        out = options.out / "full"
        data, budget = _whole_snli(out, options.flickr30k), ["--recipe=paper"]
    else:
        out = options.out / "sample"
        data, budget = _sample(out), sample_budget(options.epochs)

    table = {out / model: [f"--model={model}"] for model in MODELS}
    if not options.flickr30k:
        table[out / "hypothesis_only_longer"] = ["--model=hypothesis_only"]
        for name in (*SLOW_LEARNERS, "hypothesis_only_longer"):
            table[out / name].append(f"--epochs={2 * options.epochs}")
    controls = {
        out / ("cadan" if (control, seed) == ("real", 0) else f"cadan_{control}_{seed}"): [
            "--model=cadan",
            f"--image_control={control}",
            f"--seed={seed}",
        ]
        for control in ("real", "shuffled", "none")
        for seed in SEEDS
    }
    train_missing({**table, **controls}, [f"--data={data}", *budget], options.jobs)
    for name, runs in (("table", table), ("controls", controls)):
        report = cadan("compare", *runs)
        (out / f"{name}.md").write_text(report)
        print(report)


def cadan_on_photo_pairs() -> Path:
    """The table's `cadan` run alone, which other measurements start from."""
    run = OUT / "sample" / "cadan"
    flags = [f"--data={_sample(run.parent)}", *sample_budget()]
    train_missing({run: ["--model=cadan"]}, flags, jobs=1)
    return run


def _sample(out: Path) -> Path:
    flags = [f"--images={real_data.photos()}", "--image_encoder=resnet18", "--require_image"]
    return prepared(out / "data", *real_data.snli_flags(), *flags)


def _whole_snli(out: Path, photos: Path) -> Path:
    encoder, images = out / "vgg19", f"--images={photos}"
    if not encoder.exists():
        pairs = snli.download(vectors=False).splits["train"]
        cadan(
            "finetune_images",
            f"--train={pairs}",
            images,
            "--image_encoder=vgg19",
            f"--out={encoder}",
        )
    return prepared(out / "data", "--dataset=snli", images, f"--image_weights={encoder}")


if __name__ == "__main__":
    main()
