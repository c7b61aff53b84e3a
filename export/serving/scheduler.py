"""Decides how each request is run: merged with others, alone, or a slice at a time."""

import asyncio
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from data_pipelines.readers.limits import MAX_SENTENCE_BYTES
from export.predicting.fetching import EncoderNeeded
from export.predicting.model import BadInput, Columns
from export.serving import memory
from export.serving.admission import SMALL_BYTES
from export.serving.batching import Batcher, cut, joined
from export.serving.lanes import CORES, Lane
from export.serving.version import Version
from export.serving.waiting_room import WaitingRoom

# Not photos, which gain nothing by it; nor `explain`, whose width is that of its longest row.
MERGED_SIGNATURES = ("text", "features")
UNSLICED_SIGNATURES = ("explain", "explain_features")
MERGED_ROWS, MERGED_TEXT_BYTES = 16, 8 << 10
MEDIUM_ROWS, MEDIUM_BYTES = 64, 8 << 20
SLICE_ROWS, SLICE_PHOTOS = 256, 8
SMALL_ANSWER_VALUES = 1024
TIDY_SECONDS = 2.0

T = TypeVar("T")


class Scheduler:
    """Three lanes: small requests, which are merged; medium ones, such as a photo; and large ones.

    Large requests take turns by the slice. That bounds their memory, and ends the work soon after
    a client leaves. Only the event loop calls it.
    """

    def __init__(
        self, settled: threading.Event, observe_rows: Callable[[int], None], max_queue: int
    ) -> None:
        self._waiting_room = WaitingRoom(max(max_queue // 2, 1))
        self._settled = settled
        self._observe_rows = observe_rows
        self._batcher = Batcher(Lane("small", len(MERGED_SIGNATURES), settled), observe_rows)
        self._medium = Lane("medium", min(max(CORES, 2), 4), settled)
        self._large = Lane("large", min(max(CORES // 2, 1), 4), settled)
        self._used: set[Lane] = set()

    async def work(self, size: int, job: Callable[..., T], *arguments: Any) -> T:
        """Does a job in the lane that suits a request of `size` bytes."""
        return await self._run(
            self._large if size > MEDIUM_BYTES else self._medium, job, *arguments
        )

    async def read(self, size: int, job: Callable[..., T], *arguments: Any) -> T:
        """Decodes a request. A small one takes less time than passing it to a thread would."""
        return job(*arguments) if size <= SMALL_BYTES else await self.work(size, job, *arguments)

    async def write(self, job: Callable[[Columns], T], outputs: Columns) -> T:
        """Encodes an answer."""
        values = sum([column.size for column in outputs.values()])
        if values <= SMALL_ANSWER_VALUES:
            return job(outputs)
        return await self.work(64 * values, job, outputs)  # About what each takes as an object.

    async def answer(self, version: Version, signature: str, inputs: Columns) -> Columns:
        """What `model.run` would give, by the cheapest way that gives it."""
        rows = _row_count(inputs)
        text_bytes = _text_bytes(inputs) if rows else 0
        if not rows:  # Empty or misshapen. The model has the words for it.
            return await self._model(self._medium, version, signature, inputs, 0)
        photos = list(dict.fromkeys(filter(None, inputs["image"]))) if "image" in inputs else []
        if signature == "serving_default" and not (photos and "features" in version.inputs):
            signature, inputs, photos = "text", _sentences(inputs), []
        small = rows <= MERGED_ROWS and text_bytes <= MERGED_TEXT_BYTES
        if small and signature in MERGED_SIGNATURES:
            return await self._batcher.submit(version, signature, inputs, rows)

        size = text_bytes + sum(map(len, inputs.get("inputs", photos)))
        medium = rows <= MEDIUM_ROWS and len(photos) <= 1 and size <= MEDIUM_BYTES
        lane = self._medium if medium else self._large
        if signature == "serving_default" and rows > 1:
            return await self._with_shared_photos(lane, version, inputs, photos)
        slice_rows = SLICE_PHOTOS if signature == "embed_image" else SLICE_ROWS
        slice_rows = rows if signature in UNSLICED_SIGNATURES else slice_rows
        return await self._in_slices(lane, version, signature, inputs, slice_rows)

    async def tidy(self) -> None:
        """Gives back the memory of medium and large requests, for as long as the server runs."""
        while True:
            await asyncio.sleep(TIDY_SECONDS)
            if self._used and self._settled.is_set():
                used, self._used = self._used, set()
                await asyncio.to_thread(memory.release, cycles=self._large in used)

    async def _with_shared_photos(
        self, lane: Lane, version: Version, inputs: Columns, photos: list[bytes]
    ) -> Columns:
        """Feeding a photo copies it for each row that has it, so each is encoded once instead."""
        if "embed_image" not in version.inputs:  # It refuses photos, and one row shows it.
            row = _sentences(cut(inputs, 0, 1)) | {"image": np.array(photos[:1], object)}
            return await self._model(lane, version, "serving_default", row, 1)
        distinct = {"image": np.array([*photos, b""], object)}
        embedded = await self._in_slices(lane, version, "embed_image", distinct, SLICE_PHOTOS)
        places = {photo: place for place, photo in enumerate(distinct["image"])}
        rows = np.array([places[photo] for photo in inputs["image"]])
        features = {
            "image_features": embedded["image_features"][rows],
            "has_image": rows < len(photos),
        }
        return await self._in_slices(
            lane, version, "features", _sentences(inputs) | features, SLICE_ROWS
        )

    async def _in_slices(
        self, lane: Lane, version: Version, signature: str, inputs: Columns, size: int
    ) -> Columns:
        rows, parts = _row_count(inputs), []
        for start in range(0, rows, size):
            part = cut(inputs, start, size)
            parts.append(await self._model(lane, version, signature, part, _row_count(part)))
        return joined(parts)

    async def _model(
        self, lane: Lane, version: Version, signature: str, inputs: Columns, rows: int
    ) -> Columns:
        def run() -> Columns:
            self._observe_rows(rows)
            return version.model.run(signature, inputs)

        return await self._run(lane, run)

    async def _run(self, lane: Lane, job: Callable[..., T], *arguments: Any) -> T:
        while True:
            try:
                return await lane.run(job, *arguments)
            except EncoderNeeded as needed:
                await self._waiting_room.until_loaded(needed.encoder)
            finally:
                self._used.add(lane)


def _row_count(inputs: Columns) -> int:
    """0 if the columns differ in length, or one has the wrong number of axes."""
    counts = {
        len(column) if column.ndim == (2 if name == "image_features" else 1) else 0
        for name, column in inputs.items()
    }
    return counts.pop() if len(counts) == 1 else 0


def _text_bytes(inputs: Columns) -> int:
    """Checks the sentences too. The graph would, but only after copying one for every row."""
    if "premise" not in inputs:
        return 0
    lengths = list(map(len, inputs["premise"].tolist() + inputs["hypothesis"].tolist()))
    if (longest := max(lengths)) > MAX_SENTENCE_BYTES:
        raise BadInput(f"A sentence has {longest} bytes, and the limit is {MAX_SENTENCE_BYTES}.")
    return sum(lengths)


def _sentences(inputs: Columns) -> Columns:
    return {"premise": inputs["premise"], "hypothesis": inputs["hypothesis"]}
