"""From the rows of any table to notes."""

import datetime
import math
import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from itertools import chain, islice
from typing import Any, NamedTuple

from ..columns import Columns, find_field, plain_name, read_field
from ..errors import Failure, Unreadable
from ..note import Note
from .documents import read_document
from .header import ID_NAMES, SAMPLED_ROWS, choose_text, listing

NULLS = frozenset({"", "NULL", "\\N", "NaN"})
_ROUNDED = re.compile(r"\d[.,]\d+E\+\d+")
# How SQL Server and PostgreSQL export a binary column.
_HEXADECIMAL = re.compile(r"[0\\]x(?:[\dA-Fa-f]{2}){4,}+", re.ASCII)
# How exports keep a spreadsheet from dropping leading zeros.
_GUARDED = re.compile(r'="([^"]*)"')


class Row(NamedTuple):
    where: str
    default_id: str
    fields: Mapping[str, Any]
    # What FHIR says with no flag.
    context: Mapping[str, Any] | None = None
    subject: Mapping[str, Any] | None = None


def until_unreadable(rows: Iterator[Row | Failure], where: str) -> Iterator[Row | Failure]:
    """The rows before a fault still count."""
    try:
        yield from rows
    except Unreadable as error:
        yield Failure(where, str(error))


def as_data(value: Any) -> Any:
    """As JSON can hold it."""
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, Mapping):
        return {str(name): as_data(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [as_data(each) for each in value]
    if isinstance(value, str):
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return value if isinstance(value, int | float | None) else str(value)


def _read_id(value: Any, name: str, *, is_table: bool) -> str | int | None:
    if isinstance(value, float | Decimal) and not math.isinf(value):
        # A column of numbers with a gap in it is saved as floats.
        is_exact = isinstance(value, Decimal) or abs(value) < 2**53
        value = None if math.isnan(value) else int(value) if is_exact and value == int(value) else value
    if is_table and not isinstance(value, int | float | None):
        value = (value.hex() if not value.isascii() else value.decode()) if isinstance(value, bytes) else str(value)
        if _ROUNDED.fullmatch(value := value.strip()):
            raise Unreadable(f'a spreadsheet has rounded its "{name}". Export that column as text')
        return None if value in NULLS else guarded[1] if (guarded := _GUARDED.fullmatch(value)) else value
    if not isinstance(value, str | int | None):
        raise Unreadable(f'its "{name}" is neither a string nor a whole number')
    return as_data(value)


def _read_text(value: Any, name: str, *, is_table: bool) -> str:
    if is_table and isinstance(value, str) and _HEXADECIMAL.fullmatch(value):
        value = bytes.fromhex(value[2:])
    if isinstance(value, bytes):
        return read_document(value, may_be_html=True)
    if is_table and isinstance(value, str | None):
        return "" if value is None or value in NULLS else value.replace("\r\n", "\n").replace("\r", "\n")
    if not isinstance(value, str):
        raise Unreadable(
            f'its "{name}" is not a string' + '. From pandas, use orient="records"' * isinstance(value, dict)
        )
    return value


def _read_line(value: Any, name: str) -> int:
    if not (match := re.fullmatch(r"(\d{1,9})(?:\.0+)?", str(value).strip())):
        raise Unreadable(f'its "{name}" is not a whole number')
    return int(match[1])


class Layout:
    def __init__(self, sample: list[Mapping[str, Any]], columns: Columns, *, is_table: bool) -> None:
        self._columns, self._is_table = columns, is_table
        names = dict.fromkeys(name for fields in sample for name in fields)
        if is_table and (absent := [name for name in columns.named if find_field(names, name) is None]):
            raise Unreadable(f'it has no column "{absent[0]}". {listing(names)}')
        self._text = columns.text or choose_text(sample)
        is_ours = not is_table and plain_name(self._text) == "text"
        self.id = columns.id or next((name for name in ID_NAMES if is_ours or find_field(names, name)), None)
        if any(plain_name(name) == plain_name(self._text) for name in (*columns.keep, self.id or "")):
            raise Unreadable(f'its "{self._text}" holds the notes, so it can neither be kept nor be the id')
        self._id_columns = tuple(name for name in columns.keep if plain_name(name) == plain_name(self.id or ""))

    def _id_of(self, row: Row) -> str | int | None:
        if not self.id or not (self._columns.id or find_field(row.fields, self.id)):
            return None
        return _read_id(read_field(row.fields, self.id), self.id, is_table=self._is_table)

    def note(self, row: Row) -> Note:
        """Its text still has any markup, since it may be only a part."""
        columns, fields = self._columns, row.fields
        text = _read_text(read_field(fields, self._text), self._text, is_table=self._is_table)
        if (note_id := self._id_of(row)) is None and columns.line:
            raise Unreadable("it has no id, by which to join it to the rest of its note. Name one with --id-column")
        if self._is_table and not text and str(note_id).count(" ") > 1:
            raise Unreadable("it seems to be a footer, and no note")
        context, own = columns.context_of(fields), row.context or {}
        if "known" in own:
            context["known"] = [*context.get("known", ()), own["known"]]
        return Note(
            row.default_id if note_id is None else note_id,
            text,
            row.where,
            {**own, **context},
            {name: as_data(read_field(fields, name)) for name in columns.keep}
            | {name: as_data(fields[found]) for name in columns.optional if (found := find_field(fields, name))},
            self._id_columns,
            subject=None if columns.patient else row.subject,
            line=_read_line(read_field(fields, columns.line), columns.line) if columns.line else None,
        )

    def broken_part(self, row: Row) -> Note | None:
        """For a row that failed, a mark that its note must not go on without it."""
        try:
            note_id = self._id_of(row) if self._columns.line else None
        except Unreadable:
            return None
        return None if note_id is None else Note(note_id, "", row.where, line=-1)


def read_rows(
    rows: Iterator[Row | Failure], columns: Columns, where: str, *, is_table: bool
) -> Iterator[Note | Failure]:
    """is_table: whether every row has the same columns."""
    rows = until_unreadable(rows, where)
    layout = None
    while not layout and (first := list(islice(rows, SAMPLED_ROWS))):
        if sample := [row.fields for row in first if isinstance(row, Row)]:
            try:
                layout = Layout(sample, columns, is_table=is_table)
            except Unreadable as error:
                yield Failure(where, str(error))
                return
        for row in chain(first, rows if layout else ()):
            if isinstance(row, Failure):
                yield row
            elif layout:
                try:
                    yield layout.note(row)
                except Unreadable as error:
                    yield from filter(None, (Failure(row.where, str(error)), layout.broken_part(row)))
