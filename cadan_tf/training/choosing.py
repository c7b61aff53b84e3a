"""The settings of a run, from the little that a user says."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cadan_tf.runs.bundle import Bundle
from cadan_tf.runs.migrations import RENAMED
from cadan_tf.runs.recipes import NETWORK, RECIPES
from cadan_tf.runs.run import MANIFEST, Run
from cadan_tf.runs.settings import Settings
from data_pipelines.base.errors import CadanError

DEFAULT_MODEL = "cadan_plus"


def choose_settings(
    out: Path,
    parent: Bundle | None,
    model: str | None,
    recipe_name: str | None,
    changes: Mapping[str, str],
    overwrite: bool,
    **others: Any,
) -> Settings:
    """What is left open comes from the parent, from the run that is resumed, or from a default."""
    resumed = Run(out).settings if (out / MANIFEST).exists() and not overwrite else None
    inherits = parent is not None and (resumed is None or resumed.inherits)
    recipe_name = recipe_name or ("finetune" if inherits else "tuned")
    if recipe_name not in RECIPES:
        raise CadanError(f"--recipe {recipe_name}: choose one of {', '.join(RECIPES)}.")
    recipe = RECIPES[recipe_name].with_settings(changes)
    if parent:
        sizes = [key for key in NETWORK if key not in changes and "dropout" not in key]
        theirs = {key: getattr(parent.settings.recipe, key) for key in sizes}
        recipe = dataclasses.replace(recipe, **theirs)
    earlier = parent.settings if parent else resumed
    if earlier and model and RENAMED.get(model) == earlier.model:
        model = None  # The command that made that run still means its network.
    return Settings(
        model=model or (earlier.model if earlier else DEFAULT_MODEL),
        recipe_name=recipe_name,
        recipe=recipe,
        init_from=parent.name if parent else None,
        inherits=inherits,
        **others,
    )
