"""Which of a file's columns plays which role."""

import functools
import itertools
import unicodedata
from collections.abc import Collection, Mapping, Sequence

from data_pipelines.base.errors import CadanError
from data_pipelines.readers import spellings
from data_pipelines.readers.in_memory import Table, place
from data_pipelines.readers.records import ClassLabel, ReadOptions, Record

_IGNORE = "none"
_NAMES_SHOWN = 30


class Columns:
    """The columns that one reading of one file looks for."""

    def __init__(self, source: str | Table, options: ReadOptions, *, labelled: bool) -> None:
        self.source = source
        self.keeps_all = options.keep_columns
        # By column, what label numbers stand for, where the data says so.
        self.label_names: Mapping[str, Sequence[str]] = getattr(source, "label_names", {})
        flags = {
            "premise": _IGNORE if options.no_premise else options.premise_column,
            "hypothesis": options.hypothesis_column,
            "label": options.label_column,
            "image": options.image_column,
            "id": options.id_column,
            "group": options.group_column,
        }
        if image := flags["image"]:  # It takes the place of caption ids, unless it names them.
            is_caption = _fold(image) in map(_fold, spellings.COLUMNS["caption"])
            flags["image"], flags["caption"] = (_IGNORE, image) if is_caption else (image, _IGNORE)
        self._named = {role: name for role, name in flags.items() if name and name != _IGNORE}
        # A column named for one role is not recognised for another. Any column may be the group.
        taken = {_fold(name) for role, name in self._named.items() if role not in ("id", "group")}
        self._spellings = {
            role: [name for name in map(_fold, usual) if name not in taken]
            for role, usual in spellings.COLUMNS.items()
            if not flags.get(role)
        } | {role: [_fold(name)] for role, name in self._named.items()}

        needs = {"premise": not options.no_premise, "hypothesis": True, "label": labelled}
        self.needed = [role for role, is_needed in needs.items() if is_needed]
        # A file to predict on may well lack the label and the group of the training file.
        optional = () if labelled else ("label", "group")
        self._expected = [*self.needed, *(role for role in self._named if role not in optional)]

    def locate(self, names: Sequence[str]) -> dict[str, int]:
        """The position in `names` of each role that is there."""
        folded = [_fold(name) for name in names]
        positions = {}
        for role, wanted in self._spellings.items():
            named = self._named.get(role)
            if named is not None and names.count(named) == 1:
                positions[role] = names.index(named)
            elif spelling := next((name for name in wanted if name and name in folded), None):
                if role == "id" and spelling in names:  # Beside a database's own `_id`, perhaps.
                    positions[role] = names.index(spelling)
                    continue
                if folded.count(spelling) > 1:
                    raise CadanError(
                        f"{self.source}: more than one column is called "
                        f"{names[folded.index(spelling)]!r}. Rename or delete all but one."
                    )
                positions[role] = folded.index(spelling)
        is_prodigy = "answer" in names and not spellings.PRODIGY_COLUMNS.isdisjoint(names)
        if is_prodigy and names.index("answer") not in positions.values():
            positions["verdict"] = names.index("answer")
        return positions

    def record(
        self, line: int, names: Sequence[str], cells: Sequence[object], positions: Mapping[str, int]
    ) -> Record:
        """A row's cells by role. The row may stop short of the last columns."""
        by_role = {role: cells[at] for role, at in positions.items() if at < len(cells)}
        if self.label_names and type(number := by_role.get("label")) is int:
            known = self.label_names.get(names[positions["label"]], ())
            if 0 <= number < len(known):
                by_role["label"] = ClassLabel(number, known[number])
        return Record(line, by_role, self.by_name(names, cells))

    def by_name(self, names: Sequence[str], cells: Sequence[object]) -> dict[str, object] | None:
        if not self.keeps_all:
            return None
        return dict(itertools.zip_longest(_distinct(tuple(names)), cells[: len(names)]))

    def place(self, line: int) -> str:
        return place(self.source, line)

    def recognised(self, names: Sequence[str]) -> set[str]:
        """The roles in `names`, which may be a title or a row of data and not a header at all."""
        folded = {_fold(name) for name in names} - {""}
        return {
            role
            for role, wanted in self._spellings.items()
            if not folded.isdisjoint(wanted) or self._named.get(role) in names
        }

    def is_header(self, names: Sequence[str]) -> bool:
        return self.recognised(names).issuperset(self.needed)

    def require(self, found: Collection[str], names: Collection[str], line: int) -> None:
        """Refuses a file that lacks a column which is needed, or which the user named."""
        if any(role not in found for role in self._expected):
            raise self.missing(found, names, line)

    def missing(self, found: Collection[str], names: Collection[str], line: int) -> CadanError:
        roles = [role for role in dict.fromkeys(self._expected) if role not in found]
        lacks = " and no ".join(
            f"column {self._named[role]!r}" if role in self._named else f"{role} column"
            for role in roles
        )
        shown = [repr(name[:40]) for name in names if name]
        if len(shown) > _NAMES_SHOWN:
            shown[_NAMES_SHOWN:] = ["..."]
        flags = ", ".join(f"--{'image' if role == 'caption' else role}_column" for role in roles)
        remedy = f"Say which to use with {flags}"
        if not found and not isinstance(self.source, Table):
            remedy += (
                ". If the file has no header, give those flags the columns' numbers, from 1, "
                "or add a header such as premise,hypothesis,label"
            )
        elif "premise" in roles:
            remedy += ", or pass --no_premise if the photo is the premise"
        return CadanError(
            f"{self.place(line)}: there is no {lacks}. "
            f"The columns found are {', '.join(shown) or 'none'}. {remedy}."
        )


@functools.lru_cache(maxsize=64)
def _distinct(names: tuple[str, ...]) -> tuple[str, ...]:
    """A second `note` becomes `note.1`, as in pandas, so that no cell is lost."""
    seen: dict[str, None] = {}
    for name in names:
        numbered = (f"{name}.{count}" for count in itertools.count(1))
        seen[next(n for n in numbered if n not in seen) if name in seen else name] = None
    return tuple(seen)


def _fold(name: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name[:200]).casefold()))
