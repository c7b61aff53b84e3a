"""The public functions. Their keywords are the flags of the commands of the same names.

Each imports what is heavy only when it is called, so that a client never waits for TensorFlow.
"""

import contextlib
import dataclasses
import functools
import os
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from cadan_tf import presets
from cadan_tf.evaluation import metrics, report
from cadan_tf.evaluation.files import answer_file
from cadan_tf.evaluation.report import Scores
from cadan_tf.presets import finding
from cadan_tf.runs.recipes import Recipe
from cadan_tf.startup.quiet import quieten_tensorflow
from data_pipelines.base import console
from data_pipelines.base.errors import CadanError
from data_pipelines.base.paths import Place, expanded, expanded_if_given
from data_pipelines.readers import ReadOptions, as_source
from export.predicting.answering import feature_finder
from export.predicting.predictor import TIMEOUT, Predictor, is_url
from export.predicting.questions import BATCH_SIZE

if TYPE_CHECKING:
    from cadan_tf.runs.run import Run
    from data_pipelines.dataset.stored import DataSet

Pairs: TypeAlias = Place | Iterable[Any]
"""A pair file's path, a DataFrame, a Hugging Face Dataset, or any iterable of dicts."""

_CONTROLS = ("real", "shuffled", "none")


def load(
    source: Place | None = None, *, batch_size: int = BATCH_SIZE, timeout: float = TIMEOUT
) -> Predictor:
    """Opens a model to ask.

    Args:
        source: By default `cadan_en`, the model in the package. Or a run, an export, one version
            of it, or the address of a server, as `http://HOST:PORT[/v1/models/NAME]`.
        batch_size: The most pairs that go to the model at once.
        timeout: Seconds to wait for a server's answer to one batch.
    """
    quieten_tensorflow()
    base = finding.find_base(source)
    opener = functools.partial(_open_quietly, timeout=timeout)
    return Predictor(
        opener(base), batch_size, base if is_url(base) else os.path.realpath(base), opener
    )


def prepare(
    train: Pairs | Sequence[Pairs] | None = None,
    out: Place = "",
    *,
    dev: Pairs | None = None,
    test: Pairs | None = None,
    extra_split: Mapping[str, Pairs] | None = None,
    dataset: str | None = None,
    holdout: float = 0.1,
    vectors: Place | None = None,
    extra_words: int = 50_000,
    min_count: int = 2,
    image_encoder: str | None = None,
    image_weights: Place | None = None,
    image_features: Place | None = None,
    require_image: bool = False,
    overwrite: bool = False,
    **reading: Any,
) -> "DataSet":
    """Turns pairs, photos and word vectors into a data set in the folder `out`.

    `train` may be a list of several sets of pairs. `dev` and `test` are held out of them unless
    they are given. `reading` takes `label_map`, `images`, `premise_column` and the like.
    """
    quieten_tensorflow()
    if (train is None) == (dataset is None):
        raise CadanError("give either --train FILE or --dataset snli|scenes.")
    if not 0 <= holdout <= 0.45:
        raise CadanError(f"--holdout {holdout}: it must be from 0 to 0.45.")
    several = (
        isinstance(train, list | tuple) and train and not isinstance(train[0], Mapping | tuple)
    )
    first, *more = train if several else [train]  # type: ignore[misc]
    given = {"train": first, "dev": dev, "test": test}
    given = {name: pairs for name, pairs in given.items() if pairs is not None}
    if taken := set(extra_split or ()) & {"train", *given}:
        raise CadanError(f"--extra_split {taken.pop()}: write NAME=FILE, with a name of its own.")
    read, out = _read_options(reading), _folder(out)

    from data_pipelines.preparing import built_in
    from data_pipelines.preparing.prepare import Sources, prepare

    sources = Sources(
        splits={name: as_source(x, name) for name, x in {**given, **(extra_split or {})}.items()},
        more_training=[as_source(pairs, f"train[{n}]") for n, pairs in enumerate(more, 1)],
        read=read,
        holdout=holdout,
        vectors=expanded_if_given(vectors),
        extra_words=extra_words,
        min_count=min_count,
        image_encoder=image_encoder or ("tiny" if dataset == "scenes" else Sources.image_encoder),
        image_weights=expanded_if_given(image_weights),
        image_features=expanded_if_given(image_features),
        require_image=require_image,
    )
    with tempfile.TemporaryDirectory() as scratch:
        if dataset:
            sources = built_in.with_corpus(sources, dataset, Path(scratch))
        return prepare(sources, out, overwrite)


