"""The files beside the graph that TF Serving can use: warmup requests and a batching config."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow_serving.apis import prediction_log_pb2

from export.saving.signatures import Servable
from export.store.card import EXTRAS, WARMUP

BATCHING = "batching.config"

_BATCHING = """\
# For --enable_batching --batching_parameters_file, on a server that gets only the signatures
# `text` and `features`. One failing row fails all who share its batch, and photos do fail.
# Do not turn on large batch splitting: `explain` and `explain_features` pad each piece to its own
# longest sentence, and TF Serving joins the pieces as if they were equally wide, which mixes up
# rows or ends the process.
max_batch_size { value: 256 }
batch_timeout_micros { value: 2000 }
max_enqueued_batches { value: 64 }
num_batch_threads { value: 2 }
"""


def write_extras(version: Path, servable: Servable) -> None:
    folder = version / EXTRAS
    folder.mkdir()
    (folder / BATCHING).write_text(_BATCHING)
    columns = _sample_columns(servable)
    with tf.io.TFRecordWriter(str(folder / WARMUP)) as writer:
        for name, (_, specs) in servable.signatures().items():
            log = prediction_log_pb2.PredictionLog()
            request = log.predict_log.request
            request.model_spec.signature_name = name
            for spec in specs:
                request.inputs[spec.name].CopyFrom(
                    tf.make_tensor_proto(columns[spec.name], spec.dtype)
                )
            writer.write(log.SerializeToString())


def _sample_columns(servable: Servable) -> dict[str, Sequence[object] | np.ndarray]:
    """Two made-up rows for every input, which take each path through the graph."""
    premise = b"A dog runs across a field."
    hypotheses = [b"An animal is outdoors.", b"Nobody moves."]
    pixels = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)
    examples = []
    for hypothesis in hypotheses:
        example = tf.train.Example()
        example.features.feature["premise"].bytes_list.value.append(premise)
        example.features.feature["hypothesis"].bytes_list.value.append(hypothesis)
        examples.append(example.SerializeToString(deterministic=True))
    return {
        "premise": [premise, premise],
        "hypothesis": hypotheses,
        "image": [tf.io.encode_jpeg(pixels).numpy() if servable.encoder else b"", b""],
        "image_features": np.ones((2, servable.feature_size), np.float32),
        "has_image": [True, False],
        "inputs": examples,
    }
