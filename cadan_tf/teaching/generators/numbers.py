"""Amounts, years, times, months and weekdays, compared."""

import operator
import random
import re
from collections.abc import Callable, Iterator, Sequence

from cadan_tf.teaching.generators.corpus import Corpus, Example, one_of_each
from data_pipelines.text.series import CARDINALS, MONTHS, WEEKDAYS

Bounds = dict[str, Callable[[int, int], bool]]

_AMOUNTS: Bounds = {
    **dict.fromkeys(("more than ", "over "), operator.gt),
    **dict.fromkeys(("less than ", "fewer than ", "under "), operator.lt),
    "at least ": operator.ge,
    **dict.fromkeys(("at most ", "no more than "), operator.le),
}
_MOMENTS: Bounds = {
    **dict.fromkeys(("after ", "later than "), operator.gt),
    **dict.fromkeys(("before ", "earlier than "), operator.lt),
}
_NAMES = {value: word for word, value in CARDINALS.items()}
_FIGURE = re.compile(
    r"(?<![\w$.,:-])(?:(?P<year>in (?:1[5-9]|20)\d\d)"
    rf"|(?P<month>in (?:{'|'.join(MONTHS)})(?! \d))|(?P<day>on (?:{'|'.join(WEEKDAYS)}))"
    r"|(?P<time>at (?:noon|\d+:\d\d|\d+(?= ?[ap]\.?m)))|(?P<price>\$\d+(?:[.,]\d+)*)"
    rf"|(?P<count>\d{{1,3}}(?:,\d{{3}})*|{'|'.join(list(CARDINALS)[2:])})(?=%| [a-z]))\b(?![-:]\w)",
    re.IGNORECASE,
)
_HEDGED = re.compile(
    r"\b(about|around|over|under|least|nearly|almost|to|the|and|first|last|past|next|within|"
    r"[A-Z]\w+) $"
)


def compared(corpus: Corpus, rng: random.Random) -> Iterator[Example]:
    """Puts new figures, exact or bounded, in place of one that both sentences have."""
    premise, claim = corpus.entailed(rng)
    figures = [x for x in _FIGURE.finditer(claim) if not _HEDGED.search(claim[: x.start()])]
    if not figures:
        return
    found = rng.choice(figures)
    place = re.compile(rf"(?<![\w$.,:-]){re.escape(found[0])}(?![\w:-]|[.,]\d)")
    if len(place.findall(premise)) != 1 or len(place.findall(claim)) != 1:
        return
    exactly, bounds, spellings = _scale(found.lastgroup or "", rng)

    def phrase(bounded: float) -> tuple[str, set[int]]:
        """With the cases in which it holds: each figure at an odd number, and the gaps between."""
        rank = rng.randrange(len(spellings))
        word, holds = rng.choice([*bounds.items()]) if rng.random() < bounded else (exactly, None)
        cases = range(2 * len(spellings) + 1)
        text = word + rng.choice(spellings[rank])
        return text, {case for case in cases if (holds or operator.eq)(case, 2 * rank + 1)}

    (fact, known), share = phrase(0.35), rng.choice((0, 1, 1))
    claims = {place.sub(text, claim): cases for text, cases in (phrase(share) for _ in range(8))}
    yield from one_of_each(place.sub(fact, premise), known, claims, rng)


def _scale(kind: str, rng: random.Random) -> tuple[str, Bounds, Sequence[list[str]]]:
    """The word before an exact figure, those before a bound, and three figures in order."""
    if kind in ("month", "day"):
        word, names = ("in ", MONTHS) if kind == "month" else ("on ", WEEKDAYS)
        return word, _MOMENTS, [[names[n].title()] for n in _three(range(len(names)), rng)]
    if kind == "year":
        start = rng.choice((rng.randrange(1700, 1990), rng.randrange(1990, 2020)))
        return "in ", _MOMENTS, [[str(year)] for year in _three(range(start, start + 20), rng)]
    if kind == "time":
        hours, minutes = _three(range(1, 12), rng), rng.choice(("", "", ":15", ":30", ":45"))
        return "at ", _MOMENTS, [[f"{hour}{minutes}"] for hour in hours]
    step = rng.choice((1, 1, 1, 1, 5, 10, 10, 50, 100, 1000))
    values = _three(range(2 * step, rng.choice((12, 20, 90)) * step, step), rng)
    if kind == "price":
        return "", _AMOUNTS, [[f"${value:,}"] for value in values]
    return "", _AMOUNTS, [[f"{value:,}", _NAMES.get(value, str(value))] for value in values]


def _three(values: range, rng: random.Random) -> list[int]:
    return sorted(rng.sample(values, 3))
