"""`cadan train`: sets a run up, or takes an unfinished one up again, and trains it."""

import contextlib
from pathlib import Path
from typing import Any

import keras
import numpy as np

from cadan_tf.models import ModelConfig
from cadan_tf.runs import architectures
from cadan_tf.runs.bundle import Bundle
from cadan_tf.runs.recipes import NETWORK
from cadan_tf.runs.run import MANIFEST, METRICS, Run, keeps_photos
from cadan_tf.runs.settings import Settings
from cadan_tf.training.board import Board
from cadan_tf.training.checkpoints import Progress
from cadan_tf.training.distribution import Cluster
from cadan_tf.training.feed import Feed
from cadan_tf.training.loop import Loop
from cadan_tf.training.step import Step
from cadan_tf.training.thesaurus import build_thesaurus
from cadan_tf.training.warm_start import WarmStart
from data_pipelines.base import atomic, console, manifest
from data_pipelines.base.errors import CadanError
from data_pipelines.batching.lengths import describe_cuts
from data_pipelines.dataset.stored import DataSet
from data_pipelines.text.wordnet import WordNet

IMBALANCE = 3  # From this ratio of the commonest label to the rarest, class weights are suggested.


def train(
    data_path: str | Path,
    out: Path,
    settings: Settings,
    *,
    parent: Bundle | None = None,
    strategy: str = "auto",
    overwrite: bool = False,
    checkpoint_steps: int = 500,
    profile_steps: tuple[int, int] | None = None,
) -> dict[str, Any]:
    """Trains to the end, and gives the metrics. `parent` is by default the run at `init_from`."""
    cluster = Cluster(strategy)
    data = DataSet(data_path)
    parent = parent or (Run(settings.init_from) if settings.init_from else None)
    settings = settings.resolved(data, cluster.replicas, parent.settings if parent else None)
    if settings.recipe.batch_size % cluster.replicas:
        raise CadanError(f"batch_size must be a multiple of the {cluster.replicas} replicas.")

    lock = atomic.sole_writer(out) if cluster.is_chief else contextlib.nullcontext()
    with lock, cluster.failing_together():
        fresh = cluster.is_chief and _is_fresh(out, settings, data, overwrite)
        [finished] = cluster.total(cluster.is_chief and not fresh and (out / METRICS).exists())
        if finished:
            console.notice(f"{out} is already trained with these settings.")
            return Run(out).metrics() or {}

        if parent:
            _warn_of_another_encoder(parent, data)
        words, model, judged = _models(data, settings, cluster, parent)
        if fresh:
            Run.create(out, settings, data, words, parent)
        cluster.total(0)  # The other workers wait here for the chief to make the run.
        run = Run(out)
        _check_settings(run, settings)
        _introduce(run, cluster, judged)
        with cluster.strategy.scope():
            step = Step(model, settings.recipe, data.splits["train"].label_counts)
        feed = Feed(data, run.batcher(), settings, cluster)
        with contextlib.closing(Board(run, cluster.is_chief, profile_steps)) as board:
            progress = Loop(run, cluster, feed, step, judged, board).train(checkpoint_steps)
            if cluster.is_chief:
                board.projector(run.load_best(warn=False)[0])
                manifest.write_json(out / METRICS, _metrics(run, progress, step, cluster))
        cluster.total(0)
        return run.metrics() or {}


def _is_fresh(out: Path, settings: Settings, data: DataSet, overwrite: bool) -> bool:
    """Whether to start anew. Otherwise `out` is a run of these settings."""
    if manifest.is_vacant(out):
        return True
    if overwrite:
        if _is_unfinished(out, settings):  # The command is being repeated, by a scheduler perhaps.
            return False
        manifest.refuse_to_destroy(out, [data.path, settings.init_from])
        return True
    if not (out / MANIFEST).exists():
        raise CadanError(
            f"{out}: this folder holds something other than a run. "
            "Choose another --out, or write beside its files with --overwrite."
        )
    _check_settings(Run(out), settings)
    return False


def _is_unfinished(out: Path, settings: Settings) -> bool:
    try:
        return not (out / METRICS).exists() and Run(out).settings == settings
    except CadanError:
        return False


def _check_settings(run: Run, settings: Settings) -> None:
    before, now = run.settings.flat(), settings.flat()
    changes = [f"{key} {before[key]}, not {now[key]}" for key in now if before[key] != now[key]]
    if changes:
        other_data = before["data_fingerprint"] != now["data_fingerprint"]
        cause = "other data" if other_data else f"other settings ({'; '.join(changes)})"
        raise CadanError(
            f"{run.path}: it holds a run with {cause}. "
            "Choose another --out, or replace it with --overwrite."
        )


