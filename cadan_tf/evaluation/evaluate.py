"""`cadan evaluate`: a run's answers to a split or to a pair file."""

from collections.abc import Callable

from cadan_tf.evaluation.answers import Answerer, Answers
from cadan_tf.runs.run import Run
from data_pipelines.readers import ReadOptions


def answer_split(run: Run, split: str, image_control: str | None = None) -> Answers:
    shards = run.shards(split)
    return shard_answerer(run, image_control)(shards)


def answer_file(
    run: Run,
    source: str,
    options: ReadOptions,
    image_features: str | None = None,
    image_control: str | None = None,
) -> tuple[Answers, dict[str, int]]:
    """The answers to a labelled pair file, and the counts of its rows that were skipped."""
    from data_pipelines.preparing.one_file import shards_of  # It imports TFDS, which is slow.

    with shards_of(source, options, run.data, image_features) as (shards, skipped):
        return shard_answerer(run, image_control)(shards), skipped


def shard_answerer(run: Run, image_control: str | None = None) -> Callable[[list[str]], Answers]:
    """Gives the best model's answers, at the temperature that was fitted on the dev split."""
    model, best = run.load_best()
    run.warn_if_unfinished()
    answerer, batches = Answerer(model), run.batcher(image_control).for_answering
    return lambda shards: answerer.answer(batches(shards)).at_temperature(best.temperature)
