"""Finds and streams MIMIC's CSV tables. No error quotes a field, since a shifted one may be a note."""

import csv
import gzip
import io
import os
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ..text.decoding import DecodingError, open_text

# Far above any note, yet low enough that an unclosed quote cannot draw a whole table into memory.
_MAX_FIELD_CHARACTERS = 16_000_000
# A column with blanks comes back from pandas as floats.
_ID = re.compile(r"([0-9]{1,18})(?:\.0)?")


class Row(NamedTuple):
    path: Path
    line: int
    fields: dict[str, str]

    def error(self, cause: str) -> ValueError:
        return ValueError(f"{self.path}, line {self.line}: {cause}.")

    def optional(self, column: str) -> str | None:
        value = self.fields[column].strip()
        return None if value.upper() in ("", "NULL", "NA", "NAN", "\\N") else value

    def number(self, column: str) -> int:
        if (number := parse_id(self.fields[column])) is None:
            raise self.error(f"its {column} is not a whole number")
        return number


def parse_id(value: str) -> int | None:
    match = _ID.fullmatch(value.strip())
    return int(match[1]) if match else None


def _walk(folder: Path) -> Iterator[Path]:
    """Large downloads are often linked into place, so links are followed, each once."""
    seen = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        if (real := Path(parent).resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(parent, name) for name in sorted(files))


def find_table(folder: Path, name: str, advice: str = "Give the folder of tables from PhysioNet") -> Path:
    """`name`.csv or `name`.csv.gz in any case, in `folder` or else in just one place below it."""
    if not folder.is_dir():
        raise ValueError(f"{folder}: there is no such folder. {advice}.")
    found = [file for file in _walk(folder) if file.name.lower() in (f"{name}.csv".lower(), f"{name}.csv.gz".lower())]
    if not found:
        raise ValueError(f"{folder}: it holds no {name}.csv or {name}.csv.gz. {advice}.")
    if found[0].parent not in (folder, found[-1].parent):
        raise ValueError(f"{folder}: it holds both {found[0]} and {found[-1]}. Give a folder with only one.")
    # Of a table and its unpacked copy, the copy comes first and is quicker to read.
    return found[0]


@contextmanager
def open_table(path: Path) -> Iterator[io.TextIOWrapper]:
    try:
        with path.open("rb") as file:
            # Browsers unpack a download and keep its name, so the name proves nothing.
            is_packed = file.peek(2).startswith(b"\x1f\x8b")
            with open_text(io.BufferedReader(gzip.GzipFile(fileobj=file)) if is_packed else file) as text:
                yield text
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise ValueError(f"{path}: the gzip file is cut short or damaged. Download it again.") from None
    except DecodingError as error:
        raise ValueError(f"{path}: {error}.") from None


def _whole_lines(text: io.TextIOWrapper, path: Path) -> Iterator[str]:
    for number, line in enumerate(text, start=1):
        # A cut inside the last field can leave a valid row, with "428" for "4280".
        if not line.endswith("\n"):
            raise ValueError(
                f"{path}, line {number}: the table ends without a line break, so it seems cut short. "
                "Download it again or, if it is whole, add the line break."
            )
        yield line


def _records(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Each record that is not blank, after the line that it starts on."""
    # The limit is shared by the whole process, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), _MAX_FIELD_CHARACTERS))
    with open_table(path) as text:
        reader = csv.reader(_whole_lines(text, path), strict=True)
        line = 1
        try:
            for record in reader:
                if any(map(str.strip, record)):
                    yield line, record
                line = reader.line_num + 1
        except csv.Error as error:
            raise ValueError(f"{path}, line {line}: the table is cut short or is not CSV ({error}).") from None


def read_rows(path: Path, columns: Sequence[str]) -> Iterator[Row]:
    """The named columns, which are given in lower case, of one row at a time."""
    records = _records(path)
    header = [name.strip().lower() for name in next(records, (1, []))[1]]
    if unclear := [column for column in columns if header.count(column) != 1]:
        raise ValueError(
            f"{path}: its first line must name each column once, with commas between. "
            f"Missing or repeated: {', '.join(unclear)}."
        )
    positions = {column: header.index(column) for column in columns}
    for line, record in records:
        if len(record) != len(header):
            raise ValueError(f"{path}, line {line}: the row has {len(record)} fields, and the header {len(header)}.")
        yield Row(path, line, {column: record[position] for column, position in positions.items()})
