"""Couples of imagined photos that a language model described, with claims about them."""

import dataclasses
from pathlib import Path

FOLDER = Path(__file__).with_name("scenes")


@dataclasses.dataclass(frozen=True)
class Couple:
    premise: str  # True of both photos. It leaves every claim open, but perhaps `shared`.
    captions: tuple[str, str]
    claims: tuple[list[str], list[str]]  # True of the one photo, and false of the other.
    shared: str  # True of both.
    unseen: str  # What no photo can show.


def couples() -> list[Couple]:
    """A line has the fields in order, split by bars. Semicolons split a photo's claims."""
    files = (FOLDER / f"{name}.txt" for name in ("beings", "places", "things"))
    lines = (line.split(" | ") for file in files for line in file.read_text("utf-8").splitlines())
    return [
        Couple(premise, (a, b), (of_a.split(" ; "), of_b.split(" ; ")), shared, unseen)
        for premise, a, b, of_a, of_b, shared, unseen in lines
    ]
