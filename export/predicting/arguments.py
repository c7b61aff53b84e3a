"""The arguments of `Predictor.predict`, in whatever form a notebook has them, as questions."""

import io
import itertools
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from data_pipelines.base.errors import CadanError
from data_pipelines.readers import BadRow, ReadOptions, as_source, place, read_pairs
from export.predicting.questions import Question, read_photo

Rows = list[tuple[Any, ...]]  # Each has a premise, a hypothesis, an image and its features.


def rows_of_columns(**columns: Any) -> tuple[Rows, bool]:
    """The rows, and whether any argument was a list. A single value goes with every row."""
    if isinstance(
        columns["image_features"], Iterator
    ):  # Its first item tells a vector from a list.
        columns["image_features"] = list(columns["image_features"])
    lists = {name: as_list(name, x) for name, x in columns.items() if _is_list(name, x)}
    lengths = {name: len(values) for name, values in lists.items()}
    if len(set(lengths.values())) > 1:
        raise CadanError(f"The lists must be equally long, and their lengths are {lengths}.")
    if "image" not in lists:
        columns["image"] = photo_bytes(columns["image"])
    endless = [lists.get(name, itertools.repeat(value)) for name, value in columns.items()]
    rows = itertools.islice(zip(*endless, strict=False), max(lengths.values(), default=1))
    return list(rows), bool(lists)


def rows_of_pairs(pairs: Any) -> Rows:
    """From tuples, or from anything with named columns."""
    if isinstance(pairs, str) or pairs is None:
        raise CadanError("Give a hypothesis too, or a list of (premise, hypothesis) pairs.")
    pairs = pairs.tolist() if isinstance(pairs, np.ndarray) else pairs
    pairs = list(pairs) if isinstance(pairs, Iterator) else pairs
    if isinstance(pairs, list | tuple):
        if all(isinstance(pair, list | tuple) and len(pair) in (2, 3) for pair in pairs):
            return [(*pair, None, None)[:4] for pair in pairs]
    elif hasattr(pairs, "__len__") and not len(pairs):
        return []
    rows: Rows = []
    source = as_source(pairs)
    for row in read_pairs(source, ReadOptions(photo_alone=True), labelled=False):
        if isinstance(row, BadRow):
            raise CadanError(row.message)
        if row.image_problem:
            raise CadanError(f"{place(source, row.line)}: {row.image_problem}")
        rows.append((row.premise or None, row.hypothesis, row.image_path, None))
    return rows


def question_of(premise: Any, hypothesis: Any, image: Any, features: Any = None) -> Question:
    photo = photo_bytes(image)
    if premise is None and not photo and features is None:
        raise CadanError("A pair needs a premise, or a photo in its place.")
    for sentence in ("" if premise is None else premise, hypothesis):
        if not isinstance(sentence, str):
            raise CadanError(f"A sentence must be a str, and {sentence!r:.60} is not.")
    return Question(premise or "", hypothesis, photo, _vector(features))


def photo_bytes(photo: Any) -> bytes:
    if not is_given(photo):
        return b""
    if isinstance(photo, bytes | bytearray):
        return bytes(photo)
    if isinstance(photo, str | os.PathLike):
        return read_photo(Path(photo))
    if isinstance(photo, np.ndarray):
        photo = _image_of(photo)
    if not isinstance(photo, Image.Image):
        raise CadanError(
            "An image must be a NumPy array, a path, bytes, a PIL image or None, "
            f"and not a {type(photo).__name__}."
        )
    upright = ImageOps.exif_transpose(photo)
    if upright.mode.startswith("I"):  # Converting would clip 16 bits to white, and PNG holds them.
        upright = Image.fromarray(np.asarray(upright).clip(0, 65535).astype(np.uint16))
    else:
        upright = upright.convert("RGBA" if upright.has_transparency_data else "RGB")
    buffer = io.BytesIO()
    upright.save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()


def _image_of(pixels: np.ndarray) -> Image.Image:
    if not _is_picture(pixels):
        raise CadanError(
            f"An image array must be [height, width, 1 to 4 channels], not {pixels.shape}."
        )
    brightest = {"uint16": 65535, "bool": 1}.get(pixels.dtype.name, 255)
    brightest = 1 if pixels.dtype.kind == "f" else brightest
    if not (pixels.min() >= 0 and pixels.max() <= brightest):
        raise CadanError(f"An image of {pixels.dtype} must have values from 0 to {brightest}.")
    octets = np.round(pixels * (255 / brightest)).astype(np.uint8)
    return Image.fromarray(octets[..., 0] if pixels.shape[2:] == (1,) else octets)


def _is_picture(array: np.ndarray) -> bool:
    channels = array.shape[2] if array.ndim == 3 else 1
    return array.dtype.kind in "buif" and array.ndim in (2, 3) and channels <= 4 and array.size > 0


def is_given(photo: Any) -> bool:
    """False for None, an empty cell, and pandas' NaN and NA."""
    if isinstance(photo, float | np.floating):
        return not np.isnan(photo)
    if isinstance(photo, str | bytes):
        return bool(photo)
    return photo is not None and type(photo).__name__ != "NAType"


def _is_list(name: str, value: Any) -> bool:
    if isinstance(value, str | bytes | bytearray | io.IOBase) or not isinstance(value, Iterable):
        return False
    if name == "image" and isinstance(value, np.ndarray):
        return value.dtype.kind not in "buif" or value.ndim not in (2, 3)
    if name != "image_features" or hasattr(value, "columns"):
        return True
    first = next(iter(value), None)
    return first is None or np.ndim(first) > 0


def as_list(name: str, values: Any) -> list[Any]:
    if isinstance(values, set | frozenset | Mapping):
        kind = type(values).__name__
        raise CadanError(
            f"{name} is a {kind}, whose order would not match the answers'. Give a list."
        )
    if not hasattr(values, "columns"):
        return list(values)
    table = np.asarray(values)  # Iterating over a DataFrame would give its columns' names.
    if name != "image_features" and table.shape[1] != 1:
        raise CadanError(f"{name} is a table of {table.shape[1]} columns. Give one of them.")
    return list(table if name == "image_features" else table[:, 0])


def _vector(features: Any) -> np.ndarray | None:
    if features is None:
        return None
    vector = np.asarray(features)
    if vector.ndim != 1 or vector.dtype.kind not in "fiu" or not np.isfinite(vector).all():
        raise CadanError("A pair's image_features must be one vector of finite numbers.")
    return vector
