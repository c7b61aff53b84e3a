"""Cheap ways through prepare, train and export: small networks, few steps, this process."""

import contextlib
import dataclasses
import json
import os
import subprocess
import sys
import time
from unittest import mock

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

from cadan_tf.runs.exporting import export_run
from cadan_tf.runs.recipes import Recipe
from cadan_tf.runs.run import Run
from cadan_tf.runs.settings import Settings
from cadan_tf.runs.weights import by_name
from cadan_tf.training.train import train
from data_pipelines.preparing.prepare import Sources, prepare
from export.predicting.local import LocalModel

BAG = "tests.own_model:bag"
SMALL = {"state_size": 16, "context_size": 12, "character_filters": 8, "mlp_size": 16}
SMALL_FLAGS = [f"--set={key}={value}" for key, value in SMALL.items()]
RECIPE = Recipe(**SMALL, learning_rate=0.01, batch_size=32, epochs=1)


def prepare_small(out, splits, **sources):
    splits = {name: str(path) for name, path in splits.items()}
    sources = {"vectors": "none", "image_encoder": "tiny", **sources}
    return prepare(Sources(splits=splits, **sources), out)


def train_small(data, out, recipe=None, xla=False, model="cadan", **settings):
    """`recipe` holds changes to RECIPE. Without `xla`, the step is spared compiling."""
    recipe = dataclasses.replace(RECIPE, **(recipe or {}))
    real = tf.function

    def function(*arguments, jit_compile=None, **options):
        return real(*arguments, jit_compile=jit_compile if xla else None, **options)

    with mock.patch.object(tf, "function", function):
        train(data.path, out, Settings(model=model, recipe=recipe, **settings))
    return Run(out)


def export_small(run, base, **options):
    """The export's check tries one signature and not all, since each takes seconds to set up."""
    with mock.patch.object(LocalModel, "warm_up"):
        export_run(run, base, **options)
    return base


def read_graph(folder):
    saved = saved_model_pb2.SavedModel.FromString((folder / "saved_model.pb").read_bytes())
    (graph,) = saved.meta_graphs
    return graph


def write_pairs(path, rows):
    """JSON Lines from (premise, hypothesis, label) or (premise, hypothesis, label, image)."""
    keys = ("premise", "hypothesis", "label", "image")
    lines = (json.dumps(dict(zip(keys, row, strict=False))) + "\n" for row in rows)
    path.write_text("".join(lines))
    return path


def command_line(*arguments):
    return [sys.executable, "-m", "cadan_tf.cli.main", *map(str, arguments)]


def cadan(*arguments, fails=False, env=None, **options):
    """Runs a command in its own process. Whether it succeeds or not, it shows no traceback."""
    done = subprocess.run(
        command_line(*arguments),
        capture_output=True,
        text=True,
        env=os.environ | (env or {}),
        timeout=600,
        **options,
    )
    assert (done.returncode != 0) == fails, done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


@contextlib.contextmanager
def serving(base, *flags):
    """Runs `cadan serve` on a free port, and yields what it announces."""
    command = command_line("serve", "--rest_api_port=0", "--json")
    command += [f"--model_base_path={base}"] if base else []
    with subprocess.Popen([*command, *flags], stdout=subprocess.PIPE) as process:
        try:
            yield json.loads(process.stdout.readline())
        finally:
            process.terminate()


def weights(run):
    """The best model's weights, as one vector, in the order of their names."""
    named = by_name(run.load_best()[0].weights)
    return np.concatenate([np.ravel(named[name].numpy()) for name in sorted(named)])


def wait_for(condition, process):
    """Polls while a process runs, and fails if it ends first."""
    while not condition():
        assert process.poll() is None, process.communicate()
        time.sleep(0.005)
