"""A `Model` that gives the photo's support, and needs no training."""

from types import SimpleNamespace

import numpy as np

from export.drawing.page import assets

CAT = assets.read_bytes("photos/cat.jpg")
VISIBLE = {b"cat": 0.9, b"looking": 0.4, b"at": 0.05}


def _explain(signature, inputs):
    """The page's cat shows the VISIBLE words, and any other photo speaks against them."""
    (image,) = inputs["image"]
    sign = 0 if not image else 1 if image == CAT else -1
    row = {"probabilities": np.roll([0.04, 0.9, 0.06], -sign)}
    for side in ("premise", "hypothesis"):
        tokens = inputs[side][0].lower().replace(b".", b" .").split()
        row |= {f"{side}_length": len(tokens), f"{side}_read": min(len(tokens), 12)}
        row |= {f"{side}_tokens": [*tokens, b""], f"{side}_known": [True] * len(tokens)}
        for name in ("word", "sentence"):
            row[f"{side}_{name}_attention"] = [1 / len(tokens) for _ in tokens]
    row["hypothesis_photo_support"] = [sign * VISIBLE.get(x, 0) for x in row["hypothesis_tokens"]]
    return {name: [value] for name, value in row.items()}


MODEL = SimpleNamespace(
    labels=["entailment", "neutral", "contradiction"],
    signatures=["explain", "features"],
    lengths=[12, 12],
    run=_explain,
)
