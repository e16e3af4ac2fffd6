"""The rows of each sheet of an XLSX."""

import datetime
import re
import warnings
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, islice
from typing import IO, Any

from ..columns import Columns
from ..errors import Failure, Unreadable, import_extra, reading_as
from ..sources import Source
from .header import NO_HEADER, SAMPLED_ROWS, Header, find_header
from .rows import Row

_LONGEST_CELL = 32_767
_ESCAPE = re.compile(r"_x([\dA-Fa-f]{4})_")


def _shown(cell: Any) -> str:
    """As the sheet shows it: an id stored as 7 may be formatted as 007."""
    value = cell.value
    if isinstance(value, datetime.datetime | datetime.date):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is int and re.fullmatch("0+", cell.number_format or ""):
        return f"{value:0{len(cell.number_format)}}"
    return "" if value is None else _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), str(value))


def _filled_rows(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    with reading_as("a workbook"):
        # Some programs record a size that is too small.
        sheet.reset_dimensions()
        for number, row in enumerate(sheet.iter_rows(), start=1):
            if "".join(cells := [_shown(cell) for cell in row]).strip():
                yield number, cells


def _read_sheet(sheet: Any, where: str, name: str, columns: Columns) -> Iterator[Row | Failure]:
    rows = _filled_rows(sheet)
    if not (first := list(islice(rows, SAMPLED_ROWS))):
        return
    if (at := find_header([cells for _, cells in first], columns)) is None:
        raise Unreadable(NO_HEADER)
    header = Header(first[at][1])
    body = (row for row in chain(first[at + 1 :], rows) if not header.is_repeated_in(row[1]))
    for count, (number, cells) in enumerate(body, start=1):
        place = f"{where}, row {number}"
        if _LONGEST_CELL in map(len, cells):
            yield Failure(place, f"a cell is cut off at Excel's {_LONGEST_CELL:,} characters. Export CSV instead")
        elif "".join(cells[len(header.names) :]).strip():
            yield Failure(place, "it has a cell beyond the header, which may be the rest of its note")
        else:
            yield Row(place, f"{name}:{count}", header.fields(cells))


def read_workbook(stream: IO[bytes], source: Source, columns: Columns) -> Iterator[tuple[str, Iterator[Row | Failure]]]:
    """Each sheet's place and rows. A sheet goes by its number, since its name may be a patient's."""
    openpyxl = import_extra("openpyxl", "xlsx")
    # They quote cells.
    warnings.filterwarnings("ignore", module="openpyxl")
    with reading_as("a workbook"):
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
    with closing(book):
        for number, sheet in enumerate(book.worksheets, start=1):
            where, name = f"{source}, sheet {number}", source.id + f":{number}" * (number > 1)
            yield where, _read_sheet(sheet, where, name, columns)
