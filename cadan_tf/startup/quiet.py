"""Keeps the libraries' chatter away from the user. CADAN_VERBOSE=1 lets it through."""

import importlib.machinery
import logging
import os
import sys
import warnings
from types import ModuleType
from typing import Any

_STDERR = 2


def quieten_tensorflow() -> None:
    """Call it before TensorFlow is imported. It leaves the caller's own logs and warnings alone."""
    os.environ.setdefault("KERAS_BACKEND", "tensorflow")  # Whatever the user's keras.json prefers.
    # oneDNN would build and keep kernels for every length of sentence, which costs time and memory.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
    if os.environ.get("CADAN_VERBOSE"):
        return
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    logging.getLogger("tensorflow").addFilter(_is_error)
    if _QuietTensorFlow not in sys.meta_path:
        sys.meta_path.insert(0, _QuietTensorFlow)


def silence_libraries() -> None:
    """For a command, whose process is its own."""
    os.environ["KERAS_BACKEND"] = "tensorflow"
    quieten_tensorflow()
    if not os.environ.get("CADAN_VERBOSE"):
        logging.disable(logging.WARNING)
        warnings.simplefilter("ignore")


def _is_error(record: logging.LogRecord) -> bool:
    return record.levelno >= logging.ERROR


class _QuietTensorFlow:
    """TensorFlow's C++ writes to stderr while it loads, before it reads any log level."""

    @staticmethod
    def find_spec(name: str, *_: Any) -> importlib.machinery.ModuleSpec | None:
        spec = importlib.machinery.PathFinder.find_spec(name) if name == "tensorflow" else None
        if spec and spec.origin:
            spec.loader = _QuietLoader(name, spec.origin)
        return spec


class _QuietLoader(importlib.machinery.SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        stderr, nowhere = os.dup(_STDERR), os.open(os.devnull, os.O_WRONLY)
        os.dup2(nowhere, _STDERR)
        try:
            super().exec_module(module)
        finally:
            os.dup2(stderr, _STDERR)
            os.close(stderr)
            os.close(nowhere)
