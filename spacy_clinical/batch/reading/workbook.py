"""The rows of each sheet of an XLSX."""

import datetime
import re
import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import chain, islice
from typing import IO, Any

from ..columns import Columns, Faulty
from ..errors import Failure, Unreadable, import_extra, reading_as
from ..sources import Source
from .header import NO_HEADER, SAMPLED_ROWS, Header, find_header
from .rows import Row

_LONGEST_CELL = 32_767
_ESCAPE = re.compile(r"_x([\dA-Fa-f]{4})_")


def _shown(cell: Any) -> str | Faulty:
    """As the sheet shows it: an id stored as 7 may be formatted as 007."""
    value = cell.value
    if cell.data_type == "e":
        return Faulty("shows an error, as a note does that was taken for a formula")
    if isinstance(value, datetime.datetime | datetime.date):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is int and re.fullmatch("0+", cell.number_format or ""):
        return f"{value:0{len(cell.number_format)}}"
    text = "" if value is None else _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), str(value))
    if _LONGEST_CELL in (len(text), len(str(value))):
        return Faulty(f"is cut off at Excel's {_LONGEST_CELL:,} characters. Export CSV instead")
    return text


def _rows(open_sheet: Callable[[], Any]) -> Iterator[tuple[int, Any]]:
    sheet = open_sheet()
    # Some programs record a size that is too small.
    sheet.reset_dimensions()
    yield from enumerate(sheet.iter_rows(), start=1)


def _filled_rows(open_book: Callable[[bool], Any], index: int) -> Iterator[tuple[int, list[Any]]]:
    """A formula with no saved value was written by a program, often for a note that starts with "="."""
    values, formulas = (
        _rows(partial(lambda saved: open_book(saved).worksheets[index], each)) for each in (True, False)
    )
    with reading_as("a workbook"):
        for number, row in values:
            cells = [_shown(cell) for cell in row]
            if unsaved := [at for at, cell in enumerate(row) if cell.value is None and hasattr(cell, "row")]:
                written = next(each for its_number, each in formulas if its_number == number)
                for at in unsaved:
                    if written[at].data_type == "f" and row[at].data_type != "str":
                        cells[at] = Faulty("is a formula with no saved value. Store it as text")
            if "".join(map(str, cells)).strip():
                yield number, cells


def _read_sheet(
    rows: Iterator[tuple[int, list[Any]]], where: str, name: str, columns: Columns
) -> Iterator[Row | Failure]:
    if not (first := list(islice(rows, SAMPLED_ROWS))):
        return
    if (at := find_header([[*map(str, cells)] for _, cells in first], columns)) is None:
        raise Unreadable(NO_HEADER)
    header = Header([*map(str, first[at][1])])
    body = (row for row in chain(first[at + 1 :], rows) if not header.is_repeated_in(row[1]))
    for count, (number, cells) in enumerate(body, start=1):
        place = f"{where}, row {number}"
        if "".join(map(str, cells[len(header.names) :])).strip():
            yield Failure(place, "it has a cell beyond the header, which may be the rest of its note")
        else:
            yield Row(place, f"{name}:{count}", header.fields(cells))


def read_workbook(stream: IO[bytes], source: Source, columns: Columns) -> Iterator[tuple[str, Iterator[Row | Failure]]]:
    """Each sheet's place and rows. A sheet goes by its number, since its name may be a patient's."""
    openpyxl = import_extra("openpyxl", "xlsx")
    # They quote cells.
    warnings.filterwarnings("ignore", module="openpyxl")

    @cache
    def open_book(saved_values: bool) -> Any:
        return openpyxl.load_workbook(stream, read_only=True, data_only=saved_values, keep_links=False)

    with reading_as("a workbook"):
        count = len(open_book(True).worksheets)
    for index in range(count):
        where, name = f"{source}, sheet {index + 1}", source.id + f":{index + 1}" * (index > 0)
        yield where, _read_sheet(_filled_rows(open_book, index), where, name, columns)
