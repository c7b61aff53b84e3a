"""Gives memory back to the system. Left alone, the process would stay as large as its peak."""

import contextlib
import ctypes
import gc
import os
from collections.abc import Iterator

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_KEPT_BYTES = 16 << 20


@contextlib.contextmanager
def starting() -> Iterator[None]:
    """Surrounds the import of TensorFlow, whose objects last as long as the process.

    The collector is spared looking through them, now and on every later pass.
    """
    # With oneDNN, TensorFlow keeps large tensors in a pool of its own, which never shrinks.
    os.environ.setdefault("TF_USE_SYSTEM_ALLOCATOR", "1")
    # glibc would raise both as it sees large blocks, and then keep up to 64 MB for each thread.
    _call_libc("mallopt", _M_MMAP_THRESHOLD, _KEPT_BYTES)
    _call_libc("mallopt", _M_TRIM_THRESHOLD, _KEPT_BYTES)
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def release(cycles: bool) -> None:
    """`cycles` collects garbage first. A graph is full of cycles, and so is a failed request."""
    if cycles:
        gc.collect()
    _call_libc("malloc_trim", 0)


def _call_libc(name: str, *arguments: int) -> None:
    with contextlib.suppress(AttributeError, OSError, TypeError):  # It is not glibc.
        getattr(ctypes.CDLL(None), name)(*arguments)