def _models(
    data: DataSet, settings: Settings, cluster: Cluster, parent: Bundle | None
) -> tuple[list[str], keras.Model, keras.Model]:
    """The vocabulary, the model to train, and the float32 model on one device to judge it by."""
    kept = keeps_photos(settings, data, parent)
    earlier = WarmStart(parent, data, kept) if parent else None
    words, vectors = earlier.words if earlier else data.words, data.vectors()
    if earlier and earlier.table is not None:
        table = {"word_size": earlier.table.shape[1], "train_words": earlier.table.trainable}
    else:
        table = {"train_words": True} if vectors is None else {"word_size": vectors.shape[1]}
    thesaurus = earlier.thesaurus if earlier else None
    if settings.wordnet:
        thesaurus = build_thesaurus(WordNet(Path(settings.wordnet)), words)
    config = ModelConfig(
        vocabulary_size=len(words),
        label_count=len(data.labels),
        feature_size=parent.feature_size if parent and kept else data.feature_size,
        relation_slots=len(thesaurus.links) if thesaurus else 1,
        **table,
        **(earlier.concept_sizes if earlier else {}),
        **{key: getattr(settings.recipe, key) for key in NETWORK},
    )

    keras.utils.set_random_seed(settings.seed)
    judged = architectures.build(settings.model, config)
    if data.feature_size:
        architectures.standardise_images(judged, data.feature_moments())
    if earlier:
        earlier.initialise(judged)
    elif vectors is not None and (word_table := architectures.word_table(judged)) is not None:
        word_table.assign(vectors)
    if thesaurus:
        if not (relations := architectures.relations(judged)):
            raise CadanError(f"--wordnet: {settings.model} has no thesaurus. Use cadan_lexical.")
        relations.remember(thesaurus.words, thesaurus.links)
    model = judged
    if cluster.name != "single" or settings.precision != "float32":
        with cluster.strategy.scope():
            model = architectures.build(settings.model, config, settings.precision)
        model.set_weights(judged.get_weights())
    if kept:
        architectures.freeze_photos(model)
        architectures.freeze_photos(judged)
    return words, model, judged


def _warn_of_another_encoder(parent: Bundle, data: DataSet) -> None:
    theirs = parent.image_encoder
    if theirs and parent.sees_images and data.feature_size and data.image_encoder != theirs:
        weights = f" --image_weights {parent.encoder_folder}" if parent.encoder_folder else ""
        console.notice(
            f"warning: {data.path} has the features of another image encoder than {parent.name}'s, "
            "so what that model knows of photos is lost. To keep it, prepare with "
            f"--image_encoder {theirs['name']}{weights}."
        )


def _introduce(run: Run, cluster: Cluster, model: keras.Model) -> None:
    settings, split = run.settings, run.data.splits["train"]
    console.notice(
        f"Training {settings.model} ({architectures.trainable_parameters(model):,} weights) on "
        f"{split.pairs:,} pairs with recipe {settings.recipe_name}, under XLA on "
        f"{cluster.describe()}.\n"
        f"It reads {describe_cuts(run.data.length_counts, settings.lengths)}.\n"
        "It starts after XLA has compiled the step, which can take a minute."
    )
    skewed = max(split.label_counts) >= IMBALANCE * min(split.label_counts)
    if skewed and settings.recipe.class_weights == "none":
        console.notice(
            "The labels are unbalanced. If the rare ones matter, try "
            "--set class_weights=balanced --set select_by=macro_f1."
        )


def _metrics(run: Run, progress: Progress, step: Step, cluster: Cluster) -> dict[str, Any]:
    best, measure = run.best(), run.settings.recipe.select_by
    majority = int(np.argmax(run.data.splits["train"].label_counts))
    share = run.data.splits["dev"].label_counts[majority] / run.data.splits["dev"].pairs
    present = np.count_nonzero(run.data.splits["dev"].label_counts)
    floor = share if measure == "accuracy" else 2 * share / (1 + share) / present
    if best.dev[measure] <= floor + 1e-9:
        console.notice(
            f"warning: this model does not beat the majority label. Its dev {measure} is "
            f"{best.dev[measure]:.3f}, and always answering {run.data.labels[majority]!r} gives "
            f"{floor:.3f}. Try more pairs, pretrained --vectors or --init_from."
        )
    return {
        "best_dev_accuracy": best.dev["accuracy"],
        "best_dev_macro_f1": best.dev["macro_f1"],
        "best_epoch": best.epoch,
        "steps": progress.step,
        "trainable_parameters": best.trainable_parameters,
        "xla": progress.xla,
        "compile_seconds": round(step.compile_seconds, 1),
        "device": cluster.describe(),
        "history": progress.history,
    }
