"""How much of a sentence to read, given how long a data set's sentences are."""

from collections.abc import Sequence

import numpy as np

from data_pipelines.batching.packing import Lengths

KEPT_WHOLE = 0.999
SHORTEST, LONGEST = 32, 256


def lengths_for(length_counts: Sequence[Sequence[int]]) -> Lengths:
    """Lengths that cut almost no training sentence."""
    enough = (np.searchsorted(np.cumsum(side), KEPT_WHOLE * sum(side)) for side in length_counts)
    return Lengths(*(int(np.clip(length, SHORTEST, LONGEST)) for length in enough))


def describe_cuts(length_counts: Sequence[Sequence[int]], lengths: Lengths) -> str:
    return " and ".join(
        f"{limit} tokens of a {name} ({sum(side[limit + 1 :]):,} of {sum(side):,} are cut)"
        for name, side, limit in zip(Lengths._fields, length_counts, lengths, strict=True)
    )