def train(
    data: Place,
    out: Place,
    *,
    model: str | None = None,
    recipe: str | None = None,
    set: Mapping[str, object] | None = None,
    epochs: int | None = None,
    max_steps: int | None = None,
    seed: int = 0,
    init_from: Place | None = None,
    wordnet: Place | None = None,
    image_control: str = "real",
    strategy: str = "auto",
    precision: str = "float32",
    checkpoint_steps: int = 500,
    profile_steps: tuple[int, int] | None = None,
    overwrite: bool = False,
) -> "Run":
    """Trains a model on a data set, in the folder `out`. Calling it again resumes the run.

    `set` changes settings of the recipe, as in `{"dropout": 0.2}`. `init_from` is a run, or
    "cadan_en", whose network and weights to start from.
    """
    quieten_tensorflow()
    _check_choice("image_control", image_control, _CONTROLS)
    _check_choice("strategy", strategy, ("auto", "mirrored", "multi_worker", "tpu"))
    _check_choice("precision", precision, ("float32", "mixed_bfloat16", "mixed_float16"))
    changes = {"epochs": str(epochs)} if epochs else {}
    changes |= {key: str(value) for key, value in (set or {}).items()}
    Recipe().with_settings(changes)  # A mistake is found before TensorFlow is imported.

    from cadan_tf.runs.run import Run
    from cadan_tf.training.choosing import choose_settings
    from cadan_tf.training.train import train

    out, parent = _folder(out), finding.open_bundle(init_from) if init_from else None
    settings = choose_settings(
        out,
        parent,
        model,
        recipe,
        changes,
        overwrite,
        max_steps=max_steps,
        seed=seed,
        wordnet=expanded_if_given(wordnet),
        image_control=image_control,
        precision=precision,
    )
    train(
        expanded(data),
        out,
        settings,
        parent=parent,
        strategy=strategy,
        overwrite=overwrite,
        checkpoint_steps=checkpoint_steps,
        profile_steps=profile_steps,
    )
    return Run(out)


def evaluate(
    model: Predictor | Place | None = None,
    pairs: Pairs | None = None,
    *,
    split: str | None = None,
    by: str | Sequence[str] = (),
    mistakes: Place | None = None,
    image_control: str | None = None,
    image_features: Place | None = None,
    timeout: float = TIMEOUT,
    **reading: Any,
) -> Scores:
    """Scores a model on labelled pairs, or a run on a `split` of its data set (by default test).

    Args:
        model: A Predictor, or anything that `load` takes.
        pairs: If they have two labels, such as entailment and not_entailment, there is an `auc`.
        by: Columns of `pairs`. The result's `by` has the accuracy for each of their values.
        mistakes: A .csv file to write the wrong answers to, the surest first.
    """
    quieten_tensorflow()
    by = [by] if isinstance(by, str) else by
    read = dataclasses.replace(_read_options(reading), keep_columns=bool(by))
    source = model.source if isinstance(model, Predictor) else model
    run = finding.open_bundle(source) if source and finding.is_run(source) else None
    control = image_control or (run.settings.image_control if run else "real")
    _check_choice("image_control", control, _CONTROLS)
    if mistakes:
        report.check_mistakes_file(Path(expanded(mistakes)), pairs)

    more: dict[str, Any] = {}
    if pairs is None:
        if by or not run:
            raise CadanError(
                "give the pairs to score as --input. Only a run has splits of its own."
            )
        from cadan_tf.evaluation.splits import answer_split

        name, rows, labels = split or "test", None, run.labels
        answers = answer_split(run, name, control)  # type: ignore[arg-type]
    elif split:
        raise CadanError("give --split or --input, not both.")
    else:
        with contextlib.ExitStack() as opened:
            if not isinstance(model, Predictor):
                model = opened.enter_context(load(model, timeout=timeout))
            name = str(given := as_source(pairs))
            file = answer_file(model.model, given, read, feature_finder(image_features), control)
        answers, rows, labels = file.answers, file.pairs, file.labels
        more["skipped"] = file.skipped
        if by:
            more["by"] = {column: report.by_column(answers, rows, column) for column in by}
    if mistakes:
        report.write_mistakes(Path(expanded(mistakes)), answers, labels, rows)
    return Scores(name, metrics.score(answers, labels) | more)


