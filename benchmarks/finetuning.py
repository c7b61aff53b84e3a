"""`make finetuning`: `cadan_en` fine-tuned on a set that it never saw, beside training afresh."""

import argparse
import collections
import json
import zlib
from pathlib import Path
from typing import Any

import cadan_tf
from benchmarks import real_data
from benchmarks.accuracy import read

OUT = Path("build/finetuning")
SIZES, DEV, TEST = (200, 2000), 300, 2000
EPOCHS = 8


def splits() -> dict[str, list[dict[str, str]]]:
    """Vania et al.'s Wikipedia pairs, dealt by premise."""
    dealt = collections.defaultdict(list)
    for pair in read(real_data.nli_training("semiauto_wiki")):
        name = ("train", "dev", "test")[zlib.crc32(pair.premise.encode()) % 3]
        dealt[name].append({key: getattr(pair, key) for key in ("premise", "hypothesis", "label")})
    for rows in dealt.values():
        rows.sort(key=lambda row: zlib.crc32(row["hypothesis"].encode()))
    return {"train": dealt["train"], "dev": dealt["dev"][:DEV], "test": dealt["test"][:TEST]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("finetuned", "afresh"))
    only, pairs = parser.parse_args().only, splits()
    scores: dict[str, dict[str, Any]] = {}
    for size in SIZES:
        train, dev, test, out = pairs["train"][:size], pairs["dev"], pairs["test"], OUT / str(size)
        if only != "afresh":
            model = cadan_tf.finetune(train, out / "finetuned", dev=dev, test=test, epochs=EPOCHS)
            scores["before"], scores[f"finetuned_{size}"] = model.before or {}, model.after
        if only != "finetuned":
            vectors = real_data.wide_vectors()
            data = cadan_tf.prepare(train, out / "data", dev=dev, test=test, vectors=vectors)
            run = cadan_tf.train(data, out / "afresh", epochs=EPOCHS)
            scores[f"afresh_{size}"] = cadan_tf.evaluate(run)
    print(json.dumps({name: [x["accuracy"], x["ci95"]] for name, x in scores.items()}, indent=2))


if __name__ == "__main__":
    main()
