"""The rows of a Parquet file, a few at a time."""

from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any

from ..columns import Faulty
from ..errors import import_extra, reading_as
from ..sources import Source
from . import limits
from .header import Header
from .rows import Row

_ROWS_AT_ONCE = 64


def _values(column: Any) -> list[Any]:
    try:
        return column.to_pylist()
    except (ValueError, OverflowError):
        # Python has no nanoseconds, nor a year 0.
        with suppress(ValueError, NotImplementedError):
            return column.cast("string").to_pylist()
    return [Faulty("holds values that cannot be read")] * len(column)


def rows_of(batch: Any) -> Iterator[tuple[Any, ...]]:
    return zip(*map(_values, batch.columns), strict=True)


def read_parquet(stream: IO[bytes], source: Source) -> Iterator[Row]:
    parquet = import_extra("pyarrow.parquet", "parquet")
    number = 0
    with reading_as("Parquet"):
        # Without a buffer, a row group is read whole, and one may hold a million notes.
        file = parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
        header = Header(file.schema_arrow.names)
        for group in range(file.num_row_groups):
            layout = file.metadata.row_group(group)
            packed = sum(layout.column(each).total_compressed_size for each in range(layout.num_columns))
            limits.check_expansion(packed, layout.total_byte_size)
            for batch in file.iter_batches(_ROWS_AT_ONCE, row_groups=[group], use_threads=False):
                for cells in rows_of(batch):
                    number += 1
                    yield Row(f"{source}, row {number}", f"{source.id}:{number}", header.fields(cells))
