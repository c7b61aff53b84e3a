"""Parquet, a few rows at a time and only the columns that are used."""

from collections.abc import Iterator

import pyarrow
import pyarrow.parquet

from data_pipelines.base.errors import CadanError
from data_pipelines.readers import sources
from data_pipelines.readers.columns import Columns
from data_pipelines.readers.limits import MAX_LINE_CHARACTERS
from data_pipelines.readers.records import Row

_BATCH_ROWS = 1_024
_BATCH_ROWS_WITH_PHOTOS = 16
_TEXT = (pyarrow.string(), pyarrow.large_string())


def rows(source: sources.Source, columns: Columns) -> Iterator[Row]:
    try:
        file = pyarrow.parquet.ParquetFile(source.stream, buffer_size=2**20, pre_buffer=False)
        schema = file.schema_arrow
        positions = columns.locate(schema.names)
        columns.require(positions, schema.names, line=1)
        names = {role: schema.names[position] for role, position in positions.items()}
        _refuse_long_rows(file, {names[role] for role in names.keys() - {"image"}}, source.name)
        holds_photos = "image" in names and schema[positions["image"]].type not in _TEXT
        batches = file.iter_batches(
            _BATCH_ROWS_WITH_PHOTOS if holds_photos else _BATCH_ROWS,
            columns=list(set(names.values())),
            use_threads=False,
        )
        records = (row for batch in batches for row in batch.to_pylist(maps_as_pydicts="lossy"))
        for number, record in enumerate(records, start=1):
            yield number, {role: record[name] for role, name in names.items()}
    except (pyarrow.ArrowException, UnicodeError) as error:
        raise sources.damaged(source.name, error) from None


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
