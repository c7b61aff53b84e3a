"""Finds a model's builder by name, and holds its result to what training and export expect."""

import importlib
import re
import sys
from collections.abc import Callable
from pathlib import Path

import keras
import numpy as np

from cadan_tf.layers import Evidence, Grounding, ImageContext, Relations, WordEncoder, WordTable
from cadan_tf.models import ARCHITECTURES, ModelConfig
from data_pipelines.base.errors import CadanError
from data_pipelines.batching.packing import INPUTS

Builder = Callable[[ModelConfig], keras.Model]

_OUTPUT = re.compile(r"logits|(premise|hypothesis)(_\w+)?_attention|hypothesis_photo_support")


def find_builder(name: str) -> Builder:
    """A built-in architecture, or a user's `package.module:function`."""
    if name in ARCHITECTURES:
        return ARCHITECTURES[name]
    module, _, function = name.partition(":")
    if not function:
        raise CadanError(
            f"--model {name}: there is no such architecture. "
            f"Give package.module:function, or one of {', '.join(ARCHITECTURES)}."
        )
    if str(Path.cwd()) not in sys.path:  # Last, so that it hides nothing that is installed.
        sys.path.append(str(Path.cwd()))
    try:
        return getattr(importlib.import_module(module), function)
    except (ImportError, AttributeError, ValueError) as error:
        raise CadanError(
            f"The model {name} cannot be imported ({error}). "
            "Run from the folder that holds it, or put that folder on PYTHONPATH."
        ) from None


def build(name: str, config: ModelConfig, precision: str = "float32") -> keras.Model:
    builder, before = find_builder(name), keras.config.dtype_policy()
    keras.config.set_dtype_policy(precision)
    try:
        model = builder(config)
    finally:
        keras.config.set_dtype_policy(before)

    inputs, outputs = getattr(model, "input", None), getattr(model, "output", None)
    if not (isinstance(inputs, dict) and set(inputs) <= set(INPUTS) and isinstance(outputs, dict)):
        raise CadanError(f"--model {name}: it must return `Pairs(config).model(name, logits)`.")
    if "logits" not in outputs or outputs["logits"].shape[1:] != (config.label_count,):
        raise CadanError(f"--model {name}: its logits must be [pairs, {config.label_count}].")
    for output, tensor in outputs.items():
        if not _OUTPUT.fullmatch(output) or tensor.ndim != 2:
            raise CadanError(
                f"--model {name}: the output {output!r} must be a [pairs, time] map named "
                "premise_..._attention or hypothesis_..._attention."
            )
    return model


def word_table(model: keras.Model) -> keras.Variable | None:
    tables = (layer.table for layer in model.layers if isinstance(layer, WordEncoder | WordTable))
    return next(tables, None)


def relations(model: keras.Model) -> Relations | None:
    return next((layer for layer in model.layers if isinstance(layer, Relations)), None)


def standardise_images(model: keras.Model, moments: np.ndarray) -> None:
    mean, deviation = moments
    floor = 0.1 * deviation.mean() or 1.0  # A feature that hardly varies is not blown up.
    for layer in model.layers:
        if isinstance(layer, ImageContext):
            layer.mean.assign(mean)
            layer.scale.assign(1 / (deviation + floor))


def freeze_photos(model: keras.Model) -> None:
    """Where no photo gives these layers a gradient, weight decay would only wear them down."""
    for layer in model.layers:
        if isinstance(layer, Grounding | Evidence):
            layer.trainable = False


def learning_part(model: keras.Model) -> keras.Model:
    """What training has to compute: after `freeze_photos`, only the text's logits."""
    for layer in model.layers:
        if isinstance(layer, Evidence) and not layer.trainable:
            return keras.Model(model.input, {"logits": layer.input[0]})
    return model


def trainable_parameters(model: keras.Model) -> int:
    """As papers count them: without the word table."""
    table = word_table(model)
    return sum(int(np.prod(w.shape)) for w in model.trainable_weights if w is not table)
