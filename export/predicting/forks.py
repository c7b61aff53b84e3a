"""TensorFlow's threads do not survive a fork, so a child that used it would hang."""

import os

from data_pipelines.base.errors import CadanError

_owner: list[int] = []


def check() -> None:
    """Call it before TensorFlow runs a model. The first process to do so owns it."""
    if not _owner:
        _owner.append(os.getpid())
    elif _owner != [os.getpid()]:
        raise CadanError(
            "A local model cannot run in a forked process. Give `predict` lists, use threads, "
            'or start the processes with multiprocessing.get_context("spawn").'
        )
