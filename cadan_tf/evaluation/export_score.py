"""Scores an export on a labelled pair file, through the path that its clients take."""

import contextlib
from pathlib import Path
from typing import Any

import numpy as np

from cadan_tf.evaluation import metrics
from data_pipelines.base.errors import CadanError
from data_pipelines.images.features import FeatureFile
from data_pipelines.readers import BadRow, Pair, ReadOptions, read_pairs
from export.predicting.answering import RowAnswerer
from export.predicting.local import LocalModel
from export.predicting.questions import BATCH_SIZE


def score_export(
    folder: Path, source: str, options: ReadOptions, image_features: str | None
) -> dict[str, Any]:
    """Unlabelled rows are passed over. Any other row without an answer is an error."""
    rows = (
        row
        for row in read_pairs(source, options)
        if not (isinstance(row, BadRow) and row.reason == "unlabelled")
    )
    gold, given = [], []
    with contextlib.closing(LocalModel(folder)) as model:
        answerer = RowAnswerer(model, FeatureFile(image_features).get if image_features else None)
        for result in answerer.results(rows, BATCH_SIZE):
            if not (result.answer and isinstance(result.row, Pair)):
                raise CadanError(result.located_error(source))
            if result.row.label not in model.labels:
                raise CadanError(
                    f"{source}, line {result.row.line}: the label {result.row.label!r} is not one "
                    f"of the model's ({', '.join(model.labels)}). Rename it with --label_map."
                )
            gold.append(model.labels.index(result.row.label))
            given.append(model.labels.index(result.answer["label"]))
    if not gold:
        raise CadanError(f"{source}: it has no labelled pair.")
    return metrics.score_labels(np.array(gold), np.array(given), model.labels)
