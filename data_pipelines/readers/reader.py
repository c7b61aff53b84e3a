"""The one way into a pair file: a format gives rows, and each row becomes a pair or a complaint."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from data_pipelines.base.errors import CadanError
from data_pipelines.readers import cells, keyed_rows, sources, text_files
from data_pipelines.readers.columns import Columns
from data_pipelines.readers.in_memory import Table
from data_pipelines.readers.labels import Labels
from data_pipelines.readers.photos import PhotoFinder
from data_pipelines.readers.records import BadRow, Pair, ReadOptions, Record, RowError
from data_pipelines.readers.spellings import PRODIGY_REFUSALS

_DEFAULTS = ReadOptions()


def read_pairs(
    source: str | os.PathLike[str] | Table,
    options: ReadOptions = _DEFAULTS,
    *,
    labelled: bool = True,
) -> Iterator[Pair | BadRow]:
    """Streams one item for each row of data, in the source's order.

    Args:
        source: A path, `-` for standard input, `hf://datasets/...`, `ARCHIVE.zip/MEMBER`,
            `BOOK.xlsx/SHEET`, or a `Table`, whose rows count from 0.
        options: Column names and the like, for a file that does not explain itself.
        labelled: If False, the file needs no labels and a row without one is still a `Pair`.

    Raises:
        CadanError: For a fault of the whole file, which may come to light after some rows.
    """
    if options.images and not options.images.is_dir():
        raise CadanError(f"--images {options.images}: no such folder. Give the photos' folder.")
    if isinstance(source, Table):
        columns = Columns(source, options, labelled=labelled)
        yield from _items(keyed_rows.records(source.items(), columns), columns, Path(), options)
        return
    with sources.open_source(os.fspath(source)) as opened:
        columns = Columns(opened.name, options, labelled=labelled)
        yield from _items(_records(opened, columns, options), columns, opened.folder, options)


def _records(source: sources.Source, columns: Columns, options: ReadOptions) -> Iterator[Record]:
    # pyarrow and openpyxl are slow to import, so only their own files wait for them.
    if source.kind == "parquet":
        from data_pipelines.readers import parquet

        return parquet.records(source, columns)
    if source.kind == "xlsx":
        from data_pipelines.readers import workbook

        return workbook.records(source, options.sheet, columns)
    return text_files.records(source, options.encoding, columns)


def _items(
    records: Iterator[Record], columns: Columns, folder: Path, options: ReadOptions
) -> Iterator[Pair | BadRow]:
    labels, photos = Labels(options.label_map), PhotoFinder(options.images or folder)
    labelled = "label" in columns.needed
    record = None
    for record in records:
        try:
            item: Pair | BadRow = _pair(record, labels, photos, options, labelled)
        except RowError as error:
            message = f"{columns.place(record.line)}: {error}"
            item = BadRow(
                record.line, _id_if_any(record.by_role), error.reason, message, _kept(record)
            )
        yield item
    if record is None:
        remedy = "" if isinstance(columns.source, Table) else " Check how it was saved."
        raise CadanError(f"{columns.source}: there are no pairs in it.{remedy}")


def _pair(
    record: Record, labels: Labels, photos: PhotoFinder, options: ReadOptions, labelled: bool
) -> Pair:
    if isinstance(row := record.by_role, RowError):
        raise row
    try:
        if (verdict := row.get("verdict")) in PRODIGY_REFUSALS:
            raise RowError(f"the row's label got the answer {verdict!r}.", "unlabelled")
        label = labels.label(row.get("label"))
    except RowError:
        if labelled:
            raise
        label = ""  # A label that nobody needs is no reason to leave a row unanswered.
    if labelled and not label:
        raise _unlabelled(cells.label(row.get("label")))
    caption = "" if "image" in row else cells.name(row.get("caption"), "image")
    photo = photos.of_image(row["image"]) if "image" in row else photos.of_caption(caption)
    may_be_empty = options.photo_alone and photo.name and not caption
    no_premise = options.no_premise or (
        may_be_empty and not cells.text(row.get("premise"), "premise")
    )
    return Pair(
        record.line,
        cells.row_id(row.get("id")),
        "" if no_premise else cells.sentence(row.get("premise"), "premise"),
        cells.sentence(row.get("hypothesis"), "hypothesis"),
        label,
        cells.name(row["group"], "group") if "group" in row else "",
        *photo,
        labels.teacher(row["teacher"]) if "teacher" in row else None,
        caption,
        _kept(record),
    )


def _kept(record: Record) -> dict[str, object]:
    kept = (record.by_name or {}).items()
    return {name: None if isinstance(cell, RowError) else cell for name, cell in kept}


def _unlabelled(written: str) -> RowError:
    remedy = f" If {written!r} is one, give it a name with --label_map={written}=NAME."
    return RowError("the row has no label." + (remedy if written else ""), "unlabelled")


def _id_if_any(row: Mapping[str, object] | RowError) -> str | int | None:
    try:
        return None if isinstance(row, RowError) else cells.row_id(row.get("id"))
    except RowError:
        return None
