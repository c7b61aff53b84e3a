import shutil
import signal
import subprocess

import numpy as np
import pytest

from cadan_tf.runs.run import Run
from tests.pipeline import BAG, SMALL_FLAGS, cadan, command_line, wait_for, weights


def flags(data, out):
    sizes = [*SMALL_FLAGS, "--set=batch_size=4", "--set=shapes=1", "--epochs=3"]
    return [
        "train",
        f"--data={data.path}",
        f"--out={out}",
        f"--model={BAG}",
        *sizes,
        "--checkpoint_steps=7",
    ]


def checkpoints(out):
    return sorted(out.glob("checkpoints/step-*.npz"))


def past(step, out):
    return lambda: any(int(file.stem.removeprefix("step-")) > step for file in checkpoints(out))


def interrupt(data, out, when, number):
    with subprocess.Popen(
        command_line(*flags(data, out)), stderr=subprocess.PIPE, text=True
    ) as process:
        wait_for(when, process)
        process.send_signal(number)
        return process.communicate()[1], process.returncode


@pytest.fixture(scope="module")
def unbroken(made_once, text_data):
    return Run(made_once("unbroken", lambda out: cadan(*flags(text_data, out))))


def test_a_run_that_is_broken_in_every_way_ends_as_an_unbroken_one(unbroken, text_data, tmp_path):
    out = tmp_path / "run"
    for step, number in ((20, signal.SIGINT), (90, signal.SIGTERM)):
        said, code = interrupt(text_data, out, past(step, out), number)
        saved = int(checkpoints(out)[-1].stem.removeprefix("step-"))
        assert f"Stopped and saved after step {saved}." in said
        assert code == 128 + number
    assert Run(out).metrics() is None

    def saving():
        return past(170, out)() and any(out.glob("checkpoints/.partial.*"))

    said, code = interrupt(text_data, out, saving, signal.SIGKILL)
    assert (f"Resuming after step {saved}." in said, code) == (True, -signal.SIGKILL)

    *_, before, newest = checkpoints(out)
    content = bytearray(newest.read_bytes())
    content[len(content) // 2] ^= 1
    newest.write_bytes(content)
    said = cadan(*flags(text_data, out)).stderr
    assert f"{newest} is damaged" in said
    assert f"Resuming after step {int(before.stem.removeprefix('step-'))}." in said

    assert Run(out).metrics()["history"] == unbroken.metrics()["history"]
    np.testing.assert_array_equal(weights(Run(out)), weights(unbroken))
    with np.load(checkpoints(out)[-1]) as ours, np.load(checkpoints(unbroken.path)[-1]) as theirs:
        assert all(np.array_equal(ours[name], theirs[name]) for name in theirs)


def test_a_new_run_is_cadan_plus_and_a_repeated_one_keeps_its_model(text_data, text_run, tmp_path):
    bare = ["train", f"--data={text_data.path}", *SMALL_FLAGS, "--set=learning_rate=0.01"]
    bare += ["--set=batch_size=32", "--epochs=3"]
    with subprocess.Popen(command_line(*bare, f"--out={tmp_path / 'new'}")) as process:
        wait_for((tmp_path / "new").exists, process)
        process.kill()
    assert Run(tmp_path / "new").settings.model == "cadan_plus"
    earlier = shutil.copytree(text_run.path, tmp_path / "earlier")
    assert "already trained" in cadan(*bare, f"--out={earlier}").stderr
