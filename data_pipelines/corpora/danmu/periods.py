"""Finds the moments at which many viewers spoke, and pairs up what they said."""

import bisect
import collections
import dataclasses
import random
import statistics
from collections.abc import Iterator, Sequence

from data_pipelines.corpora.danmu.comments import Comment

# Counted as distinct words, which leaves out laughter such as 哈哈哈哈 and 2333.
_MIN_PREMISE_WORDS = 4
_MIN_HYPOTHESIS_WORDS = 2
_UNRELATED_SECONDS = 60


@dataclasses.dataclass(frozen=True)
class Thresholds:
    period_seconds: float = 10
    min_comments: int = 5
    periods_per_video: int = 10
    hypotheses: int = 3
    max_overlap: float = 0.5
    seed: int = 0


def busy_periods(comments: Sequence[Comment], settings: Thresholds) -> list[Sequence[Comment]]:
    """The busiest periods that do not overlap. Both they and `comments` are in order of time."""
    times = [comment.seconds for comment in comments]
    spans = [
        range(first, bisect.bisect_left(times, time + settings.period_seconds))
        for first, time in enumerate(times)
    ]
    chosen: list[range] = []
    for span in sorted(spans, key=len, reverse=True):
        if len(span) < settings.min_comments or len(chosen) == settings.periods_per_video:
            break
        gaps = (abs(times[span.start] - times[other.start]) for other in chosen)
        if all(gap >= settings.period_seconds for gap in gaps):
            chosen.append(span)
    return [comments[span.start : span.stop] for span in sorted(chosen, key=lambda s: s.start)]


def choose_premise(period: Sequence[Comment]) -> Comment | None:
    """The sentence whose words most others in the period use: the one nearest to its topic."""
    distinct = _distinct(period, _MIN_PREMISE_WORDS)
    uses = collections.Counter(word for comment in _distinct(period, 1) for word in comment.words)
    return max(
        distinct,
        key=lambda comment: statistics.fmean(map(uses.__getitem__, comment.words)),
        default=None,
    )


def draw_hypotheses(
    premise: Comment, period: Sequence[Comment], video: Sequence[Comment], rng: random.Random
) -> Iterator[Comment]:
    """Distinct comments, each from the premise's period or an unrelated one, by the toss of a coin.

    The unrelated ones are of the same video, so that a split by video shares no comment.
    """
    far = [other for other in video if abs(other.seconds - premise.seconds) >= _UNRELATED_SECONDS]
    pools = [_distinct(comments, _MIN_HYPOTHESIS_WORDS) for comments in (period, far)]
    seen = {premise.words}
    while pools := [pool for pool in pools if pool]:
        pool = rng.choice(pools)
        comment = pool.pop(rng.randrange(len(pool)))
        if comment.words not in seen:
            seen.add(comment.words)
            yield comment


def overlap(first: Comment, second: Comment) -> float:
    """The share of the shorter comment's words that the other has too."""
    return len(first.words & second.words) / min(len(first.words), len(second.words))


def _distinct(comments: Sequence[Comment], min_words: int) -> list[Comment]:
    """One of each remark, since viewers copy one another."""
    return list({c.words: c for c in comments if len(c.words) >= min_words}.values())
