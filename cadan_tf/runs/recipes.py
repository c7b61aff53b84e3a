"""How a model is trained: every setting that `--set KEY=VALUE` can change."""

import dataclasses
import difflib
import math
from collections.abc import Mapping
from typing import Any, Literal, get_args, get_type_hints

from data_pipelines.base.errors import CadanError


@dataclasses.dataclass(frozen=True, kw_only=True)
class Recipe:
    """The defaults are recipe `tuned`. docs/training.md describes each setting."""

    # The network. These go into its ModelConfig.
    state_size: int = 200
    context_size: int = 300
    character_filters: int = 64
    mlp_size: int = 300
    dropout: float = 0.15
    image_dropout: float = 0.1

    # The batches. A length or a count of 0 is taken from the data.
    batch_size: int = 64
    premise_length: int = 0
    hypothesis_length: int = 0
    share_premises: bool = True
    shapes: int = 0

    # The optimizer.
    optimizer: Literal["adamw", "sgd"] = "adamw"
    learning_rate: float = 1.5e-3
    schedule: Literal["linear", "constant"] = "linear"
    momentum: float = 0.9
    weight_decay: float = 0.05
    clip_norm: float = 5.0

    # The loss, and when to stop.
    class_weights: Literal["none", "balanced"] = "none"
    teacher_weight: float = 0.75
    teacher_temperature: float = 2.0
    select_by: Literal["accuracy", "macro_f1"] = "accuracy"
    epochs: int = 0
    patience: int = 4

    def __post_init__(self) -> None:
        for key, value in vars(self).items():
            if isinstance(value, str | bool):
                continue
            if key in ("dropout", "image_dropout", "momentum"):
                valid, wanted = 0 <= value < 1, "at least 0 and under 1"
            elif key == "teacher_weight":
                valid, wanted = 0 <= value <= 1, "from 0 to 1"
            elif key.endswith("_length") or key in ("shapes", "epochs", "weight_decay"):
                valid, wanted = 0 <= value < math.inf, "0 or more"
            else:
                valid, wanted = 0 < value < math.inf, "more than 0"
            if not valid:
                raise CadanError(f"{key}={value}: it must be {wanted}.")

    def with_settings(self, settings: Mapping[str, str]) -> "Recipe":
        return dataclasses.replace(self, **{k: _parse(k, text) for k, text in settings.items()})

    def learning_rate_at(self, progress: float) -> float:
        """The rate when `progress` of the training, from 0 to 1, is done."""
        if self.schedule == "constant":
            return self.learning_rate
        warming, cooling = 0.02 + progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP)
        return self.learning_rate * max(0, min(warming, cooling, 1))


NETWORK = (
    "state_size",
    "context_size",
    "character_filters",
    "mlp_size",
    "dropout",
    "image_dropout",
)
_WARM_UP = 0.04

RECIPES = {
    "tuned": Recipe(),
    "finetune": Recipe(batch_size=32, learning_rate=5e-4),
    # Section 3.3. It does not say when to stop, so the dev split decides.
    "paper": Recipe(
        dropout=0.0,
        image_dropout=0.0,
        premise_length=15,
        hypothesis_length=15,
        share_premises=False,
        shapes=1,
        optimizer="sgd",
        learning_rate=0.05,
        schedule="constant",
        momentum=0.6,
        weight_decay=0.0,
        clip_norm=1.0,
        teacher_weight=0.0,
        epochs=30,
    ),
}


def _parse(key: str, text: str) -> Any:
    types = get_type_hints(Recipe)
    if key not in types:
        close = difflib.get_close_matches(key, types, n=1)
        hint = f"Did you mean {close[0]}?" if close else f"There are {', '.join(types)}."
        raise CadanError(f"--set {key}: there is no such setting. {hint}")
    kind = types[key]
    choices = {"true": True, "false": False} if kind is bool else {c: c for c in get_args(kind)}
    try:
        return choices[text.lower()] if choices else kind(text)
    except (KeyError, ValueError):
        wanted = " or ".join(choices) or {int: "a whole number", float: "a number"}[kind]
        raise CadanError(f"--set {key}={text}: give {wanted}.") from None
