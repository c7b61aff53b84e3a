"""The training loop: epochs of steps, a look at the dev split after each, and checkpoints."""

import signal
from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from cadan_tf.evaluation import metrics
from cadan_tf.evaluation.splits import answer_batches
from cadan_tf.runs import architectures
from cadan_tf.runs.answerer import Answerer
from cadan_tf.runs.bundle import Best
from cadan_tf.runs.run import Run
from cadan_tf.training import signals
from cadan_tf.training.board import Board
from cadan_tf.training.checkpoints import Checkpoints, Progress
from cadan_tf.training.distribution import Cluster
from cadan_tf.training.feed import Feed
from cadan_tf.training.step import Step
from data_pipelines.base import console
from data_pipelines.base.errors import CadanError


class Loop:
    """Trains `step.model`. `judged` is its float32 twin on one device, to score and save."""

    def __init__(
        self, run: Run, cluster: Cluster, feed: Feed, step: Step, judged: keras.Model, board: Board
    ):
        self._run, self._cluster, self._feed, self._step = run, cluster, feed, step
        self._judged, self._board = judged, board
        self._settings, self._recipe = run.settings, run.settings.recipe
        self._answerer = Answerer(judged)
        self._dev = feed.batcher.for_answering(run.shards("dev"))
        table = architectures.word_table(step.model)
        changing = [v for v in step.model.variables if v.trainable or v is not table]
        self._checkpoints = Checkpoints(run.checkpoints, [*changing, *step.optimizer.variables])

    def train(self, checkpoint_steps: int) -> Progress:
        progress = self._resume()
        with signals.deferred_stop() as received:
            while not self._finished(progress):
                for _ in self._epoch(progress, received):
                    if progress.step % checkpoint_steps == 0:
                        self._save(progress)
                self._judge(progress)
                self._save(progress)
        return progress

    def _resume(self) -> Progress:
        progress = self._checkpoints.restore()
        steps, squares = np.divide(
            self._cluster.total(progress.step, progress.step**2), self._cluster.workers
        )
        if not np.isclose(steps**2, squares, rtol=1e-12):
            raise CadanError(f"{self._run.path}: the workers see different checkpoints here.")
        if progress.step:
            console.notice(f"Resuming after step {progress.step:,}.")
        return progress

    def _finished(self, progress: Progress) -> bool:
        if progress.step_in_epoch:
            return False
        stale = progress.epoch - progress.best_epoch >= self._recipe.patience
        out_of_steps = progress.step == self._settings.max_steps
        return stale or out_of_steps or progress.epoch == self._recipe.epochs

    def _epoch(self, progress: Progress, received: list[int]) -> Iterator[None]:
        """Takes the steps that are left of the epoch, and yields after each."""
        pairs = self._run.data.splits["train"].pairs
        batches = self._feed.epoch(progress.epoch, progress.step_in_epoch)
        what = f"Epoch {progress.epoch + 1}/{self._recipe.epochs}"
        with console.progress(what=what, unit="pairs", total=pairs) as bar:
            bar.n = bar.last_print_n = bar.initial = progress.pairs - progress.epoch * pairs
            for batch in batches:
                here = self._cluster.strategy.experimental_local_results(batch["weight"])
                any_pairs, stop = self._cluster.total(_holds_pairs(here), bool(received))
                if stop:
                    self._stop(progress, received)
                if not any_pairs or progress.step == self._settings.max_steps:
                    return
                done = progress.pairs / (pairs * self._recipe.epochs)
                done = max(done, progress.step / (self._settings.max_steps or np.inf))
                rate = self._recipe.learning_rate_at(done)
                compiling = self._step.compile_seconds
                with self._board.profiling(progress.step + 1):
                    outcome = self._step(batch, batches.element_spec, rate)
                console.discount(bar, self._step.compile_seconds - compiling)
                self._check(outcome.loss, progress)
                progress.step += 1
                progress.step_in_epoch += 1
                progress.pairs += int(outcome.pairs)
                progress.xla &= outcome.xla == 1
                bar.set_postfix(self._board.step(progress.step, outcome, rate), refresh=False)
                bar.update(int(outcome.pairs))
                yield

    def _judge(self, progress: Progress) -> None:
        """Scores the model on the dev split, and keeps it if it is the best so far."""
        progress.epoch, progress.step_in_epoch = progress.epoch + 1, 0
        score = 0.0
        if self._cluster.is_chief:
            if self._judged is not self._step.model:
                self._judged.set_weights(self._step.model.get_weights())
            answers = answer_batches(self._answerer, self._dev)
            self._check(answers.logits.sum(), progress)
            scores = metrics.score(answers, self._run.data.labels)
            score = scores[self._recipe.select_by]
            improved = score > progress.best_score
            summary: dict[str, Any] = {key: scores[key] for key in ("accuracy", "macro_f1", "loss")}
            progress.history.append({"epoch": progress.epoch, "step": progress.step, **summary})
            console.notice(
                f"Epoch {progress.epoch}: dev accuracy {scores['accuracy']:.2%}, "
                f"macro-F1 {scores['macro_f1']:.3f}, loss {scores['loss']:.3f}"
                + " (best)"
                * improved
            )
            self._board.scores(progress.step, scores)
            if improved:
                size = architectures.trainable_parameters(self._judged)
                best = Best(progress.epoch, summary, metrics.fit_temperature(answers), size)
                self._run.save_best(self._judged, best)
                self._board.insights(progress.step, scores, answers, self._answerer, self._dev)
        [score] = self._cluster.total(score)
        if score > progress.best_score:
            progress.best_score, progress.best_epoch = score, progress.epoch

    def _check(self, number: float, progress: Progress) -> None:
        if not np.isfinite(number):
            raise CadanError(
                f"the loss is no longer finite at step {progress.step + 1:,}. "
                "Train again with a lower --set learning_rate, or with --precision float32."
            )

    def _save(self, progress: Progress) -> None:
        if self._cluster.is_chief:
            self._checkpoints.save(progress)

    def _stop(self, progress: Progress, received: list[int]) -> None:
        self._save(progress)
        console.notice(f"Stopped and saved after step {progress.step:,}. The same command resumes.")
        raise SystemExit(128 + (received[0] if received else signal.SIGTERM))


def _holds_pairs(weights: tuple[tf.Tensor, ...]) -> bool:
    return any(weight.numpy()[0] > 0 for weight in weights)
