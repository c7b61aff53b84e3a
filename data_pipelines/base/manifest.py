"""The JSON file that says what a folder is, and in which format."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import tensorflow as tf

from data_pipelines.base.atomic import whole_file
from data_pipelines.base.errors import CadanError


def read_manifest(folder: str, name: str, *, kind: str, maker: str, newest: int) -> dict[str, Any]:
    """Reads `folder/name`, refusing a `format_version` past `newest`."""
    path = tf.io.gfile.join(folder, name)
    try:
        with tf.io.gfile.GFile(path, "rb") as file:
            manifest = json.loads(file.read())
        version = int(manifest["format_version"])
    except (tf.errors.NotFoundError, tf.errors.FailedPreconditionError):
        raise CadanError(
            f"{folder}: this is not a {kind}, as it has no {name}. "
            f"Give the folder that `cadan {maker} --out` wrote."
        ) from None
    except tf.errors.OpError as error:
        raise CadanError(f"{path}: it cannot be read ({error.message}).") from None
    except (ValueError, KeyError, TypeError):
        raise CadanError(f"{path}: the file is damaged. Copy or make the {kind} again.") from None
    if version > newest:
        raise CadanError(
            f"{folder}: this {kind} is in format {version}, and this CADAN reads up to format "
            f"{newest}. Upgrade CADAN."
        )
    return manifest


def write_json(path: Path, value: Any) -> None:
    with whole_file(path) as scratch:
        scratch.write_text(json.dumps(value, indent=2, ensure_ascii=False) + "\n", "utf-8")


def is_vacant(folder: Path) -> bool:
    """Whether writing `folder` would destroy nothing."""
    if folder.exists() and not folder.is_dir():
        raise CadanError(f"{folder}: this is a file. Give --out a folder.")
    return not folder.exists() or not any(folder.iterdir())


def refuse_to_destroy(folder: Path, inputs: Iterable[object]) -> None:
    """Even `--overwrite` does not write a folder that holds the command's own inputs."""
    for held in (
        Path.cwd(),
        *(Path(x).resolve() for x in inputs if x and isinstance(x, str | Path)),
    ):
        if held.is_relative_to(folder.resolve()):
            raise CadanError(f"{folder}: replacing it would destroy {held}. Choose another --out.")
