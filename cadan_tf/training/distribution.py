"""The devices and workers that a run trains on."""

import contextlib
import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tensorflow as tf

from data_pipelines.base import console
from data_pipelines.base.errors import CadanError

PATIENCE_SECONDS = 900  # How long a worker waits for a silent one, which may just be compiling.


class Cluster:
    """A `tf.distribute` strategy, and this process's place in it. Make it before any tensor."""

    def __init__(self, name: str = "auto"):
        # XLA asks for a step's scratch memory anew each time. From malloc it would come as fresh
        # pages, whose faults take a third of the step on a CPU. This allocator keeps them.
        os.environ.setdefault("TF_CPU_ALLOCATOR_USE_BFC", "true")
        gpus = _prepare_gpus()
        if name == "auto":
            name = "multi_worker" if _tasks() > 1 else "mirrored" if len(gpus) > 1 else "single"
        self.name = name
        self.strategy = _STRATEGIES[name]()
        self.replicas: int = self.strategy.num_replicas_in_sync
        self.local_replicas = 1 if name == "single" else len(self.strategy.extended.worker_devices)
        self.workers = self.replicas // self.local_replicas
        self.is_chief: bool = name != "multi_worker" or self.strategy.extended.should_checkpoint

    def describe(self) -> str:
        kind = "TPU" if self.name == "tpu" else "CPU"
        if gpus := tf.config.get_visible_devices("GPU"):
            details = tf.config.experimental.get_device_details(gpus[0])
            kind = f"GPU ({details.get('device_name', gpus[0].name)})"
        if self.name == "single":
            return f"the {kind}"
        return f"{self.replicas} x {kind} in {self.workers} process(es), strategy {self.name}"

    def total(self, *numbers: float) -> list[float]:
        """Each number summed over the workers, all of which must ask."""
        if self.workers == 1:
            return list(numbers)
        share = tf.constant(np.divide(numbers, self.local_replicas), tf.float64)
        spread = self.strategy.experimental_distribute_values_from_function(lambda _: share)
        return self.strategy.reduce("SUM", spread, axis=None).numpy().tolist()

    @contextlib.contextmanager
    def failing_together(self) -> Iterator[None]:
        """Turns the loss of another worker into an error that says what to do."""
        errors = tf.errors
        lost = (errors.UnavailableError, errors.DeadlineExceededError, errors.AbortedError)
        try:
            yield
        except (*lost, errors.CancelledError) as error:
            if self.workers == 1:
                raise
            raise CadanError(
                "another worker stopped or cannot be reached. Start every worker again with the "
                "same command, and the run resumes from its last checkpoint."
            ) from error


def _prepare_gpus() -> list[tf.config.PhysicalDevice]:
    gpus = tf.config.list_physical_devices("GPU")
    for gpu in gpus:
        with contextlib.suppress(RuntimeError):  # The caller's program has already started it.
            tf.config.experimental.set_memory_growth(gpu, True)
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    if not gpus and not hidden and (shutil.which("nvidia-smi") or Path("/dev/nvidia0").exists()):
        console.notice(
            "warning: this machine seems to have an NVIDIA GPU, but TensorFlow cannot use it. "
            'Install the CUDA libraries with `pip install ".[gpu]"` in CADAN\'s folder.'
        )
    return gpus


def _tasks() -> int:
    try:
        cluster = json.loads(os.environ.get("TF_CONFIG") or "{}").get("cluster", {})
    except (ValueError, AttributeError):
        raise CadanError("TF_CONFIG is not a JSON object. Correct it, or unset it.") from None
    return len(cluster.get("chief", ())) + len(cluster.get("worker", ()))


def _mirrored() -> tf.distribute.Strategy:
    devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
    return tf.distribute.MirroredStrategy([device.name for device in devices])


def _multi_worker() -> tf.distribute.Strategy:
    if not _tasks():
        raise CadanError(
            "--strategy multi_worker needs TF_CONFIG, such as "
            '{"cluster": {"worker": ["a:2222", "b:2222"]}, "task": {"type": "worker", "index": 0}}.'
        )
    options = tf.distribute.experimental.CommunicationOptions(timeout_seconds=PATIENCE_SECONDS)
    return tf.distribute.MultiWorkerMirroredStrategy(communication_options=options)


def _tpu() -> tf.distribute.Strategy:
    name = os.environ.get("TPU_NAME", "local")
    try:
        resolver = tf.distribute.cluster_resolver.TPUClusterResolver.connect(name)
        return tf.distribute.TPUStrategy(resolver)
    except (ValueError, RuntimeError, ImportError, tf.errors.OpError) as error:
        raise CadanError(
            f"--strategy tpu found no TPU named {name!r}. Run on a TPU VM, or set TPU_NAME."
        ) from error


_STRATEGIES = {
    "single": tf.distribute.get_strategy,
    "mirrored": _mirrored,
    "multi_worker": _multi_worker,
    "tpu": _tpu,
}
