"""Pictures of how a model is doing, as PNG bytes."""

import io
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from matplotlib.figure import Figure

from cadan_tf.runs.answerer import Answerer
from data_pipelines.text.vocabulary import UNKNOWN
from export.drawing import fonts
from export.drawing.explanation import SIDES, explanation_of
from export.drawing.picture import draw_png

PICTURED_PAIRS = 3
NUMBERED_LABELS = 12  # With more, the cells are too small for their counts.


def confusion(counts: Sequence[Sequence[int]], labels: Sequence[str]) -> bytes:
    shares = np.array(counts) / np.maximum(np.sum(counts, axis=1, keepdims=True), 1)
    side = 3 + 0.25 * len(labels)
    figure = Figure((side, side), layout="constrained")
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    text: dict[str, Any] = {"parse_math": False, "family": fonts.families_for("".join(labels))}
    names = [label[:20] for label in labels]
    axes.set_xticks(range(len(labels)), names, rotation=30, ha="right", **text)
    axes.set_yticks(range(len(labels)), names, **text)
    axes.set(xlabel="answer", ylabel="label")
    if len(labels) <= NUMBERED_LABELS:
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if shares[row, column] > 0.6 else "black"
            axes.text(column, row, f"{count:,}", ha="center", va="center", color=colour)
    png = io.BytesIO()
    figure.savefig(png, format="png")
    return png.getvalue()


def attention(answerer: Answerer, batches: tf.data.Dataset, labels: list[str]) -> Iterator[bytes]:
    """The explanations of a few pairs, which are the same for the same `batches`."""
    batch = next(iter(batches))
    outputs = {name: value.numpy() for name, value in answerer.outputs(batch).items()}
    probabilities = tf.nn.softmax(outputs.pop("logits")).numpy()
    arrays = {name: value.numpy() for name, value in batch.items()}
    for name in ("premise", "has_image"):
        arrays[name] = arrays[name][arrays["premise_row"]]
    for pair in np.unique(np.linspace(0, len(probabilities) - 1, PICTURED_PAIRS, dtype=int)):
        row = {name: values[pair] for name, values in outputs.items()}
        for side in SIDES:
            tokens, words = arrays[f"{side}_text"][pair].split(), arrays[side][pair]
            known = arrays["word_ids"][words] != UNKNOWN
            row[f"{side}_tokens"], row[f"{side}_length"] = tokens, len(tokens)
            row[f"{side}_read"] = np.count_nonzero(words)
            row[f"{side}_known"] = [*known, *[True] * len(tokens)]
        row["probabilities"] = probabilities[pair]
        explanation = explanation_of(row, labels, has_features=arrays["has_image"][pair])
        yield draw_png(explanation, caption=f"Label: {labels[arrays['label'][pair]]}", scale=1.25)
