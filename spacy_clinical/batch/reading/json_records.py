"""Records from JSON Lines, and from a JSON document of any size."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import chain, count, islice
from typing import Any

import ijson

from ..columns import Columns, find_field
from ..errors import Failure, Unreadable
from ..sources import Source
from . import limits
from .fhir import read_resource
from .header import is_text_name
from .lines import Line, Lines
from .rows import Row

Events = Iterator[tuple[str, Any]]
# A list under one of these names is read an item at a time.
_LISTS = frozenset("entry notes records data rows items results documents".split())
_ENTRY_FIELDS = frozenset("id fullUrl resource search request response link extension".split())
_STRINGS = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_STRING_OR_NAN = re.compile(f"{_STRINGS.pattern}|NaN", re.DOTALL)
_STEPS = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}


def _check_nesting(text: str) -> None:
    if text.count("[") + text.count("{") > limits.NESTING:
        depth = 0
        for bracket in re.finditer(r"[][{}]", _STRINGS.sub("", text)):
            if (depth := depth + (1 if bracket[0] in "[{" else -1)) > limits.NESTING:
                raise Unreadable(limits.TOO_DEEP)


def parse_line(line: Line) -> Any:
    if line.is_cut:
        raise Unreadable(limits.RECORD_TOO_LONG)
    # Joined files leave a byte-order mark at the start of a line.
    _check_nesting(text := line.text.strip().strip("\ufeff\x1a\0"))
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        raise Unreadable(f"it is not valid JSON (column {error.colno}). Each line must hold one whole object") from None
    except ValueError:
        raise Unreadable("it has a number too long to read") from None


def _has_text(record: Any, columns: Columns) -> bool:
    fields = record.items() if isinstance(record, dict) else ()
    return any(isinstance(value, str) and is_text_name(name, columns) for name, value in fields)


def _is_entry(record: Any) -> bool:
    return isinstance(record, dict) and bool(record) and record.keys() <= _ENTRY_FIELDS and record.keys() != {"id"}


def _members(record: dict[str, Any], columns: Columns) -> list[Any] | None:
    """The records in an object that only wraps them, as a Bundle does."""
    if "resourceType" in record:
        entries = record.get("entry", [])
        return entries if record["resourceType"] == "Bundle" and isinstance(entries, list) else None
    lists = [each for each in record.values() if isinstance(each, list) and each and isinstance(each[0], dict)]
    if len(lists) != 1 or _has_text(record, columns) or find_field(record, "text"):
        return None
    has_prose = any(isinstance(each, str) and each.count(" ") > 5 for each in record.values())
    return lists[0] if _has_text(lists[0][0], columns) or not has_prose else None


def _rows(record: Any, where: str, default_id: str, columns: Columns) -> Iterator[Row | Failure]:
    if _is_entry(record) and (record := record.get("resource")) is None:
        return
    if not isinstance(record, dict):
        yield Failure(where, 'it is not a JSON object like {"id": "1", "text": "..."}')
    elif (members := _members(record, columns)) is not None:
        for number, member in enumerate(members, start=1):
            yield from _rows(member, f"{where}, entry {number}", f"{default_id}:{number}", columns)
    elif "resourceType" in record and not isinstance(record.get("text"), str):
        try:
            yield from filter(None, [read_resource(record, where, default_id)])
        except Unreadable as error:
            yield Failure(where, str(error))
    else:
        yield Row(where, default_id, record)


def read_json_lines(lines: Lines, source: Source, columns: Columns) -> Iterator[Row | Failure]:
    for line in lines:
        if line.text.strip().strip("\ufeff\x1a\0"):
            where = f"{source}, line {line.number}"
            try:
                yield from _rows(parse_line(line), where, f"{source.id}:{line.number}", columns)
            except Unreadable as error:
                yield Failure(where, str(error))
                lines.finish(line)


class _Document:
    def __init__(self, lines: Lines, columns: Columns) -> None:
        self._columns = columns
        self._lines = lines
        self._waiting = memoryview(b"")
        self._read_of_record = 0

    def read(self, size: int) -> bytes:
        """For ijson, which takes only UTF-8."""
        if not self._waiting:
            self._waiting = memoryview(_clean(next(self._lines, Line(0, "")).text).encode(errors="replace"))
        data, self._waiting = bytes(self._waiting[:size]), self._waiting[size:]
        self._read_of_record += len(data)
        if self._read_of_record > limits.RECORD_CHARACTERS:
            raise Unreadable(f"{limits.RECORD_TOO_LONG}, so the rest was not read")
        return data

    def _build(self, event: str, value: Any, events: Events) -> Any:
        builder, depth = ijson.ObjectBuilder(), 0
        while True:
            builder.event(event, float(value) if isinstance(value, Decimal) else value)
            if (depth := depth + _STEPS.get(event, 0)) > limits.NESTING:
                raise Unreadable(f"{limits.TOO_DEEP}, so the rest was not read")
            if not depth:
                return builder.value
            event, value = next(events)

    def _items(self, events: Events) -> Iterator[Any]:
        for event, value in events:
            if event == "end_array":
                return
            yield self._build(event, value, events)

    def _object(self, events: Events) -> Iterator[Any]:
        rest: dict[str, Any] = {}
        is_wrapper = False
        while (key := next(events))[0] != "end_map":
            event, value = next(events)
            if event != "start_array" or _has_text(rest, self._columns):
                rest[key[1]] = self._build(event, value, events)
                continue
            items = self._items(events)
            first = list(islice(items, 1))
            if key[1].lower() in _LISTS and any(_is_entry(each) or _has_text(each, self._columns) for each in first):
                is_wrapper = True
                yield from chain(first, items)
            else:
                rest[key[1]] = [*first, *items]
        if not is_wrapper or _has_text(rest, self._columns):
            yield rest

    def records(self) -> Iterator[Any]:
        events = ijson.basic_parse(self, multiple_values=True, buf_size=1 << 20)
        for event, value in events:
            read = {"start_array": self._items, "start_map": self._object}.get(event)
            for record in read(events) if read else [value]:
                yield record
                self._read_of_record = 0


def _clean(text: str) -> str:
    """Mends what Python writes or allows and ijson does not. An empty result would end the document."""
    if "NaN" in text or "\t" in text:
        text = _STRING_OR_NAN.sub(lambda each: "null" if each[0] == "NaN" else each[0].replace("\t", "\\t"), text)
    return text and (text.replace("\0", "").strip("\ufeff\x1a") or " ")


def read_json_document(lines: Lines, source: Source, columns: Columns) -> Iterator[Row | Failure]:
    records = _Document(lines, columns).records()
    for number in count(1):
        where = f"{source}, record {number}"
        try:
            record = next(records)
        except StopIteration:
            return
        except (ijson.JSONError, ValueError, ArithmeticError):
            yield Failure(where, "it is not valid JSON from here on, or is cut short, so the rest was not read")
            return
        except Unreadable as error:
            yield Failure(where, str(error))
            return
        yield from _rows(record, where, f"{source.id}:{number}", columns)
