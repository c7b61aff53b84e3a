"""`make accuracy`: `cadan_en` beside the peer on every test set, none of which chose anything.

The peer's scores are kept in build/peer/, since they take ten minutes.
"""

import collections
import itertools
import json
import re
import warnings
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import cadan_tf
from benchmarks import real_data
from cadan_tf.evaluation.metrics import auc, wilson_interval
from data_pipelines.readers import Pair, ReadOptions, read_pairs

LABELS = ["contradiction", "entailment", "neutral"]
SURE = 0.9
PEER_SCORES = Path("build/peer/scores.json")

Ask = Callable[[list[str], list[str]], np.ndarray]  # Gives probabilities in the order of LABELS.


def read(file: Path) -> list[Pair]:
    rows = read_pairs(file, ReadOptions(keep_columns=True))
    return [row for row in rows if isinstance(row, Pair)]


def test_sets() -> dict[str, list[Pair]]:
    mnli = read(real_data.nli_test("mnli_dev_matched"))
    # Each of 2,000 premises with the hypothesis of a pair half the file away.
    strangers = zip(mnli[:2000], mnli[len(mnli) // 2 :], strict=False)
    return {
        "mnli_dev_matched": mnli,
        "snli_test": read(real_data.snli("test")),
        "snli_hard": read(real_data.snli("test_hard")),
        "rte_dev": read(real_data.nli_test("rte_dev")),
        "everyday": read(real_data.SUITES / "everyday_test.tsv"),
        "unrelated": [Pair(0, None, a.premise, b.hypothesis, "neutral") for a, b in strangers],
        "behaviour": read(real_data.SUITES / "behaviour.tsv"),
    }


def scores(ask: Ask) -> dict[str, Any]:
    sets, result = test_sets(), dict[str, Any]()
    texts = list(dict.fromkeys((p.premise, p.hypothesis) for pairs in sets.values() for p in pairs))
    answers = dict(zip(texts, ask([a for a, _ in texts], [b for _, b in texts]), strict=True))
    for name, pairs in sets.items():
        shares = np.array([answers[pair.premise, pair.hypothesis] for pair in pairs])
        right = np.array(list(map(_is_right, pairs, shares.argmax(axis=1))))
        if name == "behaviour":
            kinds = np.array([pair.cells["kind"] for pair in pairs])
            result[name] = {
                str(kind): _share(right[kinds == kind]) for kind in dict.fromkeys(kinds)
            }
            continue
        sure = shares.max(axis=1) >= SURE
        result[name] = {
            "pairs": len(pairs),
            "accuracy": _share(right),
            "ci95": np.round(wilson_interval(right.sum(), len(right)), 4).tolist(),
            "share_sure": _share(sure),
            "accuracy_when_sure": _share(right[sure]),
        }
    return result


def shipped_scores() -> dict[str, Any]:
    model = cadan_tf.load()
    assert model.labels == LABELS

    def ask(premises: list[str], hypotheses: list[str]) -> np.ndarray:
        return np.array(
            [list(x["probabilities"].values()) for x in model.predict(premises, hypotheses)]
        )

    with warnings.catch_warnings(action="ignore"):  # A few premises are cut.
        return scores(ask) | {"qags_auc": check_scores(model, ask)}


def check_scores(model: cadan_tf.Predictor, ask: Ask) -> dict[str, float]:
    """How well `check` tells supported summary sentences from others, beside two plainer ways."""
    pairs, found = read(real_data.nli_test("qags")), collections.defaultdict(list)
    for pair in pairs:
        sentences = re.split(r"(?<=[.!?])\s+", pair.premise)
        claim, article = _bigrams(pair.hypothesis), _bigrams(pair.premise)
        found["check"].append(
            model.check(pair.premise, pair.hypothesis)["probabilities"]["entailment"]
        )
        found["best_sentence"].append(
            ask(sentences, [pair.hypothesis] * len(sentences))[:, 1].max()
        )
        found["bigram_overlap"].append(len(claim & article) / max(len(claim), 1))
    supported = np.array([pair.label == "entailment" for pair in pairs])
    # How `check` weighs its passages was chosen on a third of the articles.
    others = np.array([zlib.crc32(pair.premise.encode()) % 3 > 0 for pair in pairs])
    return {
        name + part: round(auc(np.array(values)[rows], supported[rows]), 4)
        for part, rows in (("", others), ("_with_the_third", slice(None)))
        for name, values in found.items()
    }


def peer_scores() -> dict[str, Any]:
    if not PEER_SCORES.exists():
        from benchmarks.peer import Peer

        peer = Peer()
        columns = [peer.labels.index(label) for label in LABELS]
        result = scores(lambda *sentences: peer.probabilities(*sentences)[:, columns])
        PEER_SCORES.write_text(json.dumps(result))
    return json.loads(PEER_SCORES.read_bytes())


def _is_right(pair: Pair, answer: int) -> bool:
    if pair.label == "not_entailment":
        return LABELS[answer] != "entailment"
    return LABELS[answer] == pair.label


def _share(outcomes: Sequence[bool] | np.ndarray) -> float:
    return round(float(np.mean(outcomes)), 4)


def _bigrams(text: str) -> set[tuple[str, str]]:
    words = re.findall(r"\w+", text.lower())
    return set(itertools.pairwise(words))


if __name__ == "__main__":
    print(json.dumps({"cadan_en": shipped_scores(), "peer": peer_scores()}, indent=2))