def export(
    run: Place,
    out: Place,
    *,
    xla: bool = False,
    without_encoder: bool = False,
    not_worse_on: Pairs | None = None,
    image_features: Place | None = None,
    **reading: Any,
) -> Path:
    """Writes a run, or "cadan_en", as the next version of a SavedModel under `out`.

    It gives that version's folder. With `not_worse_on`, a model that scores below the live version
    on those pairs is refused. `without_encoder` leaves the image encoder out: CADAN then fetches
    it at the first photo, and TF Serving takes only text and features.
    """
    quieten_tensorflow()
    read = _read_options(reading)

    from cadan_tf.evaluation.gate import Gate
    from cadan_tf.runs.exporting import export_run

    bundle, gate = finding.open_bundle(run), None
    if not_worse_on is not None:
        measure, source = bundle.settings.recipe.select_by, as_source(not_worse_on, "not_worse_on")
        gate = Gate(source, measure, read, feature_finder(image_features))
    return export_run(bundle, _folder(out), xla=xla, with_encoder=not without_encoder, gate=gate)


class Finetuned(Predictor):
    """What `finetune` gives: a Predictor, with the scores on the test split `before` and `after`.

    `before` is None if the parent cannot answer with the new labels.
    """

    before: Scores | None
    after: Scores

    def __repr__(self) -> str:
        was = f", from {self.before['accuracy']:.1%} before fine-tuning" if self.before else ""
        score = f"accuracy {self.after['accuracy']:.1%} on {self.after['pairs']:,} test pairs"
        return f"<Predictor of {self.source}: {score}{was}>"


def finetune(
    pairs: Pairs | Sequence[Pairs],
    out: Place,
    *,
    init_from: Place = presets.NAME,
    set: Mapping[str, object] | None = None,
    epochs: int | None = None,
    seed: int = 0,
    overwrite: bool = False,
    **preparing: Any,
) -> Finetuned:
    """Prepares, trains, scores and exports, in `out/data`, `out/run` and `out/model`.

    Text needs no network. Photos go through the parent's encoder, and `out/model` only names that
    if it is SigLIP. `preparing` takes `dev`, `test` and the other keywords of `prepare`.
    """
    quieten_tensorflow()
    from cadan_tf.evaluation.splits import parent_scores

    out, parent = _folder(out), finding.open_bundle(init_from)
    defaults: dict[str, Any] = {"vectors": "none"}
    if parent.image_encoder:
        defaults |= {"image_encoder": parent.image_encoder["name"]}
        defaults |= {"image_weights": parent.encoder_folder}
    data = prepare(pairs, out / "data", overwrite=overwrite, **defaults | preparing)
    run = train(
        data,
        out / "run",
        init_from=init_from,
        set=set,
        epochs=epochs,
        seed=seed,
        overwrite=overwrite,
    )
    split = "test" if "test" in data.splits else "dev"
    before, after = parent_scores(parent, run, split), evaluate(run, split=split)
    version = export(run, out / "model", without_encoder=run.encoder_folder is None)
    model = Finetuned(finding.open_model(version), source=os.path.realpath(version))
    model.before, model.after = before, after
    was = f"{before['accuracy']:.1%} before, " if before else ""
    console.notice(
        f"Accuracy on {after['pairs']:,} {split} pairs: {was}{after['accuracy']:.1%} after."
    )
    return model


def _open_quietly(source: str, timeout: float) -> Any:
    quieten_tensorflow()
    return finding.open_model(source, timeout)


def _read_options(reading: Mapping[str, Any]) -> ReadOptions:
    if odd := [key for key in reading if key not in vars(ReadOptions())]:
        raise TypeError(f"there is no keyword {odd[0]!r}.")
    images = Path(expanded(reading["images"])) if reading.get("images") else None
    return ReadOptions(**{**reading, "images": images, "label_map": reading.get("label_map") or {}})


def _folder(out: Place) -> Path:
    if not os.fspath(out):
        raise CadanError("give out, the folder to write.")
    return Path(expanded(out))


def _check_choice(name: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise CadanError(f"--{name} {value}: choose one of {', '.join(choices)}.")
