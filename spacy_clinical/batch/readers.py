"""Reads notes from text files and JSON Lines."""

import io
import json
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

from ..text.context import ContextError
from ..text.decoding import DecodingError, open_text
from .columns import Columns
from .errors import Failure
from .sources import Source

MAX_NOTE_CHARACTERS = 1_000_000
# JSON may spend twelve characters on one, and a record has other fields.
_MAX_LINE_CHARACTERS = 16 * MAX_NOTE_CHARACTERS
_TOO_LONG = f"the note is over the limit of {MAX_NOTE_CHARACTERS:,} characters"
_USE_JSONL = 'Save it as .jsonl, with one {"id", "text"} object a line'
_JSONL_SUFFIXES = (".jsonl", ".ndjson")
# Read as one note, a table would pool its patients' codes.
_TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".xls", ".xlsx", ".parquet")
_JSON_START = re.compile(r'\s*\{\s*"')
_SURROGATE = re.compile("[\ud800-\udfff]")


class Note(NamedTuple):
    id: str | int
    text: str
    where: str
    context: dict[str, Any]


@contextmanager
def _open(source: Source) -> Iterator[io.TextIOWrapper]:
    with open(source.path or sys.stdin.fileno(), "rb", closefd=source.path is not None) as stream:
        yield open_text(stream)


def _suffix(source: Source) -> str:
    return source.path.suffix.lower() if source.path else ""


def _parse_record(line: str, default_id: str, where: str, columns: Columns) -> Note | Failure:
    try:
        record = json.loads(line, strict=False)
    except json.JSONDecodeError as error:
        return Failure(where, f"it is not valid JSON (column {error.colno}). Each line must hold one whole object")
    except (RecursionError, ValueError):
        return Failure(where, "it is nested too deeply, or has a number too long to read")
    if not isinstance(record, dict):
        return Failure(where, 'it is not a JSON object like {"id": "1", "text": "..."}')
    fields = {name.strip().lower(): value for name, value in record.items()} | record
    text, note_id = fields.get("text"), fields.get("id")
    if not isinstance(text, str):
        return Failure(where, 'its "text" is not a string' if "text" in fields else 'it has no "text" field')
    if not isinstance(note_id, str | int | None):
        return Failure(where, 'its "id" is neither a string nor a whole number')
    if len(text) > MAX_NOTE_CHARACTERS:
        return Failure(where, _TOO_LONG)
    try:
        context = columns.context_of(fields)
    except ContextError as error:
        return Failure(where, str(error).removesuffix("."))
    return Note(default_id if note_id is None else note_id, _SURROGATE.sub("\ufffd", text), where, context)


def _read_jsonl(
    first: str, stream: io.TextIOWrapper, source: Source, number: int, columns: Columns
) -> Iterator[Note | Failure]:
    """`first` is line `number`, which has been read already."""
    line = first
    while line:
        where = f"{source}, line {number}"
        if len(line) >= _MAX_LINE_CHARACTERS:
            yield Failure(where, f"the line is over the limit of {_MAX_LINE_CHARACTERS:,} characters")
            while line and not line.endswith("\n"):
                line = stream.readline(_MAX_LINE_CHARACTERS)
        # Joined files leave a byte-order mark at the start of a line.
        elif record := line.strip().strip("\ufeff\x1a\0"):
            yield _parse_record(record, f"{source.id}:{number}", where, columns)
        line, number = stream.readline(_MAX_LINE_CHARACTERS), number + 1


def _read_stream(stream: io.TextIOWrapper, source: Source, columns: Columns) -> Iterator[Note | Failure]:
    blank = []
    for first in iter(partial(stream.readline, _MAX_LINE_CHARACTERS), ""):
        if not first.isspace():
            break
        blank.append(first)
    else:
        yield Failure(str(source), "it is empty")
        return
    # A note in a .txt file may open with a scrap of JSON, so there only a whole record counts.
    may_be_json = _suffix(source) != ".txt"
    is_record = _JSON_START.match(first) and (may_be_json or isinstance(_parse_record(first, "", "", Columns()), Note))
    if _suffix(source) in _JSONL_SUFFIXES or is_record:
        yield from _read_jsonl(first, stream, source, len(blank) + 1, columns)
        return
    text = "".join([*blank, first, stream.read(MAX_NOTE_CHARACTERS + 1)])
    if may_be_json and _JSON_START.match(text.lstrip().removeprefix("[")):
        yield Failure(str(source), f"it is a JSON document. {_USE_JSONL}")
    elif len(text) > MAX_NOTE_CHARACTERS:
        yield Failure(str(source), _TOO_LONG)
    elif any(columns):
        yield Failure(str(source), f"a text file has no columns. {_USE_JSONL}")
    else:
        yield Note(source.id, text, str(source), {})


def _read_source(source: Source, columns: Columns) -> Iterator[Note | Failure]:
    if _suffix(source) in _TABLE_SUFFIXES:
        yield Failure(str(source), f"{_suffix(source)} files cannot be read. {_USE_JSONL}")
        return
    try:
        with _open(source) as stream:
            yield from _read_stream(stream, source, columns)
    except DecodingError as error:
        yield Failure(str(source), str(error))
    except OSError as error:
        yield Failure(str(source), f"it cannot be read: {error.strerror}")


def read_inputs(sources: Sequence[Source], columns: Columns) -> Iterator[Note | Failure]:
    for source in sources:
        yield from _read_source(source, columns)


def count_records(sources: Sequence[Source]) -> int | None:
    """For a progress bar. None if a source can be read only once."""
    if not all(source.path and source.path.is_file() for source in sources):
        return None
    tables = [source for source in sources if _suffix(source) in _JSONL_SUFFIXES]
    return len(sources) - len(tables) + sum(1 for _ in read_inputs(tables, Columns()))
