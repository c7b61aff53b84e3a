"""A trained model's answers to the records of a data set."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

from cadan_tf.evaluation import metrics
from cadan_tf.evaluation.answers import Answers
from cadan_tf.evaluation.files import names_for
from cadan_tf.evaluation.report import Scores
from cadan_tf.runs.answerer import Answerer
from cadan_tf.runs.bundle import Bundle
from cadan_tf.runs.run import Run


def answer_split(run: Run, split: str, image_control: str | None = None) -> Answers:
    shards = run.shards(split)
    return shard_answerer(run, image_control)(shards)


def parent_scores(parent: Bundle, run: Run, split: str) -> Scores | None:
    """What the model that a run started from scores on its split, if it can tell those labels."""
    names = names_for(parent.labels, run.labels, {})
    if not set(run.labels) <= set(names):
        return None
    same_photos = (parent.feature_size, parent.image_encoder) == (
        run.feature_size,
        run.image_encoder,
    )
    answers = shard_answerer(parent, None if same_photos else "none")(run.shards(split))
    labels = list(dict.fromkeys([*run.labels, *names]))
    return Scores(split, metrics.score(answers.merged(names, labels), labels))


def shard_answerer(run: Bundle, image_control: str | None = None) -> Callable[[list[str]], Answers]:
    """Gives the best model's answers, at the temperature that was fitted on the dev split."""
    model, best = run.load_best()
    answerer, batches = Answerer(model), run.batcher(image_control).for_answering
    return lambda shards: answer_batches(answerer, batches(shards)).at_temperature(best.temperature)


def answer_batches(answerer: Answerer, batches: tf.data.Dataset) -> Answers:
    parts = [
        (
            batch["label"],
            answerer.outputs(batch)["logits"],
            batch["premise_text"],
            batch["hypothesis_text"],
            tf.gather(batch["has_image"], batch["premise_row"]),
            batch["row"],
        )
        for batch in batches
    ]
    columns = [tf.concat(column, 0).numpy() for column in zip(*parts, strict=True)]
    order = np.argsort(columns[-1])
    return Answers(*(column[order] for column in columns))
