"""Parquet, a few rows at a time and only the columns that are used."""

import json
from collections.abc import Iterator

import pyarrow
import pyarrow.parquet

from data_pipelines.base.errors import CadanError
from data_pipelines.readers import sources
from data_pipelines.readers.columns import Columns
from data_pipelines.readers.limits import MAX_LINE_CHARACTERS
from data_pipelines.readers.records import Record

_BATCH_ROWS = 1_024
_BATCH_ROWS_WITH_PHOTOS = 16
_TEXT = (pyarrow.string(), pyarrow.large_string())


def records(source: sources.Source, columns: Columns) -> Iterator[Record]:
    try:
        file = pyarrow.parquet.ParquetFile(source.stream, buffer_size=2**20, pre_buffer=False)
        schema = file.schema_arrow
        positions = columns.locate(schema.names)
        columns.require(positions, schema.names, line=1)
        columns.label_names = _class_labels(schema)
        used = {schema.names[at] for at in positions.values()}
        names = [name for name in schema.names if columns.keeps_all or name in used]
        photo = schema[positions["image"]] if "image" in positions else None
        _refuse_long_rows(file, used - {photo.name} if photo else used, source.name)
        batches = file.iter_batches(
            _BATCH_ROWS_WITH_PHOTOS if photo and photo.type not in _TEXT else _BATCH_ROWS,
            columns=None if columns.keeps_all else names,
            use_threads=False,
        )
        positions = columns.locate(names)
        rows = (row for batch in batches for row in batch.to_pylist(maps_as_pydicts="lossy"))
        for number, row in enumerate(rows, start=1):
            yield columns.record(number, names, [row[name] for name in names], positions)
    except (pyarrow.ArrowException, UnicodeError) as error:
        raise sources.damaged(source.name, error) from None


def _class_labels(schema: pyarrow.Schema) -> dict[str, list[str]]:
    """By column, the names that Hugging Face's `datasets` stores beside its label numbers."""
    try:
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        return {
            column: [str(name) for name in feature["names"]]
            for column, feature in features.items()
            if isinstance(feature, dict) and isinstance(feature.get("names"), list)
        }
    except (AttributeError, LookupError, TypeError, ValueError):
        return {}


def _refuse_long_rows(file: pyarrow.parquet.ParquetFile, names: set[str], source: str) -> None:
    """Goes by the file's index, which gives sizes only for whole groups of rows."""
    for group in map(file.metadata.row_group, range(file.num_row_groups)):
        for column in map(group.column, range(group.num_columns)):
            limit = MAX_LINE_CHARACTERS * max(1, group.num_rows)
            if column.path_in_schema in names and column.total_uncompressed_size > limit:
                raise CadanError(
                    f"{source}: the cells of {column.path_in_schema!r} average over "
                    f"{MAX_LINE_CHARACTERS:,} bytes. Shorten them, or choose another column."
                )
