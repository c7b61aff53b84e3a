import contextlib
import dataclasses
import json
import os
import signal
import socket
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf

from cadan_tf.models import cadan as build_cadan
from cadan_tf.runs.run import Run
from cadan_tf.training.distribution import PATIENCE_SECONDS, Cluster
from cadan_tf.training.feed import Feed
from cadan_tf.training.step import Step
from tests.model.samples import CONFIG
from tests.pipeline import (
    BAG,
    SMALL_FLAGS,
    cadan,
    command_line,
    prepare_small,
    wait_for,
    write_pairs,
)

TWO_DEVICES = """
import tensorflow as tf
cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
from cadan_tf.cli.main import main
main()
"""


@contextlib.contextmanager
def workers(*arguments):
    """Two real processes on loopback. The first is the chief."""
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        cluster = {"worker": [f"127.0.0.1:{held.getsockname()[1]}" for held in (a, b)]}
    with contextlib.ExitStack() as stack:
        processes = []
        for index in range(2):
            config = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
            process = subprocess.Popen(
                command_line(*arguments), env=os.environ | {"TF_CONFIG": config}, **pipes
            )
            processes.append(stack.enter_context(process))
            stack.callback(process.kill)
        yield processes


def finish(processes):
    printed = [process.communicate(timeout=400) for process in processes]
    assert [process.returncode for process in processes] == [0, 0], printed
    return printed


@pytest.fixture(scope="module")
def one_batch(made_once):
    """Flags under which each epoch is one global batch of all 30 pairs, under any strategy."""

    def make(path):
        rows = [
            (f"Dog {n} runs.", f"Dog {n % 4} {'sits' * (n % 3)}.", "ab"[n % 2]) for n in range(30)
        ]
        pairs = write_pairs(path.with_suffix(".jsonl"), rows)
        prepare_small(path, dict.fromkeys(("train", "dev", "test"), pairs))

    data = made_once("one_batch", make)
    # The batch is 32: 16 and 14 pairs on two replicas. SGD and the clip expose any wrong scale.
    settings = [
        "--recipe=paper",
        "--set=batch_size=32",
        "--set=clip_norm=0.05",
        "--set=learning_rate=2",
    ]
    return ["train", f"--data={data}", *SMALL_FLAGS, *settings, "--epochs=3", "--json"]


def final_weights(run):
    with np.load(max(run.glob("checkpoints/*.npz"))) as stored:
        arrays = [stored[name] for name in stored if name != "progress"]
    return np.concatenate([array.ravel() for array in arrays if array.dtype == np.float32])


@pytest.fixture(scope="module")
def on_one_device(made_once, one_batch):
    return final_weights(made_once("one_device", lambda out: cadan(*one_batch, f"--out={out}")))


def test_two_devices_reach_the_weights_of_one(one_batch, on_one_device, tmp_path):
    command = [
        sys.executable,
        "-c",
        TWO_DEVICES,
        *one_batch,
        "--strategy=mirrored",
        f"--out={tmp_path}",
    ]
    result = json.loads(subprocess.check_output(command))
    assert (result["steps"], result["xla"]) == (3, True)
    assert result["device"].startswith("2 x CPU in 1 process")
    np.testing.assert_allclose(final_weights(tmp_path), on_one_device, atol=1e-5)


def test_cadan_en_trains_on_two_devices_in_mixed_precision(text_data, tmp_path):
    flags = ["train", f"--data={text_data.path}", f"--out={tmp_path}", "--init_from=cadan_en"]
    flags += ["--strategy=mirrored", "--precision=mixed_bfloat16", "--max_steps=3", "--json"]
    result = json.loads(subprocess.check_output([sys.executable, "-c", TWO_DEVICES, *flags]))
    assert (result["steps"], result["xla"], result["device"][:7]) == (3, True, "2 x CPU")
    assert result["best_dev_accuracy"] > 0.5


def test_two_workers_reach_the_weights_of_one_device(one_batch, on_one_device, tmp_path):
    with workers(*one_batch, f"--out={tmp_path}") as processes:
        (result, chief_said), (_, other_said) = finish(processes)
    assert (json.loads(result)["steps"], json.loads(result)["xla"]) == (3, True)
    assert "2 x CPU in 2 process(es), strategy multi_worker" in chief_said
    np.testing.assert_allclose(final_weights(tmp_path), on_one_device, atol=1e-5)
    # Each pair counted once, so no shard was read by both.
    with np.load(max(tmp_path.glob("checkpoints/*.npz"))) as stored:
        assert json.loads(stored["progress"].item())["pairs"] == 3 * 30
    [events] = tmp_path.glob("tensorboard/events.*")
    assert f".{processes[0].pid}." in events.name
    assert "dev accuracy" in chief_said and "dev accuracy" not in other_said


def test_a_killed_or_silent_worker_ends_the_job_which_then_resumes(text_data, tmp_path):
    def flags(out):
        sizes = [*SMALL_FLAGS, "--set=batch_size=24", "--set=shapes=1", "--epochs=2"]
        model = [f"--model={BAG}", "--strategy=multi_worker", "--checkpoint_steps=5"]
        return ["train", f"--data={text_data.path}", f"--out={tmp_path / out}", *sizes, *model]

    def checkpoints():
        return set(tmp_path.glob("broken/checkpoints/step-*"))

    for number in (signal.SIGKILL, signal.SIGSTOP):
        with workers(*flags("broken")) as (chief, other):
            wait_for(lambda earlier=checkpoints(): checkpoints() - earlier, chief)  # noqa: B008
            other.send_signal(number)
            said = chief.communicate(timeout=PATIENCE_SECONDS / 5)[1]
        assert chief.returncode == 1
        assert "another worker stopped" in said and "Traceback" not in said

    with workers(*flags("broken")) as processes:
        assert all("Resuming after step" in said for _, said in finish(processes))
    assert len(Run(tmp_path / "broken").metrics()["history"]) == 2


def test_for_a_tpu_the_whole_step_lowers_to_xla_with_static_shapes(features_run, features_data):
    cluster = Cluster()
    cluster.name = "tpu"
    recipe = dataclasses.replace(features_run.settings.recipe, shapes=4)
    settings = dataclasses.replace(features_run.settings, recipe=recipe)
    batches = Feed(features_data, features_run.batcher(), settings, cluster).epoch(0)
    for spec in batches.element_spec.values():
        assert spec.shape.is_fully_defined() and spec.dtype in (tf.int32, tf.float32, tf.bool)

    config = dataclasses.replace(CONFIG, vocabulary_size=99, feature_size=7, dropout=0.1)
    step = Step(build_cadan(config), recipe, [1, 1, 1]).function(batches.element_spec)
    whole = tf.function(lambda batch: step(batch, 0.1), jit_compile=True, autograph=False)
    hlo = whole.experimental_get_compiler_ir(next(iter(batches)))(stage="hlo")
    assert " while(" in hlo and " dot(" in hlo
    assert not any(sign in hlo for sign in ("[<=", "[?", "outfeed", "infeed", " send(", " recv("))
