"""Loads a version folder into a TensorFlow session."""

import contextlib
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

from export.store import packed
from export.store.versions import GRAPH_FILE

_INIT = "__saved_model_init_op"


def load_into(session: tf.compat.v1.Session, folder: Path) -> Any:
    """Imports the graph, gives it its weights and fills its tables. Returns the `MetaGraphDef`."""
    [saved] = saved_model_pb2.SavedModel.FromString((folder / GRAPH_FILE).read_bytes()).meta_graphs
    with session.graph.as_default():
        tf.import_graph_def(saved.graph_def, name="")
        if (folder / packed.WEIGHTS).exists():
            _assign(session, saved.graph_def, folder)
        else:
            with _plain_path(folder / "variables") as variables:
                saver = saved.saver_def
                prefix = {saver.filename_tensor_name: str(variables / "variables")}
                session.run(saver.restore_op_name, prefix)
        session.run(saved.signature_def[_INIT].outputs[_INIT].name)
    return saved


def _assign(session: tf.compat.v1.Session, graph: Any, folder: Path) -> None:
    weights, assignments, feeds = packed.read_weights(folder), [], {}
    for node in graph.node:
        if node.op == "VarHandleOp":
            value = tf.raw_ops.Placeholder(dtype=tf.float32)
            handle = session.graph.get_tensor_by_name(f"{node.name}:0")
            assignments.append(tf.raw_ops.AssignVariableOp(resource=handle, value=value))
            feeds[value] = weights[
                re.sub(r"_\d+$", "", node.name)
            ]  # A graph numbers "W" after "w".
    session.run(assignments, feeds)


@contextlib.contextmanager
def _plain_path(folder: Path) -> Iterator[Path]:
    """TensorFlow takes a checkpoint's path for a pattern, in which `[` and `*` are not letters."""
    with tempfile.TemporaryDirectory() as scratch:
        link = Path(scratch, "variables")
        link.symlink_to(folder.resolve())
        yield link
