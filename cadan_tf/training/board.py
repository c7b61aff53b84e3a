"""What a run shows in TensorBoard."""

import contextlib
import re
import time
from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tensorboard.plugins import projector
from tensorboard.plugins.hparams import api as hparams

from cadan_tf.evaluation import pictures
from cadan_tf.evaluation.answers import Answers
from cadan_tf.runs import architectures
from cadan_tf.runs.answerer import Answerer
from cadan_tf.runs.run import Run
from cadan_tf.training.step import Outcome
from data_pipelines.text.vocabulary import RESERVED

STEPS_A_POINT = 20
MISTAKES = 10
PROJECTED_WORDS = 3000


class Board:
    """Writes a run's event files if `writes`, which only the chief worker does."""

    def __init__(self, run: Run, writes: bool, profile_steps: tuple[int, int] | None):
        self._run = run
        self._profile_steps = profile_steps if writes else None
        self._profiling = self._has_graph = False
        self._recent: list[Outcome] = []
        self._since = time.perf_counter()
        self._shown: dict[str, str] = {}
        self._writer = tf.summary.create_noop_writer()
        if writes:
            self._writer = tf.summary.create_file_writer(str(run.tensorboard), flush_millis=10_000)
            settings = {key: "" if v is None else v for key, v in run.settings.flat().items()}
            with self._writer.as_default():
                hparams.hparams(settings, trial_id=run.path.resolve().name)

    def close(self) -> None:
        self._stop_profiling()
        self._writer.close()

    @contextlib.contextmanager
    def profiling(self, step: int) -> Iterator[None]:
        first, last = self._profile_steps or (0, 0)
        if step == first:
            tf.profiler.experimental.start(str(self._run.tensorboard))
            self._profiling = True
        with tf.profiler.experimental.Trace("train", step_num=step, _r=1):
            yield
        if step == last:
            self._stop_profiling()

    def step(self, step: int, outcome: Outcome, learning_rate: float) -> dict[str, str]:
        """Notes a step, and gives the latest figures for the progress bar."""
        self._recent.append(outcome)
        if step == 1 or step % STEPS_A_POINT == 0:
            total = Outcome(*np.sum(self._recent, axis=0))
            figures = {
                "loss": total.loss / total.pairs,
                "accuracy": total.correct / total.pairs,
                "learning_rate": learning_rate,
                "gradient_norm": total.gradient_norm / len(self._recent),
                "pairs_per_second": total.pairs / (time.perf_counter() - self._since),
            }
            self._scalars(step, {f"train/{name}": value for name, value in figures.items()})
            self._shown = {name: f"{figures[name]:.3f}" for name in ("loss", "accuracy")}
        return self._shown

    def scores(self, step: int, scores: dict[str, Any]) -> None:
        figures = {f"dev/{name}": scores[name] for name in ("loss", "accuracy", "macro_f1")}
        for label, own in scores["per_label"].items():
            figures |= {f"dev_{name}/{label}": own[name] for name in ("precision", "recall", "f1")}
        self._scalars(step, figures)

    def insights(
        self,
        step: int,
        scores: dict[str, Any],
        answers: Answers,
        answerer: Answerer,
        dev: tf.data.Dataset,
    ) -> None:
        """Pictures and tables of a new best model."""
        labels = self._run.data.labels
        with self._writer.as_default(step):
            _image("dev/confusion", pictures.confusion(scores["confusion"], labels))
            for number, png in enumerate(pictures.attention(answerer, dev, labels), 1):
                _image(f"attention/pair_{number}", png)
            tf.summary.text("dev/most_confident_mistakes", _mistakes(answers, labels))
            if not self._has_graph:
                tf.summary.graph(answerer.graph)
                self._has_graph = True
        self._since = time.perf_counter()

    def projector(self, model: keras.Model) -> None:
        table = architectures.word_table(model)
        rows = slice(len(RESERVED), PROJECTED_WORDS)
        if table is None or not self._run.words[rows]:
            return
        folder = self._run.tensorboard
        np.savetxt(folder / "vectors.tsv", table.numpy()[rows], "%.3f", "\t")
        (folder / "words.tsv").write_text("\n".join(self._run.words[rows]) + "\n", "utf-8")
        config = projector.ProjectorConfig()
        config.embeddings.add(
            tensor_name="words", tensor_path="vectors.tsv", metadata_path="words.tsv"
        )
        projector.visualize_embeddings(str(folder), config)

    def _scalars(self, step: int, figures: dict[str, float]) -> None:
        with self._writer.as_default(step):
            for name, value in figures.items():
                tf.summary.scalar(name, value)
        self._recent, self._since = [], time.perf_counter()

    def _stop_profiling(self) -> None:
        if self._profiling:
            tf.profiler.experimental.stop()
            self._profiling = False


def _image(name: str, png: bytes) -> None:
    tf.summary.image(name, tf.io.decode_png(png)[None])


def _mistakes(answers: Answers, labels: list[str]) -> str:
    """A Markdown table, in which nothing of the pairs' own text is taken for markup."""
    confidence = answers.probabilities.max(axis=1)
    wrong = np.flatnonzero(answers.predicted != answers.label)
    lines = ["| premise | hypothesis | label | answer | probability |", "|---|---|---|---|---|"]
    for pair in wrong[np.argsort(-confidence[wrong])[:MISTAKES]]:
        texts = [answers.premise[pair].decode(), answers.hypothesis[pair].decode()]
        texts += [labels[answers.label[pair]], labels[answers.predicted[pair]]]
        cells = [re.sub(r"[^\w ]|_", lambda found: f"&#{ord(found[0])};", text) for text in texts]
        lines.append(f"| {' | '.join(cells)} | {confidence[pair]:.3f} |")
    return "\n".join(lines)
