"""One loaded version, which is not closed while a request uses it."""

import threading
from typing import Self

import tensorflow as tf

from export.predicting.local import LocalModel
from export.serving.stamps import Stamp

# For each signature, the NumPy type of each input, in the order of their names.
InputTypes = dict[str, dict[str, type]]


class Version:
    """`with version:` keeps it loaded. The first such block must come from `LiveModel.lease`."""

    def __init__(self, number: int, stamp: Stamp, model: LocalModel) -> None:
        self.number = number
        self.stamp = stamp
        self.model = model
        self.inputs: InputTypes = {
            signature: {
                name: tf.as_dtype(definition.inputs[name].dtype).as_numpy_dtype
                for name in sorted(definition.inputs)
            }
            for signature, definition in model.signatures.items()
            if not signature.startswith("__")
        }
        self._users = 0
        self._lock = threading.Lock()
        self._retired = False
        self._unused = threading.Event()

    def __enter__(self) -> Self:
        with self._lock:
            self._users += 1
        return self

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._users -= 1
            if self._retired and not self._users:
                self._unused.set()

    def retire(self) -> None:
        """Waits for its last user, and frees the model."""
        with self:
            self._retired = True
        self._unused.wait()
        self.model.close()
