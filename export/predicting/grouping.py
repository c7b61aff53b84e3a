"""Groups pairs of like lengths, since a batch is padded to its longest sentences."""

from collections.abc import Iterator

import numpy as np

# What a padded token of a premise and of a hypothesis cost, and what one more call does.
TOKEN_COSTS, CALL_COST = (1, 2), 400


def like_lengths(lengths: np.ndarray) -> Iterator[np.ndarray]:
    """Groups of the rows of `[pairs, 2]` lengths, halved for as long as that pays for the call."""
    costs, waiting = lengths * TOKEN_COSTS, [np.arange(len(lengths))]
    while waiting:
        rows = waiting.pop()
        whole = len(rows) * costs[rows].max(axis=0, initial=0).sum()
        if whole > CALL_COST and len(rows) > 1:
            cost, parts = min((_best_cut(rows, costs, side) for side in (0, 1)), key=lambda x: x[0])
            if cost + CALL_COST < whole:
                waiting += parts
                continue
        yield rows


def _best_cut(rows: np.ndarray, costs: np.ndarray, side: int) -> tuple[int, list[np.ndarray]]:
    rows = rows[np.argsort(costs[rows, side], kind="stable")]
    heads, tails = (
        np.arange(1, len(rows)) * np.maximum.accumulate(costs[order[:-1]]).sum(axis=1)
        for order in (rows, rows[::-1])
    )
    totals = heads + tails[::-1]
    return totals.min(), np.split(rows, [totals.argmin() + 1])
