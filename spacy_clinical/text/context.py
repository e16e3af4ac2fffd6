"""What the user knows of a note: `doc._.context`, checked. No message quotes a value."""

import datetime
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from .written_dates import WrittenDate, read_date

_FIELDS = ("patient", "date", "birth_date", "sex", "setting", "known")
_PLACEHOLDERS = frozenset(
    "null nil none nan nat na unknown unk undefined missing blank empty tbd pending notavailable notapplicable "
    "notknown notlisted notprovided notgiven notrecorded notonfile unspecified unavailable anonymous redacted".split()
)

# Spelt just so, these are people.
_NAMES = frozenset("Nan NAN Nat NAT Na Nil Blank".split())


class ContextError(ValueError):
    """Its message is safe to show."""


class KnownValue(NamedTuple):
    text: str
    label: str | None = None


class Context(NamedTuple):
    patient: str | None = None
    date: datetime.date | None = None
    birth_date: datetime.date | None = None
    known: tuple[KnownValue, ...] = ()


def is_placeholder(text: str) -> bool:
    """What exports put where they have no value: NULL, Unknown, N/A, a dash, 000-00-0000."""
    if not _NAMES.isdisjoint(re.findall(r"[^\W_]+", text)):
        return False
    words = re.findall(r"[^\W_]+", text.lower())
    joined = "".join(words)
    is_filler = text == "-1" or bool(re.fullmatch(r"0+|9{4,}|x{2,}", joined))
    return is_filler or joined in _PLACEHOLDERS or set(words) <= _PLACEHOLDERS


def _as_text(value: Any, field: str) -> str:
    if isinstance(value, float) and value.is_integer():
        # A column of numbers with a gap in it is read as floats.
        value = int(value)
    if isinstance(value, bool | bytes | Mapping | list | tuple | set):
        raise ContextError(f'The context\'s "{field}" must be text or a number, not {type(value).__name__}.')
    return str(value).strip()


def known_values(known: Any, label: str | None = None) -> Iterator[KnownValue]:
    """known: a value, a list of them, or a mapping from labels to either."""
    if isinstance(known, Mapping) and label is None:
        for name, values in known.items():
            yield from known_values(values, str(name))
    elif isinstance(known, list | tuple | set | frozenset):
        for each in known:
            yield from known_values(each, label)
    elif not is_placeholder(text := _as_text(known, "known")):
        yield KnownValue(text, label)


def _whole_day(written: WrittenDate | None) -> datetime.date | None:
    if not written or written.has_short_year or not (year := written.get("year")) or not written.get("day"):
        return None
    return written.first_day(year)


def read_day(value: Any, name: str) -> datetime.date | None:
    """A day in any spelling that has only one reading."""
    if is_placeholder(text := str(value).strip()):
        return None
    try:
        return datetime.datetime.fromisoformat(text).date()
    except ValueError:
        pass
    days = {_whole_day(read_date(text, day_first=day_first)) for day_first in (False, True)}
    if len(days) > 1:
        raise ContextError(f"{name} must be a date such as 2024-03-31. This one can be read day first or month first.")
    if None in days:
        raise ContextError(f"{name} must be a date such as 2024-03-31.")
    return days.pop()


def read_context(context: Any) -> Context:
    if not isinstance(context, Mapping):
        raise ContextError(f"doc._.context must be a dict, not {type(context).__name__}.")
    if context.keys() - set(_FIELDS):
        # A misspelt "known" would leave its identifiers in.
        raise ContextError(f"doc._.context has an unknown field. Choose from: {', '.join(_FIELDS)}.")
    patient = _as_text(context.get("patient"), "patient")
    return Context(
        patient if patient.isdigit() or not is_placeholder(patient) else None,
        read_day(context.get("date"), 'The context\'s "date"'),
        read_day(context.get("birth_date"), 'The context\'s "birth_date"'),
        tuple(known_values(context.get("known"))),
    )
