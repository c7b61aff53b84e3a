"""`make photos`: what the photo does for `cadan_en`. Choices are made on `--split dev`."""

import argparse
import collections
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

import cadan_tf
from benchmarks import accuracy, photo_cases, real_data


class Case(NamedTuple):
    group: str  # Cases of one group are not independent: they share a claim, or a photo.
    kind: str
    premise: str
    claim: str
    photo: Path
    label: str


def scores(model: cadan_tf.Predictor, split: str, blind: Path | None = None) -> dict[str, Any]:
    """`blind` is the same model, trained and asked with photos that are all alike."""
    crossed, unseen, esnli = _crossed(split), _unseen(split), _esnli(split)
    right, kinds = _right(model, crossed), np.array([case.kind for case in crossed])
    open_cases = [case._replace(label="neutral") for case in crossed]
    both, text = _right(model, esnli), _right(model, esnli, photo=False)
    alone = _right(model, esnli, premise=False)
    settled = np.array([case.kind == "settled" for case in esnli])
    of_settled = [case for case in esnli if case.kind == "settled"]
    result = {
        "crossed": _mean(right, crossed),
        "crossed_by_kind": {str(x): round(right[kinds == x].mean(), 4) for x in sorted(set(kinds))},
        "crossed_no_premise": _mean(_right(model, crossed, premise=False), crossed),
        "crossed_no_photo_neutral": _mean(_right(model, open_cases, photo=False), crossed),
        "unseen_neutral": _mean(_right(model, unseen), unseen),
        "unseen_no_premise_neutral": _mean(_right(model, unseen, premise=False), unseen),
        "esnlive": _mean(both, esnli),
        "esnlive_text_alone": _mean(text, esnli),
        "esnlive_over_text": _mean(both - text, esnli),
        "esnlive_settled": _mean(both[settled], of_settled),
        "esnlive_settled_text_alone": _mean(text[settled], of_settled),
        "esnlive_no_premise": _mean(alone, esnli),
    }
    if blind:
        control = _right(cadan_tf.load(blind), esnli, premise=False, alike=True)
        result["esnlive_no_premise_blind"] = _mean(control, esnli)
        result["esnlive_no_premise_over_blind"] = _mean(alone - control, esnli)
    return result


def _right(
    model: cadan_tf.Predictor,
    cases: Sequence[Case],
    premise: bool = True,
    photo: bool = True,
    alike: bool = False,
) -> np.ndarray:
    features = photo_cases.features([case.photo for case in cases]) * (not alike) if photo else None
    premises = [case.premise for case in cases] if premise else None
    answers = model.predict(premises, [case.claim for case in cases], image_features=features)
    return np.array(
        [x["label"] == case.label for x, case in zip(answers, cases, strict=True)], float
    )


def _mean(values: np.ndarray, cases: Sequence[Case]) -> dict[str, Any]:
    """With a 95% interval, from drawing whole groups again."""
    groups = collections.defaultdict(list)
    for value, case in zip(values, cases, strict=True):
        groups[case.group].append(value)
    found = stats.bootstrap(
        np.array([(sum(group), len(group)) for group in groups.values()]).T,
        lambda sums, sizes, axis: sums.sum(axis) / sizes.sum(axis),
        paired=True,
        method="percentile",
        rng=0,
    )
    interval = np.round(found.confidence_interval, 4).tolist()
    return {"pairs": len(cases), "mean": round(values.mean(), 4), "ci95": interval}


def _crossed(split: str) -> list[Case]:
    return [
        Case(x["claim"], x["kind"], x["premise"], x["claim"], photo_cases.photo(x[side]), label)
        for x in photo_cases.rows(photo_cases.FOLDER / f"crossed_{split}.tsv")
        for side, label in (("true_of", "entailment"), ("false_of", "contradiction"))
    ]


def _unseen(split: str) -> list[Case]:
    return [
        Case(
            x["photo"],
            x["kind"],
            x["premise"],
            x["claim"],
            photo_cases.photo(x["photo"]),
            "neutral",
        )
        for x in photo_cases.rows(photo_cases.FOLDER / f"unseen_{split}.tsv")
    ]


def _esnli(split: str) -> list[Case]:
    """A pair is settled if people who saw its photo changed SNLI's label."""
    return [
        Case(
            pair.image,
            "kept" if pair.label == pair.cells["caption_label"] else "settled",
            pair.premise,
            pair.hypothesis,
            real_data.photos() / pair.image,
            pair.label,
        )
        for pair in accuracy.read(real_data.nli_test(f"esnlive_{split}"))
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--blind", type=Path, help="The control that `make cadan-en` trains.")
    options = parser.parse_args()
    print(json.dumps(scores(cadan_tf.load(), options.split, options.blind), indent=2))
