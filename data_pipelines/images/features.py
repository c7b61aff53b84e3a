"""Where a photo's features come from: an encoder, by way of a cache, or the user's own file."""

import collections
import contextlib
import hashlib
import re
import sqlite3
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf

from data_pipelines.base.cache import cache_folder
from data_pipelines.base.errors import CadanError
from data_pipelines.images.decoding import CORRECTED
from data_pipelines.images.encoders import CHUNK, Encoder
from data_pipelines.images.photos import UnusablePhoto, decode_photo, read_photo

_SCHEMA = "CREATE TABLE IF NOT EXISTS features (sha256 BLOB PRIMARY KEY, vector BLOB NOT NULL)"
_LOCK_WAIT_SECONDS = 120
_EXTENSION = re.compile(r"\.(jpe?g|png|webp|gif|bmp|tiff?|hei[cf]|avif)$", re.IGNORECASE)


class FeatureCache:
    """Encodes photos, and keeps their features under the hash of their bytes.

    Each encoder fingerprint has its own SQLite file. Every chunk is a transaction, so a killed
    process loses one chunk at most, and several processes can share the file.
    """

    def __init__(self, encoder: Encoder) -> None:
        self.path = cache_folder("features") / f"{encoder.name}-{encoder.fingerprint}.sqlite"
        self._size, self._resampling = encoder.size, encoder.resampling
        self._encode = tf.function(
            lambda pixels: encoder.model(pixels, training=False),
            input_signature=[tf.TensorSpec(encoder.model.input_shape)],
            autograph=False,
        )

    def features(self, paths: Sequence[Path]) -> list[np.ndarray | str]:
        """For each path its float32 features, or else the reason why it can't be used."""
        digests: dict[Path, bytes] = {}
        reasons: dict[Path, str] = {}
        waiting: dict[bytes, tf.Tensor] = {}
        with self._database() as database:
            for path in dict.fromkeys(paths):
                try:
                    image = read_photo(path)
                    salt = CORRECTED.get(image[:2], b"")
                    digest = digests[path] = hashlib.sha256(image + salt).digest()
                    if digest not in waiting and not _has(database, digest):
                        waiting[digest] = decode_photo(image, self._size, self._resampling)
                except UnusablePhoto as reason:
                    reasons[path] = str(reason)
                if len(waiting) == CHUNK:
                    self._store(database, waiting)
                    waiting = {}
            if waiting:
                self._store(database, waiting)
            return [reasons.get(path) or _vector(database, digests[path]) for path in paths]

    def _store(self, database: sqlite3.Connection, pixels: dict[bytes, tf.Tensor]) -> None:
        vectors = self._encode(tf.stack(list(pixels.values()))).numpy().astype("<f4")
        rows = zip(pixels, (vector.tobytes() for vector in vectors), strict=True)
        with database:
            database.executemany("INSERT OR IGNORE INTO features VALUES (?, ?)", rows)

    @contextlib.contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        try:
            with contextlib.closing(sqlite3.connect(self.path, _LOCK_WAIT_SECONDS)) as database:
                database.execute(_SCHEMA)
                yield database
        except sqlite3.Error as error:
            raise CadanError(
                f"{self.path}: the cache of image features cannot be used ({error}). Delete the "
                "file if it is damaged, or set CADAN_CACHE to a writable folder with free space."
            ) from error


def _has(database: sqlite3.Connection, digest: bytes) -> bool:
    return bool(database.execute("SELECT 1 FROM features WHERE sha256 = ?", [digest]).fetchall())


def _vector(database: sqlite3.Connection, digest: bytes) -> np.ndarray:
    [[vector]] = database.execute("SELECT vector FROM features WHERE sha256 = ?", [digest])
    return np.frombuffer(vector, "<f4").astype(np.float32)


class FeatureFile:
    """Precomputed features: an .npz file with `ids` [n] and `features` [n, feature_size]."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        self._ids, self._features = _read_arrays(self.path)
        self.feature_size: int = self._features.shape[1]
        self._extensions: list[str] = []
        self._whole: dict[str, list[int]] = collections.defaultdict(list)
        self._ending: dict[str, list[int]] = collections.defaultdict(list)
        for row, name in enumerate(self._ids):
            [whole, *endings], extension = _endings(name)
            self._extensions.append(extension)
            self._whole[whole].append(row)
            for ending in endings:
                self._ending[ending].append(row)

    def get(self, name: str) -> np.ndarray | None:
        """The float32 features of an image, whose name or id may lack folders or an extension."""
        [whole, *endings], extension = _endings(name)
        closest_first = [self._whole.get(whole), self._ending.get(whole)]
        closest_first += [self._whole.get(ending) for ending in endings]
        for candidates in filter(None, closest_first):
            rows = [row for row in candidates if self._extensions[row] == extension] or [
                row for row in candidates if not (extension and self._extensions[row])
            ]
            if len(rows) > 1:
                raise CadanError(
                    f"{self.path}: the image {name!r} could be {self._ids[rows[0]]!r} or "
                    f"{self._ids[rows[1]]!r}. Name it as `ids` does."
                )
            if rows:
                return self._features[rows[0]].astype(np.float32)
        return None


def _endings(name: str) -> tuple[list[str], str]:
    """For `a/b/c.JPG`, the endings `a/b/c`, `b/c` and `c`, and the extension `jpg`."""
    name = unicodedata.normalize("NFC", name.strip()).replace("\\", "/")
    stem, extension, *_ = [*_EXTENSION.split(name), ""]
    parts = [part for part in stem.split("/") if part not in ("", ".")] or [""]
    return ["/".join(parts[start:]) for start in range(len(parts))], extension.lower()


def _read_arrays(path: Path) -> tuple[list[str], np.ndarray]:
    def fault(cause: str) -> CadanError:
        return CadanError(
            f"{path}: {cause}. --image_features takes what "
            "numpy.savez(file, ids=[n distinct names], features=[n, width] numbers) writes."
        )

    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
            if not {"ids", "features"} <= set(arrays):
                raise fault(f"its arrays are named {', '.join(arrays) or 'nothing'}")
            ids, features = arrays["ids"], arrays["features"]
    except OSError as error:
        raise fault(f"it cannot be read ({error.strerror or error})") from None
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise fault("it is damaged, or not an .npz file") from None
    except ValueError:
        raise fault("it holds pickled objects or a damaged array; try ids.astype(str)") from None

    if ids.ndim != 1 or ids.dtype.kind not in "USiu":
        raise fault(f"`ids` is {ids.dtype} of shape {ids.shape}")
    if features.ndim != 2 or features.dtype.kind not in "fiu" or features.size == 0:
        raise fault(f"`features` is {features.dtype} of shape {features.shape}")
    if len(ids) != len(features):
        raise fault(f"it has {len(ids):,} ids and {len(features):,} rows of features")
    names = [
        name.decode(errors="replace") if isinstance(name, bytes) else str(name)
        for name in ids.tolist()
    ]
    [(commonest, times)] = collections.Counter(names).most_common(1)
    if times > 1:
        raise fault(f"the id {commonest!r} comes {times} times")
    extremes = np.stack([features.min(axis=1), features.max(axis=1)]).astype(np.float64)
    finite = (np.abs(extremes) <= np.finfo(np.float32).max).all(axis=0)
    if not finite.all():
        raise fault(f"the features of {names[finite.argmin()]!r} hold NaN or infinity")
    return names, features
