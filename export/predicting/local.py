"""Runs an export in this process."""

import weakref
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from google.protobuf.message import DecodeError
from tensorflow_serving.apis import prediction_log_pb2

from data_pipelines.base.errors import CadanError
from data_pipelines.base.graph_errors import plain_message
from data_pipelines.base.tensorflow_internals import callable_of
from export.drawing.explanation import SIDES
from export.predicting import fetching, forks
from export.predicting.loading import load_into
from export.predicting.model import BadInput, Columns
from export.store.card import EXTRAS, WARMUP, absent_encoder, read_card


class LocalModel:
    """One version folder, in a session of its own, as TF Serving holds it.

    `tf.saved_model.load` would first rebuild every function as a Python object, which nearly
    doubles the time to load, and competes for the interpreter with the requests being served.

    A photo may have to wait for an encoder that the export leaves out. Without `wait_for_encoder`
    it raises `EncoderNeeded` instead.
    """

    def __init__(self, folder: Path, wait_for_encoder: bool = True) -> None:
        forks.check()
        card = read_card(folder)
        self.folder = folder
        self.labels: list[str] = card["labels"]
        self.lengths = [card["limits"][f"{side}_tokens_read"] for side in SIDES]
        self.encoder_name: str = (card["image_encoder"] or {}).get("name", "")
        absent = absent_encoder(card)
        self._encoder = fetching.shared(absent) if absent else None
        self._waits = wait_for_encoder
        self._closed = False
        self._calls: dict[str, _Call] = {}
        weakref.finalize(self, self._calls.clear)  # At exit, before TensorFlow is torn down.
        self._session = tf.compat.v1.Session(graph=tf.Graph(), config=_session_config())
        try:
            graph = load_into(self._session, folder)
        except (
            OSError,
            RuntimeError,
            LookupError,
            ValueError,
            DecodeError,
            tf.errors.OpError,
        ) as error:
            self.close()
            raise self._damaged(error) from None
        self.signatures = dict(graph.signature_def)

    def run(self, signature: str, inputs: Columns) -> Columns:
        forks.check()
        if self._closed:
            raise RuntimeError(f"{self.folder}: this model is closed.")
        if self._encoder and (
            outputs := fetching.answer_photos(self, self._encoder, signature, inputs, self._waits)
        ):
            return outputs
        if signature not in self._calls:
            self._calls[signature] = _Call(self._session, self.signatures[signature])
        try:
            return self._calls[signature](inputs)
        except tf.errors.InvalidArgumentError as error:
            raise BadInput(plain_message(error)) from None

    def warm_up(self) -> None:
        """Replays the export's warmup requests, since a signature's first run is its slowest."""
        file = self.folder / EXTRAS / WARMUP
        try:
            for record in tf.data.TFRecordDataset([str(file)]) if file.exists() else ():
                log = prediction_log_pb2.PredictionLog.FromString(record.numpy())
                if log.HasField("predict_log"):
                    request = log.predict_log.request
                    inputs = {name: tf.make_ndarray(t) for name, t in request.inputs.items()}
                    self.run(request.model_spec.signature_name or "serving_default", inputs)
        except (BadInput, DecodeError, KeyError, tf.errors.OpError) as error:
            raise self._damaged(error) from None

    def close(self) -> None:
        self._closed, self._encoder = True, None
        self._calls.clear()
        self._session.close()

    def _damaged(self, error: Exception) -> CadanError:
        cause = plain_message(error) if isinstance(error, tf.errors.OpError) else str(error)
        return CadanError(
            f"{self.folder}: this export is damaged or incomplete ({' '.join(cause.split())[:300]})"
            ". Copy it again, or run `cadan export` again."
        )


def _session_config() -> tf.compat.v1.ConfigProto:
    config = tf.compat.v1.ConfigProto(allow_soft_placement=True)
    config.gpu_options.allow_growth = True
    # A second round of optimising would slow each signature's first run, and speed up no other.
    config.graph_options.rewrite_options.meta_optimizer_iterations = "ONE"
    if not tf.config.get_visible_devices("GPU"):
        # Most ops are too small to hand to another thread. A large one still uses every core.
        config.inter_op_parallelism_threads = -1
        config.experimental.executor_type = "SINGLE_THREADED_EXECUTOR"
    return config


class _Call:
    """One signature of a session."""

    def __init__(self, session: tf.compat.v1.Session, definition: Any) -> None:
        self._inputs = {
            name: (
                tf.as_dtype(info.dtype).as_numpy_dtype,
                tf.TensorShape(info.tensor_shape).as_list(),
            )
            for name, info in definition.inputs.items()
        }
        self._outputs = sorted(definition.outputs)
        feeds = [definition.inputs[name].name for name in self._inputs]
        fetches = [definition.outputs[name].name for name in self._outputs]
        self._run = callable_of(session, feeds, fetches)

    def __call__(self, inputs: Columns) -> Columns:
        feeds = (
            shaped(name, np.asarray(inputs[name], dtype), shape)
            for name, (dtype, shape) in self._inputs.items()
        )
        return dict(zip(self._outputs, self._run(*feeds), strict=True))


def shaped(name: str, column: np.ndarray, shape: list[int | None]) -> np.ndarray:
    if column.shape == (0,):  # JSON has one spelling for no rows, whatever their width.
        return column.reshape([size or 0 for size in shape])
    if column.ndim != len(shape) or list(column.shape[1:]) != shape[1:]:
        wanted = ", ".join(str(size or "batch") for size in shape)
        raise BadInput(f"{name} must have the shape [{wanted}], and has {list(column.shape)}.")
    return column
