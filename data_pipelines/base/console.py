"""Notices and progress bars. They go to stderr, which leaves stdout to results."""

import sys
from collections.abc import Callable, Iterable
from typing import Any

from tqdm import tqdm

LOG_INTERVAL_SECONDS = 30


def notice(message: str) -> None:
    """Says something to the user without tearing a progress bar."""
    tqdm.write(message, file=sys.stderr)


def progress(
    items: Iterable[Any] | None = None, *, what: str, unit: str, total: float | None = None
) -> tqdm:
    """A bar on a terminal or in a notebook, and a line twice a minute in a log."""
    common: dict[str, Any] = {"desc": what, "unit": f" {unit}", "total": total, "leave": False}
    if sys.stderr.isatty() or "ipykernel" in sys.modules:
        return tqdm(items, mininterval=0.2, dynamic_ncols=True, **common)
    interval = LOG_INTERVAL_SECONDS
    return _Lines(items, mininterval=interval, maxinterval=interval, delay=interval, **common)


def discount(bar: tqdm, seconds: float) -> None:
    """Takes time that was spent on something else out of a bar's rate and its estimate."""
    if not bar.disable:
        bar.start_t += seconds
        bar.last_print_t += seconds


class _Lines(tqdm):
    @staticmethod
    def status_printer(file: Any) -> Callable[[str], None]:
        return lambda line: print(line, file=file, flush=True) if line else None

    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        if msg is None and self.format_dict["elapsed"] >= LOG_INTERVAL_SECONDS:
            super().display(pos=0)
        return False

    def clear(self, nolock: bool = False) -> None:
        """A line that is written stays."""
