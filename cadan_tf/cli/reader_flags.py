"""The flags of every command that reads a pair file."""

from pathlib import Path

from absl import flags

from data_pipelines.base.errors import CadanError
from data_pipelines.readers import ReadOptions


def define() -> None:
    for role in ("premise", "hypothesis", "label"):
        flags.DEFINE_string(f"{role}_column", None, f"The {role}'s column, if its name is unusual.")
    flags.DEFINE_string("image_column", None, "The column that names photos; 'none' ignores it.")
    flags.DEFINE_string("id_column", None, "The column of row ids; 'none' ignores it.")
    flags.DEFINE_string("group_column", None, "Rows that agree in this column stay in one split.")
    flags.DEFINE_multi_string(
        "label_map", [], "Renames or merges labels: OLD=NEW,OLD=NEW. OLD=- leaves rows unlabelled."
    )
    flags.DEFINE_string("images", None, "The photos' folder. By default, the pair file's own.")
    flags.DEFINE_bool("no_premise", False, "Ignore the premise: the photo takes its place.")
    flags.DEFINE_string("encoding", None, "The pair file's encoding, if it is not detected.")
    flags.DEFINE_string("sheet", None, "The sheet of an .xlsx workbook, if several hold pairs.")


def read_options(options: flags.FlagValues) -> ReadOptions:
    return ReadOptions(
        premise_column=options.premise_column,
        hypothesis_column=options.hypothesis_column,
        label_column=options.label_column,
        image_column=options.image_column,
        id_column=options.id_column,
        group_column=options.group_column,
        label_map=_label_map(options.label_map),
        images=Path(options.images).expanduser() if options.images else None,
        no_premise=options.no_premise,
        encoding=options.encoding,
        sheet=options.sheet,
    )


def _label_map(values: list[str]) -> dict[str, str]:
    label_map: dict[str, str] = {}
    for entry in filter(str.strip, ",".join(values).split(",")):
        old, equals, new = (part.strip() for part in entry.rpartition("="))
        if not equals:
            raise CadanError(
                f"--label_map: {entry!r} is not OLD=NEW. Write it like 0=entailment,1=neutral."
            )
        if label_map.setdefault(old, new) != new:
            raise CadanError(f"--label_map gives {old!r} two new names. Keep one of them.")
    return label_map
