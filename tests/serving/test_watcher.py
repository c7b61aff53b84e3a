"""Following the base folder, whatever is put in it."""

import concurrent.futures
import contextlib
import json
import os
import shutil
import threading
import types
from pathlib import Path

import numpy as np
import pytest

from data_pipelines.base.errors import CadanError
from export.serving import live
from export.store import versions
from tests.serving.waiting import publish, wait_until


def test_versions_go_up_and_down_and_are_freed(text_export, tmp_path):
    source = versions.locate(text_export)
    inputs = {"premise": np.array([b"a"], object), "hypothesis": np.array([b"b"], object)}
    publish(source, tmp_path, 3, damaged="assets.extra/tf_serving_warmup_requests")
    model = live.LiveModel(tmp_path)
    model.start()  # It answers text at once, and only then finds that it fails its warmup.
    model.finish_warming()
    assert (model.number, list(model.failures)) == (3, [3])

    publish(source, tmp_path, 1)
    with concurrent.futures.ThreadPoolExecutor() as pool, model.lease() as old:
        pool.submit(model.refresh)
        wait_until(lambda: model.number == 1)
        old.model.run("text", inputs)  # A request keeps the version that it began with.
    with pytest.raises(RuntimeError, match="closed"):
        old.model.run("text", inputs)
    assert "damaged" in model.statuses()[3].error

    shutil.rmtree(tmp_path)
    model.refresh()
    with model.lease() as last:
        assert last.model.run("text", inputs)["label"].shape == (1,)

    publish(source, tmp_path, 4)
    card = tmp_path / "4/assets.extra/model_card.json"
    card.write_text(json.dumps(json.loads(card.read_text()) | {"labels": ["x", "y", "z"]}))
    model.refresh()
    assert model.number == 1
    assert "labels differ" in model.failures[4].message


def test_a_base_with_no_sound_version_is_refused(tmp_path):
    (tmp_path / "1").mkdir()
    with pytest.raises(CadanError, match="no version here can be loaded"):
        live.LiveModel(tmp_path).start()


@pytest.fixture
def watched(tmp_path, monkeypatch):
    """A watcher on real folders. A version is a file `model`, which costs nothing to load."""

    def load(folder, **_):
        (folder / "model").read_text()
        nothing = dict.fromkeys(["run", "warm_up", "close"], lambda *_: None)
        return types.SimpleNamespace(labels=[], signatures={}, **nothing)

    monkeypatch.setattr(live, "LocalModel", load)
    monkeypatch.setattr(live, "POLL_SECONDS", 0.01)
    monkeypatch.setattr(live.memory, "release", lambda cycles: None)
    add(tmp_path, 1, Path.touch)
    model, stop = live.LiveModel(tmp_path), threading.Event()
    model.start()
    with concurrent.futures.ThreadPoolExecutor() as pool, contextlib.ExitStack() as stack:
        pool.submit(model.watch, stop)
        stack.callback(stop.set)
        yield model


def add(base, number, make, name="model"):
    (base / "staged").mkdir()
    make(base / "staged" / name)
    if name != "model":
        (base / "staged/model").touch()
    (base / "staged").rename(base / str(number))


LINKS = {
    "dangling": lambda path: path.symlink_to("nowhere"),
    "loop": lambda path: path.symlink_to(path.name),
    "too long": lambda path: path.symlink_to("x" * 300),
    "to its folder": lambda path: path.symlink_to("."),
}


@pytest.mark.parametrize("kind", LINKS)
def test_a_stray_link_stops_neither_a_swap_nor_a_rollback(watched, tmp_path, kind):
    add(tmp_path, 2, LINKS[kind], "stray")
    wait_until(lambda: watched.number == 2)
    (tmp_path / "2").rename(tmp_path / "withdrawn")
    wait_until(lambda: watched.number == 1)


@pytest.mark.parametrize("make", [*LINKS.values(), os.mkfifo], ids=[*LINKS, "pipe"])
def test_a_version_that_cannot_be_read_is_reported_and_passed_over(watched, tmp_path, make):
    add(tmp_path, 3, make)
    add(tmp_path, 2, Path.touch)
    wait_until(lambda: watched.number == 2)
    assert "model" in watched.statuses()[3].error
    (tmp_path / "3/model").unlink()
    (tmp_path / "3/model").touch()
    wait_until(lambda: watched.number == 3 and not watched.failures)


def test_a_fault_in_looking_is_said_once_and_outlived(watched, tmp_path, monkeypatch):
    said, looks = [], []

    def fail(base):
        looks.append(base)
        raise ValueError("unforeseen")

    monkeypatch.setattr(live.console, "notice", said.append)
    with monkeypatch.context() as patch:
        patch.setattr(versions, "version_folders", fail)
        wait_until(lambda: len(looks) > 2)
    add(tmp_path, 2, Path.touch)
    wait_until(lambda: watched.number == 2)
    assert sum("unforeseen" in line for line in said) == 1
