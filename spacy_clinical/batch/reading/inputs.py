"""Tells each file's format, by its content first and its name second, and reads its notes."""

import io
import re
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress

from ...text.decoding import SNIFFED_BYTES, DecodingError, open_text
from ..columns import Columns, find_field
from ..errors import Failure, Unreadable
from ..note import Note
from ..sources import Inputs, Source
from ..tally import Tally
from . import limits
from .delimited import is_table, read_delimited
from .documents import ZIP, is_pdf, read_document, require_text
from .joining import join_rows
from .json_records import parse_line, read_json_document, read_json_lines
from .lines import Line, Lines
from .markup import is_html_page, is_rtf, plain_text
from .office import is_workbook, open_office
from .parquet import read_parquet
from .rows import read_rows
from .streams import open_source, read_whole, seekable
from .word import read_word
from .workbook import read_workbook

Records = Iterator[Note | Failure]

_JSON_LINES = (".jsonl", ".ndjson")
_DELIMITED = (".csv", ".tsv", ".tab", ".psv")
_HTML = (".html", ".htm", ".xhtml")
# With one of these names and another content, a file is damaged, and must not pass for a note.
_BINARY = {".pdf": "a PDF", ".docx": "DOCX", ".xlsx": "XLSX", ".xls": "XLSX", ".parquet": "Parquet"}
_LINES_SEEN = 8
_JSON_START = re.compile(r'\s*(?:\[\s*)?\{\s*"')


def _one_note(text: str, source: Source, columns: Columns) -> Records:
    if columns.named:
        raise Unreadable("it is one document, and has no columns. Read it in a run with no column flags")
    yield Note(source.id, require_text(text), str(source), is_file=True)


def _as_object(line: Line) -> dict[str, object] | None:
    with suppress(Unreadable):
        return record if isinstance(record := parse_line(line), dict) else None
    return None


def _text_format(first: list[Line], source: Source, columns: Columns) -> str:
    start = "".join(line.text[:1000] for line in first[:3])
    if source.suffix in _JSON_LINES:
        is_list = start.lstrip().startswith("[") and _JSON_START.match(start)
        return "json" if is_list else "json lines"
    if source.suffix in _DELIMITED:
        return "delimited"
    if source.suffix == ".json" or _JSON_START.match(start):
        record = _as_object(first[0])
        is_fhir = '"resourceType"' in start
        # A note in a .txt file may open with a scrap of JSON, so there only a whole record counts.
        if source.suffix != ".txt" or is_fhir or (record and find_field(record, columns.text or "text")):
            is_open = first[0].text.rstrip().endswith(("[", "{", ",")) or start.lstrip().startswith("[")
            return "json lines" if record or (not is_open and any(map(_as_object, first[1:3]))) else "json"
    is_markup = is_rtf(start) or is_html_page(start)
    return "delimited" if not is_markup and (columns.named or is_table(first)) else "note"


def _read_note(lines: Lines, source: Source, start: str) -> str:
    is_html = source.suffix in _HTML or is_html_page(start)
    most = limits.RECORD_CHARACTERS if is_html or is_rtf(start) else limits.NOTE_CHARACTERS
    text = io.StringIO()
    for line in lines:
        if text.write(line.text) and text.tell() > most:
            raise Unreadable(limits.NOTE_TOO_LONG)
    return plain_text(text.getvalue(), may_be_html=is_html)


def _read_text(lines: Lines, source: Source, columns: Columns) -> Records:
    if not (first := lines.peek(_LINES_SEEN)):
        raise Unreadable("it is empty")
    kind = _text_format(first, source, columns)
    if kind == "note" and source.suffix in _BINARY and not is_rtf(first[0].text):
        raise Unreadable(f"it is not {_BINARY[source.suffix]}, in spite of its name")
    if kind == "note":
        yield from _one_note(_read_note(lines, source, first[0].text), source, columns)
    elif kind == "delimited":
        yield from read_rows(read_delimited(lines, source, columns), columns, str(source), is_table=True)
    else:
        rows = (read_json_lines if kind == "json lines" else read_json_document)(lines, source, columns)
        yield from read_rows(rows, columns, str(source), is_table=False)


def _read_stream(stream: io.BufferedReader, source: Source, columns: Columns) -> Records:
    head = stream.peek(SNIFFED_BYTES)
    if is_pdf(head):
        yield from _one_note(read_document(read_whole(stream)), source, columns)
    elif head.startswith(b"PAR1\x15"):
        yield from read_rows(read_parquet(seekable(stream), source), columns, str(source), is_table=True)
    elif head.startswith(ZIP):
        archive = open_office(whole := seekable(stream))
        if is_workbook(archive):
            for where, rows in read_workbook(whole, source, columns):
                yield from read_rows(rows, columns, where, is_table=True)
        else:
            yield from _one_note(plain_text(read_word(archive), may_be_html=False), source, columns)
    else:
        yield from _read_text(Lines(open_text(stream, allow_rtf=True)), source, columns)


def _read_source(source: Source, columns: Columns) -> Records:
    has_records = False
    try:
        with open_source(source) as stream:
            for record in _read_stream(stream, source, columns):
                has_records = True
                yield record
        # Spark writes a part for each empty partition.
        if not has_records and source.suffix != ".parquet":
            raise Unreadable("it holds no notes")
    except (Unreadable, DecodingError) as error:
        yield Failure(str(source), str(error))
    except OSError as error:
        yield Failure(str(source), f"it cannot be read: {error.strerror}")
    except Exception as error:
        # The message is left out because it may quote the file.
        yield Failure(str(source), f"the reader failed with {type(error).__name__}, so the rest was not read")


def read_sources(sources: Iterable[Source], columns: Columns) -> Records:
    return (record for source in sources for record in _read_source(source, columns))


def _finished(note: Note, seen: Tally, columns: Columns) -> Note | Failure:
    if seen.add(note.id) > 1:
        advice = "A note's rows must be together in a stream" if columns.line else "Use --id-column, or --line-column"
        return Failure(note.where, f"an earlier note has the same id. {advice}")
    try:
        return note if note.is_file else note._replace(text=plain_text(note.text))
    except Unreadable as error:
        return Failure(note.where, str(error))


def read_inputs(inputs: Inputs, columns: Columns) -> Records:
    """The same input always gives the same records in the same order, which resuming relies on."""
    records = read_sources(inputs, columns)
    if columns.line:
        # A note's rows may run on into the next file.
        records = join_rows(records, read_sources(inputs, columns) if inputs.can_be_read_again else None, columns.join)
    with closing(Tally()) as seen:
        yield from (_finished(record, seen, columns) if isinstance(record, Note) else record for record in records)


def count_records(inputs: Inputs, columns: Columns) -> int | None:
    """For a progress bar. None if that is not known."""
    if not inputs.can_be_read_again or columns.line:
        return None
    tables = (*_JSON_LINES, *_DELIMITED, ".json", ".xlsx", ".parquet")
    return sum(sum(1 for _ in _read_source(each, columns)) if each.suffix in tables else 1 for each in inputs)
