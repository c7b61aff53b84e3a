import functools
import json
import os
from pathlib import Path
from unittest import mock

import filelock
import numpy as np
import pytest

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # As the commands have it.
os.environ["KERAS_BACKEND"] = "tensorflow"
# The tests' models are tiny, so compiling is most of their cost.
os.environ.setdefault(
    "XLA_FLAGS",
    "--xla_backend_optimization_level=0 --xla_cpu_opt_preset=FAST_COMPILE "
    "--xla_cpu_parallel_codegen_split_count=1 "
    "--xla_backend_extra_options=xla_cpu_disable_new_fusion_emitters",
)

WORDNET = Path("/usr/share/wordnet")
# A test that uses one of these trains, exports or serves, or is in a file where most tests do.
SLOW_FIXTURES = {"made_once", "server", "wordnet", "real_data", "siglip"}
SLOW_FILES = (
    *("tests/cli/", "tests/formats/", "tests/training/", "tests/model/test_invariants"),
    *("tests/images/test_encoders", "tests/images/test_finetuning", "tests/teaching/test_teach"),
    *("tests/vectors/test_autoencoder", "tests/corpora/test_danmu_chain"),
    *("tests/preparing/test_prepare", "tests/serving/test_deployment", "tests/exporting/"),
    *("tests/serving/test_c_loader", "tests/serving/test_conformance"),
)


def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES & set(item.fixturenames) or item.nodeid.startswith(SLOW_FILES):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    os.environ["CADAN_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("CADAN_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("CADAN_DATA does not name a folder of real data")
    return Path(folder)


@pytest.fixture(scope="session")
def wordnet():
    from data_pipelines.text.wordnet import WordNet

    if not WORDNET.is_dir():
        pytest.skip("WordNet is not installed (Debian's wordnet-base)")
    return WordNet(WORDNET)


@pytest.fixture(scope="session")
def shipped():
    import cadan_tf

    return cadan_tf.load()


@pytest.fixture(scope="session")
def siglip():
    """The published encoder, which from here on is built once for all who ask for it."""
    from data_pipelines.base.hub import HubUnreachable
    from data_pipelines.images import encoders

    with mock.patch.object(encoders, "_siglip", functools.cache(encoders._siglip)):
        try:
            encoder = encoders.load_encoder("siglip")
        except HubUnreachable:
            pytest.skip("SigLIP is not cached, and the model hub cannot be reached")
        yield encoder


@pytest.fixture(scope="session")
def shipped_export(made_once, siglip):
    from cadan_tf.presets.finding import open_bundle
    from tests.pipeline import export_small

    return made_once("shipped_export", lambda path: export_small(open_bundle("cadan_en"), path))


@pytest.fixture(scope="session")
def made_once(tmp_path_factory):
    """`made_once(name, make)` calls `make(path)` once for all tests, which only read it."""
    root = tmp_path_factory.getbasetemp()
    root = root.parent if "PYTEST_XDIST_WORKER" in os.environ else root

    def made(name, make):
        with filelock.FileLock(root / f"{name}.lock"):
            if not (root / f"{name}.done").exists():
                make(root / name)
                (root / f"{name}.done").touch()
        return root / name

    return made


@pytest.fixture(scope="session")
def scene_files(made_once):
    from data_pipelines.corpora import scenes

    folder = made_once("scenes", lambda path: scenes.generate(path, 120))
    return {name: folder / f"{name}.jsonl" for name in ("train", "dev", "test")}


@pytest.fixture(scope="session")
def scene_features(made_once, scene_files):
    """An .npz with seven made-up features for each scene."""

    def make(path):
        lines = [line for file in scene_files.values() for line in file.read_text().splitlines()]
        ids = sorted({json.loads(line)["image"] for line in lines})
        np.savez(path, ids=ids, features=np.random.default_rng(0).normal(size=(len(ids), 7)))

    return made_once("features.npz", make)


def _chain(kind, sources, model="cadan"):
    """Fixtures for a data set, a run on it and that run's export."""

    @pytest.fixture(scope="session", name=f"{kind}_data")
    def data(request, made_once, scene_files):
        from data_pipelines.dataset.stored import DataSet
        from tests.pipeline import prepare_small

        options = sources(request)
        return DataSet(
            made_once(f"{kind}_data", lambda p: prepare_small(p, scene_files, **options))
        )

    @pytest.fixture(scope="session", name=f"{kind}_run")
    def run(request, made_once):
        from cadan_tf.runs.run import Run
        from tests.pipeline import train_small

        data = request.getfixturevalue(f"{kind}_data")
        return Run(
            made_once(
                f"{kind}_run", lambda path: train_small(data, path, {"epochs": 3}, model=model)
            )
        )

    @pytest.fixture(scope="session", name=f"{kind}_export")
    def export(request, made_once):
        from tests.pipeline import export_small

        run = request.getfixturevalue(f"{kind}_run")
        return made_once(f"{kind}_export", lambda path: export_small(run, path))

    return data, run, export


tiny_data, tiny_run, tiny_export = _chain("tiny", lambda _: {})
text_data, text_run, text_export = _chain("text", lambda _: {"image_encoder": "none"})
features_data, features_run, features_export = _chain(
    "features",
    lambda request: {"image_features": str(request.getfixturevalue("scene_features"))},
    "cadan_plus",
)
