"""The exports beside the small transformer that a user would otherwise serve."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

import cadan_tf
from benchmarks import real_data, timing
from cadan_tf.cli.teach import TEACHER
from cadan_tf.teaching.teacher import BATCH_SIZE, CrossEncoder
from data_pipelines.readers import Pair, ReadOptions, read_pairs

ROUNDS, PAIRS_A_ROUND = 3, 256

Asker = Callable[[list[str], list[str]], list[str]]  # From premises and hypotheses to labels.


def measure(snli: Path) -> dict[str, Any]:
    """All answer the same first test pairs, from raw text and without photos."""
    rows = read_pairs(str(real_data.snli("test")), ReadOptions())
    pairs = [row for row in rows if isinstance(row, Pair)][: (1 + ROUNDS) * PAIRS_A_ROUND]
    askers = {
        "cadan": _export(snli / "model"),
        "cadan_plus": _export(snli / "plus" / "model"),
        "transformer": _plain_transformer(),
        "transformer_as_teach_runs_it": _teacher(),
    }
    answers: dict[str, list[str]] = {name: [] for name in askers}

    def contender(name: str) -> timing.Contender:
        def answer_next() -> float:
            todo = pairs[len(answers[name]) :][:PAIRS_A_ROUND]
            answers[name] += askers[name]([p.premise for p in todo], [p.hypothesis for p in todo])
            return len(todo)

        return answer_next

    rates = timing.rates({name: contender(name) for name in askers}, ROUNDS)
    gold = np.array([pair.label for pair in pairs])
    return {
        "transformer_speedup": rates["cadan"] / rates["transformer"],
        "teacher_speedup": rates["cadan_plus"] / rates["transformer"],
        "quantised_teacher_speedup": rates["cadan_plus"] / rates["transformer_as_teach_runs_it"],
        "beside_transformer": {
            name: {"pairs_per_second": rates[name], "accuracy": float(np.mean(gold == given))}
            for name, given in answers.items()
        },
    }


def _export(base: Path) -> Asker:
    export = cadan_tf.load(base)
    return lambda *sentences: [answer["label"] for answer in export.predict(*sentences)]


def _plain_transformer() -> Asker:
    tokenizer = transformers.AutoTokenizer.from_pretrained(TEACHER)
    transformer = transformers.AutoModelForSequenceClassification.from_pretrained(TEACHER).eval()

    @torch.inference_mode()
    def ask(premises: list[str], hypotheses: list[str]) -> list[str]:
        labels = []
        for start in range(0, len(premises), BATCH_SIZE):
            rows = slice(start, start + BATCH_SIZE)
            inputs = tokenizer(premises[rows], hypotheses[rows], padding=True, return_tensors="pt")
            labels += transformer(**inputs).logits.argmax(-1).tolist()
        return [transformer.config.id2label[label] for label in labels]

    return ask


def _teacher() -> Asker:
    teacher = CrossEncoder(TEACHER)
    return lambda *sentences: [
        teacher.labels[label] for label in teacher.probabilities(*sentences).argmax(axis=1)
    ]
