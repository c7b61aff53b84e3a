"""Merges small requests into one run of the model, whose cost is mostly the same for any size."""

import asyncio
import collections
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import numpy as np

from export.predicting.model import BadInput, Columns, Model
from export.serving.lanes import Lane
from export.serving.version import Version

MAX_BATCH_ROWS = 128


class _Waiting(NamedTuple):
    inputs: Columns
    rows: int
    answer: asyncio.Future[Columns]


class Batcher:
    """No request waits for company: a batch is whatever arrived while the last one ran."""

    def __init__(self, lane: Lane, observe_rows: Callable[[int], None]) -> None:
        self._lane = lane
        self._observe_rows = observe_rows
        self._queues: dict[Hashable, collections.deque[_Waiting]] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    def submit(
        self, version: Version, signature: str, inputs: Columns, rows: int
    ) -> asyncio.Future[Columns]:
        """Every column must have `rows` rows. Cancelling the future withdraws the request."""
        loop = asyncio.get_running_loop()
        kind = (version, signature, *[column.shape[1:] for column in inputs.values()])
        if kind not in self._queues:
            self._queues[kind] = collections.deque()
            task = loop.create_task(self._drain(kind, version, signature))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        answer = loop.create_future()
        self._queues[kind].append(_Waiting(inputs, rows, answer))
        return answer

    async def _drain(self, kind: Hashable, version: Version, signature: str) -> None:
        try:
            while batch := _take(self._queues[kind]):
                self._observe_rows(sum(waiting.rows for waiting in batch))
                with version:  # Those who hold it now may all leave before the run ends.
                    results = await self._lane.run(_run_merged, version.model, signature, batch)
                for waiting, result in zip(batch, results, strict=True):
                    if waiting.answer.cancelled():
                        continue
                    if isinstance(result, Exception):
                        waiting.answer.set_exception(result)
                    else:
                        waiting.answer.set_result(result)
        finally:
            del self._queues[kind]


def _take(queue: collections.deque[_Waiting]) -> list[_Waiting]:
    batch, rows = [], 0
    while queue and rows < MAX_BATCH_ROWS:
        waiting = queue.popleft()
        if not waiting.answer.cancelled():
            batch.append(waiting)
            rows += waiting.rows
    return batch


def _run_merged(
    model: Model, signature: str, batch: Sequence[_Waiting]
) -> list[Columns | Exception]:
    """The graph refuses a batch as a whole, so halves are run until a bad request stands alone."""
    try:
        outputs = model.run(signature, joined([waiting.inputs for waiting in batch]))
    except Exception as error:
        if len(batch) == 1 or not isinstance(error, BadInput):
            return [error] * len(batch)
        halves = batch[: len(batch) // 2], batch[len(batch) // 2 :]
        return [result for half in halves for result in _run_merged(model, signature, half)]
    results: list[Columns | Exception] = []
    start = 0
    for waiting in batch:
        results.append(cut(outputs, start, waiting.rows))
        start += waiting.rows
    return results


def joined(parts: Sequence[Columns]) -> Columns:
    if len(parts) == 1:
        return parts[0]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def cut(columns: Columns, start: int, rows: int) -> Columns:
    return {name: column[start : start + rows] for name, column in columns.items()}
