"""Brings a stored run's manifest up to today's format, in memory.

A setting that is added later gets here the value that the earlier code behaved by, so that an
earlier run never takes today's default for it.
"""

from collections.abc import Callable
from typing import Any

Manifest = dict[str, Any]

RENAMED = {"lstm": "lstm_apart"}  # The networks of format 1 whose names went to others.


def _from_format_1(manifest: Manifest) -> Manifest:
    settings = manifest["settings"] | {"wordnet": None, "inherits": False}
    settings["model"] = RENAMED.get(settings["model"], settings["model"])
    settings["recipe"] = {"teacher_temperature": 2.0} | settings["recipe"]
    return manifest | {"settings": settings, "parent": None, "photos": None}


_STEPS: list[Callable[[Manifest], Manifest]] = [_from_format_1]
FORMAT_VERSION = 1 + len(_STEPS)


def migrated(manifest: Manifest) -> Manifest:
    for step in _STEPS[manifest["format_version"] - 1 :]:
        manifest = step(manifest)
    return manifest
