import concurrent.futures
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf

from data_pipelines.base.errors import CadanError
from data_pipelines.images import features
from data_pipelines.images.encoders import CHUNK
from data_pipelines.images.features import FeatureCache, FeatureFile
from data_pipelines.readers.limits import MAX_PHOTO_BYTES
from tests.images.pictures import encoded, picture


@pytest.fixture
def cache(tiny, tmp_path, monkeypatch):
    monkeypatch.setenv("CADAN_CACHE", str(tmp_path / "cache"))
    return FeatureCache(tiny)


@pytest.fixture
def paths(tmp_path):
    paths = [tmp_path / f"{seed}.jpg" for seed in range(CHUNK + 3)]
    for seed, path in enumerate(paths):
        picture(seed=seed).save(path)
    return paths


@pytest.fixture
def decoded(monkeypatch):
    """The bytes of each photo that gets decoded."""
    seen, decode = [], features.decode_photo
    monkeypatch.setattr(
        features, "decode_photo", lambda image, *how: seen.append(image) or decode(image, *how)
    )
    return seen


def test_cached_features_are_those_that_a_served_model_computes(tiny, cache, paths):
    served = tiny.embed(tf.constant([path.read_bytes() for path in paths]))
    np.testing.assert_allclose(cache.features(paths), served, atol=1e-5)


def test_a_photo_is_encoded_once_until_its_bytes_change(tiny, cache, paths, decoded):
    paths[1].write_bytes(paths[0].read_bytes())
    before = cache.features([*paths, paths[2]])
    assert len(decoded) == len(paths) - 1

    decoded.clear()
    picture(seed=99).save(paths[0])
    after = FeatureCache(tiny).features(paths)
    assert decoded == [paths[0].read_bytes()]
    assert not np.allclose(after[0], before[0])
    np.testing.assert_array_equal(after[1:], before[1:-1])


def test_an_unusable_photo_gets_its_reason_in_its_place(cache, paths, tmp_path):
    paths[1].write_bytes(encoded(picture(), "TIFF"))
    paths[2].unlink()
    paths[3].write_bytes(b"")
    os.truncate(paths[4], MAX_PHOTO_BYTES * 1000)  # Sparse, and too large to read.
    os.mkfifo(tmp_path / "pipe")
    first, *reasons, last = cache.features([*paths[:5], tmp_path / "pipe", paths[5]])
    assert first.dtype == last.dtype == np.float32
    causes = ["TIFF", "does not exist", "empty", "64 MiB", "not that of a file"]
    assert all(cause in reason for cause, reason in zip(causes, reasons, strict=True))


def test_a_writer_killed_in_a_transaction_leaves_the_cache_whole(cache, paths, decoded):
    before = cache.features(paths)
    killed_while_writing = (
        "import os, signal, sqlite3, sys; database = sqlite3.connect(sys.argv[1]);"
        "database.execute('PRAGMA cache_size = 1');"  # So that the changes reach the file.
        "database.execute('UPDATE features SET vector = zeroblob(50000)');"
        "os.kill(os.getpid(), signal.SIGKILL)"
    )
    writer = subprocess.run([sys.executable, "-c", killed_while_writing, cache.path], check=False)
    assert writer.returncode == -signal.SIGKILL
    decoded.clear()
    np.testing.assert_array_equal(cache.features(paths), before)
    assert decoded == []


def test_an_interrupted_call_keeps_its_finished_chunks(cache, paths, decoded, monkeypatch):
    read = features.read_photo

    def read_until_the_last(path):
        if path == paths[-1]:
            raise KeyboardInterrupt
        return read(path)

    monkeypatch.setattr(features, "read_photo", read_until_the_last)
    with pytest.raises(KeyboardInterrupt):
        cache.features(paths)
    decoded.clear()
    cache.features(paths[:-1])
    assert len(decoded) == len(paths) - 1 - CHUNK


def test_writers_can_share_the_cache(cache, paths):
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(cache.features, [paths] * 3)
    for other in others:
        np.testing.assert_array_equal(other, first)


def test_a_damaged_cache_is_named(cache, paths):
    cache.path.write_bytes(b"not a database" * 100)
    with pytest.raises(CadanError, match=r"\.sqlite: .*Delete"):
        cache.features(paths)


def feature_file(folder, ids):
    rows = np.arange(len(ids), dtype=np.float16)[:, None].repeat(3, axis=1)
    np.savez(folder / "features.npz", ids=ids, features=rows)
    return FeatureFile(folder / "features.npz")


IDS = ["1.jpg", "2", "a/3.jpg", "b/3.jpg", "4.jpg", "4.png", "a/5.jpg", "v1.0", "café.jpg"]
MATCHES = {
    "1.jpg": "1.jpg",
    "1": "1.jpg",
    "/photos/1.JPG": "1.jpg",
    "photos/2.png": "2",
    "photos\\b\\3.jpg": "b/3.jpg",
    "./a/3": "a/3.jpg",
    "4.png": "4.png",
    "5": "a/5.jpg",
    "v1.0.jpg": "v1.0",
    "cafe\u0301": "café.jpg",
    "1.png": None,
    "b/5.jpg": None,
    "v1.1": None,
    "": None,
}


def test_a_name_matches_with_or_without_folder_and_extension(tmp_path):
    file = feature_file(tmp_path, IDS)
    found = {name: file.get(name) for name in MATCHES}
    assert {
        name: None if row is None else IDS[int(row[0])] for name, row in found.items()
    } == MATCHES
    assert found["1"].dtype == np.float32 and file.feature_size == 3


@pytest.mark.parametrize("name", ["3.jpg", "4"])
def test_a_name_that_fits_two_ids_is_refused(tmp_path, name):
    with pytest.raises(CadanError, match="could be"):
        feature_file(tmp_path, IDS).get(name)


@pytest.mark.parametrize("ids", [[7, 8], [b"7.jpg", b"8.jpg"]])
def test_ids_may_be_numbers_or_bytes(tmp_path, ids):
    assert feature_file(tmp_path, ids).get("8.jpg")[0] == 1


FAULTS = {
    "named names, features": {"names": ["a"], "features": [[1.0]]},
    "pickled": {"ids": np.array(["a"], object), "features": [[1.0]]},
    "`ids` is float64": {"ids": [1.5], "features": [[1.0]]},
    r"shape \(1,\)": {"ids": ["a"], "features": [1.0]},
    "2 ids and 1 rows": {"ids": ["a", "b"], "features": [[1.0]]},
    "'a' comes 2 times": {"ids": ["a", "a"], "features": [[1.0], [2.0]]},
    "'b' hold NaN": {"ids": ["a", "b"], "features": [[1.0, 2.0], [1.0, np.nan]]},
    "'a' hold NaN or infinity": {"ids": ["a"], "features": [[-1e300, 0]]},
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_faulty_feature_file_is_refused(tmp_path, cause):
    np.savez(tmp_path / "features.npz", **FAULTS[cause])
    with pytest.raises(CadanError, match=cause):
        FeatureFile(tmp_path / "features.npz")


def test_a_missing_or_foreign_feature_file_is_refused(tmp_path):
    with pytest.raises(CadanError, match="No such file"):
        FeatureFile(tmp_path / "absent.npz")
    np.save(tmp_path / "bare.npy", np.zeros((2, 3)))
    with pytest.raises(CadanError, match=r"not an \.npz"):
        FeatureFile(tmp_path / "bare.npy")
