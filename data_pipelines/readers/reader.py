"""The one way into a pair file: a format gives rows, and each row becomes a pair or a complaint."""

import os
from collections.abc import Iterator, Mapping

from data_pipelines.base.errors import CadanError
from data_pipelines.readers import cells, sources, text_files
from data_pipelines.readers.columns import Columns
from data_pipelines.readers.labels import Labels
from data_pipelines.readers.photos import Photos
from data_pipelines.readers.records import BadRow, Pair, ReadOptions, Row, RowError

_DEFAULTS = ReadOptions()


def read_pairs(
    source: str | os.PathLike[str], options: ReadOptions = _DEFAULTS, *, labelled: bool = True
) -> Iterator[Pair | BadRow]:
    """Streams one item for each row of data, in the file's order.

    Args:
        source: A path, `-` for standard input, `hf://datasets/...`, `ARCHIVE.zip/MEMBER` or
            `BOOK.xlsx/SHEET`.
        options: Column names and the like, for a file that does not explain itself.
        labelled: If False, the file needs no labels and a row without one is still a `Pair`.

    Raises:
        CadanError: For a fault of the whole file, which may come to light after some rows.
    """
    if options.images and not options.images.is_dir():
        raise CadanError(f"--images {options.images}: no such folder. Give the photos' folder.")
    labels = Labels(options.label_map)
    with sources.open_source(os.fspath(source)) as opened:
        photos = Photos(options.images or opened.folder)
        line = None
        for line, row in _rows(opened, options, labelled):
            try:
                if isinstance(row, RowError):
                    raise row
                item: Pair | BadRow = _pair(line, row, labels, photos, options.no_premise, labelled)
            except RowError as error:
                message = f"{opened.name}, line {line}: {error}"
                item = BadRow(line, _id_if_any(row), error.reason, message)
            yield item
        if line is None:
            raise CadanError(f"{opened.name}: there are no pairs in it. Check how it was saved.")


def _rows(source: sources.Source, options: ReadOptions, labelled: bool) -> Iterator[Row]:
    columns = Columns(source.name, options, labelled=labelled)
    # pyarrow and openpyxl are slow to import, so only their own files wait for them.
    if source.kind == "parquet":
        from data_pipelines.readers import parquet

        return parquet.rows(source, columns)
    if source.kind == "xlsx":
        from data_pipelines.readers import workbook

        return workbook.rows(source, options.sheet, columns)
    return text_files.rows(source, options.encoding, columns)


def _pair(
    line: int,
    row: Mapping[str, object],
    labels: Labels,
    photos: Photos,
    no_premise: bool,
    labelled: bool,
) -> Pair:
    try:
        label = labels.label(row.get("label"))
    except RowError:
        if labelled:
            raise
        label = ""  # A label that nobody needs is no reason to leave a row unanswered.
    if labelled and not label:
        raise _unlabelled(cells.text(row.get("label"), "label"))
    caption = "" if "image" in row else cells.name(row.get("caption"), "image")
    photo = photos.of_image(row["image"]) if "image" in row else photos.of_caption(caption)
    return Pair(
        line,
        cells.row_id(row.get("id")),
        "" if no_premise else cells.sentence(row.get("premise"), "premise"),
        cells.sentence(row.get("hypothesis"), "hypothesis"),
        label,
        cells.name(row["group"], "group") if "group" in row else "",
        *photo,
        labels.teacher(row["teacher"]) if "teacher" in row else None,
        caption,
    )


def _unlabelled(written: str) -> RowError:
    remedy = f" If {written!r} is one, give it a name with --label_map={written}=NAME."
    return RowError("the row has no label." + (remedy if written else ""), "unlabelled")


def _id_if_any(row: Mapping[str, object] | RowError) -> str | int | None:
    try:
        return None if isinstance(row, RowError) else cells.row_id(row.get("id"))
    except RowError:
        return None
