"""A comparison as Markdown, with the paper's figures beside ours."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from cadan_tf.evaluation.comparison import SPLITS

PAPER_PAIRS = {"train": 549_367, "test": 9_824, "hard": 3_261}
# Table 1 and section 4.3: weights, test accuracy, hard accuracy.
PAPER = {
    "lstm": ("3.0M", "80.6", "58.5"),
    "cenn": ("<0.7M", "82.1", "60.4"),
    "word_by_word": ("3.9M", "83.5", "61.7"),
    "inner_attention": ("2.8M", "84.2", "62.7"),
    "gated_attention": ("12M", "85.5", "65.5"),
    "cenn_image": ("<0.7M", "83.1", "61.7"),
    "nic": ("", "84.3", "63.6"),
    "m_rnn": ("", "84.9", "64.9"),
    "cadan": ("2.6M", "85.7", "67.9"),
    "cadan_no_image_attention": ("", "", "59.2"),
    "cadan_no_sentence_attention": ("", "", "62.5"),
}
_MARK = "†"


def markdown(comparison: dict[str, Any]) -> str:
    blocks = [_accuracies(comparison["rows"])]
    if _MARK in blocks[0]:
        blocks.append(
            f"{_MARK} Not the paper's column. It trains on {PAPER_PAIRS['train']:,} pairs of SNLI, "
            f"and scores {PAPER_PAIRS['test']:,} test and {PAPER_PAIRS['hard']:,} hard pairs."
        )
    blocks.append("Accuracy is in percent, with its 95% interval.")
    if "±" in blocks[0]:
        blocks[-1] += " Over several seeds it is their mean ± their standard deviation."
    if any(row["taught_pairs"] for row in comparison["rows"]):
        blocks[-1] += " A distilled model also learned from a teacher, and so from all that it saw."
    if comparison["paired_tests"]:
        blocks.append(_tests(comparison["paired_tests"]))
    return "\n\n".join(blocks)


def _accuracies(rows: list[dict[str, Any]]) -> str:
    splits = [split for split in SPLITS if any(split in row["splits"] for row in rows)]
    names = [_name(row) for row in rows]
    lines = [["model", "weights", "paper's", "training pairs"]]
    for split in splits:
        lines[0] += [split, "pairs", "paper's"]
    for name, row in zip(names, rows, strict=True):
        if names.count(name) > 1:
            name += f" ({Path(row['runs'][0]).name})"
        lines.append([name, *_cells(row, splits)])
    return _table(lines)


def _name(row: dict[str, Any]) -> str:
    photos = {"real": "", "shuffled": ", shuffled photos", "none": ", no photos"}
    seeds = f", {len(row['runs'])} seeds" * (len(row["runs"]) > 1)
    return (
        row["model"]
        + ", distilled" * bool(row["taught_pairs"])
        + photos[row["image_control"]]
        + seeds
    )


def _cells(row: dict[str, Any], splits: list[str]) -> Iterator[str]:
    in_paper = row["image_control"] == "real" and row["model"] in PAPER and not row["taught_pairs"]
    weights, *accuracies = PAPER[row["model"]] if in_paper else ("", "", "")
    yield from (f"{row['trainable_parameters'] / 1e6:.2f}M", weights)
    yield _count(row["training_pairs"], "train")
    for split in splits:
        if not (own := row["splits"].get(split)):
            yield from ("", "", "")
            continue
        low, high = (100 * bound for bound in own["ci95"])
        spread = "" if own["seed_deviation"] is None else f" ± {100 * own['seed_deviation']:.1f}"
        yield f"{100 * own['accuracy']:.1f}{spread} ({low:.1f}–{high:.1f})"
        yield from (_count(own["pairs"], split), accuracies[SPLITS.index(split)])


def _count(pairs: int, split: str) -> str:
    return f"{pairs:,}" + _MARK * (pairs != PAPER_PAIRS[split])


def _tests(tests: list[dict[str, Any]]) -> str:
    lines = [["real photos, against", "split", "points gained", "95% interval", "paired p"]]
    for test in tests:
        low, high = (100 * bound for bound in test["ci95"])
        gained, interval = f"{100 * test['difference']:+.1f}", f"{low:+.1f} to {high:+.1f}"
        against = f"{test['control']} ({test['model']})"
        lines.append([against, test["split"], gained, interval, f"{test['p']:.2g}"])
    return _table(lines)


def _table(lines: list[list[str]]) -> str:
    def line(cells: Iterable[str]) -> str:
        return "| " + " | ".join(cells) + " |"

    # A run's name is the user's text. An underscore inside a word is not markup.
    escaped = [[re.sub(r"[\\|*`\[\]&]|<(?!\d)|\b_", r"\\\g<0>", c) for c in row] for row in lines]
    return "\n".join(map(line, [escaped[0], ["---"] * len(lines[0]), *escaped[1:]]))
