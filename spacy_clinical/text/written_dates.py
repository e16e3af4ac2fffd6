"""Reads a date as it is written, and writes another day in the same spelling."""

import re
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise
from typing import NamedTuple

from .case import match_case
from .numbers import ORDINALS, ordinal_suffix

# Not the `calendar` module's, which follow the machine's locale.
_MONTHS = "january february march april may june july august september october november december".split()
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()
_SEASONS = "winter spring summer fall".split()
# Each word's field and value.
_WORDS = {
    **{name[:n]: ("month", number) for number, name in enumerate(_MONTHS, start=1) for n in (3, len(name))},
    **{name[:n]: ("weekday", number) for number, name in enumerate(_WEEKDAYS) for n in (3, len(name))},
    **{name: ("season", number) for number, name in enumerate(_SEASONS)},
    **{name: ("day", number) for number, name in enumerate(ORDINALS, start=1)},
    **{"sept": ("month", 9), "autumn": ("season", 3), "tues": ("weekday", 1), "weds": ("weekday", 2)},
    **{"thur": ("weekday", 3), "thurs": ("weekday", 3)},
}
_FILLERS = frozenset("the of in early mid late last this next day morning evening night".split())
_PART = re.compile(
    r"(?:twenty|thirty)[\s-]+[a-z]+|[0-9]{1,2}(?:st|nd|rd|th)\b|[0-9]+|[^\W0-9_]+", re.IGNORECASE | re.UNICODE
)
_TIME = re.compile(
    r"(?:(?<=\d)T|\s+(?:at\s+|@\s*)?)\d\d?:\d\d(?::\d\d(?:\.\d+)?)?\s*(?:[ap]\.?m\.?|Z|[+-]\d\d:?\d\d)?$"
    r"|(?<=^\d{8})T?\d{4}(?:\d\d(?:\.\d+)?)?(?:Z|[+-]\d{4})?$|(?<=\d)T(?:\d\d)?$",
    re.IGNORECASE,
)
_MAX_LENGTH = 60
_YEARS = range(1800, 2200)
# The orders in which fields are written, likeliest first.
_MONTH_FIRST = ["month day year", "day month year", "year month day", "month day", "day month"]
_DAY_FIRST = ["day month year", "month day year", "year month day", "day month", "month day"]
_OTHER_ORDERS = ["month year", "year month", "season year", "year", "month", "season", ""]


class _Part(NamedTuple):
    start: int
    end: int
    # Empty for a number that its place has yet to explain.
    field: str
    value: int


@dataclass(frozen=True)
class WrittenDate:
    """A day, or less: a month, a season, a year or a weekday."""

    text: str
    parts: tuple[_Part, ...]

    def get(self, field: str) -> int | None:
        return next((part.value for part in self.parts if part.field == field), None)

    @property
    def has_short_year(self) -> bool:
        return any(part.field == "year" and part.end - part.start == 2 for part in self.parts)

    @property
    def numeric_order(self) -> str | None:
        """Whether "day" or "month" comes first, where both are numbers and only one order can be meant."""
        numbers = [part for part in self.parts if self.text[part.start : part.end].isdigit()]
        is_plain = {part.field for part in numbers[:2]} == {"day", "month"} and (self.get("day") or 0) > 12
        return numbers[0].field if is_plain else None

    def year(self, as_of: date) -> int | None:
        """Two digits are the latest such year that is no more than three years off."""
        year, latest = self.get("year"), as_of.year + 3
        return latest - (latest - year) % 100 if year is not None and self.has_short_year else year

    def identity(self, as_of: date) -> tuple[int | None, ...]:
        return (self.year(as_of), self.get("month"), self.get("day") or self.get("weekday"), self.get("season"))

    def first_day(self, year: int) -> date:
        return _valid_day(year, self.get("month") or 1, self.get("day") or 1)

    def middle_day(self, year: int) -> date:
        """The day that stands for it when it is shifted."""
        if (season := self.get("season")) is not None:
            return date(year, 1 + 3 * season, 15)
        if (month := self.get("month")) is not None:
            return _valid_day(year, month, self.get("day") or 15)
        if (weekday := self.get("weekday")) is not None:
            return date.fromisocalendar(year, 26, weekday + 1)
        return date(year, 7, 2)

    def shifted(self, day: date, shift: timedelta) -> str:
        """day: the one that it stands for. A weekday moves by itself, since the year may be a guess."""
        day -= shift
        numbers = [self.text[part.start : part.end] for part in self.parts if part.field in ("month", "day")]
        numbers = [number for number in numbers if number.isdigit()]
        if any(len(number) == 1 for number in numbers):
            pads = False
        else:
            # With no single digit to show it: words and 11/12 go unpadded, and 11/12/2020 is padded.
            is_full = len(numbers) == 2 and self.get("year") is not None
            pads = is_full or any(number[0] == "0" for number in numbers) or not re.search(r"[\s/]", self.text)
        # May is its own abbreviation, and only its surroundings show which was meant.
        is_terse = bool(re.search(r"[\d/-]may|may[\d./-]|\b(?:mon|tue|wed|thu|fri|sat|sun)\b", self.text.lower()))
        text = self.text
        for part in reversed(self.parts):
            old = text[part.start : part.end]
            ahead = timedelta((part.value - shift.days - day.weekday()) % 7 if part.field == "weekday" else 0)
            new = _spell(part.field, old, day + ahead, pads or old[0] == "0", is_terse)
            text = text[: part.start] + new + text[part.end :]
        return text


def _valid_day(year: int, month: int, day: int) -> date:
    """29 February is the 28th in a year that lacks it."""
    try:
        return date(year, month, day)
    except ValueError:
        return date(year, month, day - 1)


def _spell(field: str, old: str, day: date, pads: bool, is_terse: bool) -> str:
    if field == "year":
        return str(day.year)[-len(old) :]
    if old.isdigit():
        return str(day.month if field == "month" else day.day).zfill(2 if pads else 1)
    if field == "day" and old[0].isdigit():
        return f"{day.day}{match_case(ordinal_suffix(day.day), old[-2:])}"
    new = {
        "day": ORDINALS[day.day - 1],
        "month": _MONTHS[day.month - 1],
        "weekday": _WEEKDAYS[day.weekday()],
        "season": _SEASONS[day.month % 12 // 3],
    }[field]
    is_short = field in ("month", "weekday") and old.lower() not in (*_MONTHS, *_WEEKDAYS)
    return match_case(new[:3] if is_short or (is_terse and old.lower() == "may") else new, old)


def _parts(text: str) -> list[_Part] | None:
    if re.fullmatch(r"[0-9]{8}", text):
        cuts = (0, 4, 6, 8) if int(text[:4]) in _YEARS and int(text[4:6]) <= 12 else (0, 2, 4, 8)
        return [_Part(start, end, "", int(text[start:end])) for start, end in pairwise(cuts)]
    parts = []
    for match in _PART.finditer(text):
        word = re.sub(r"[\s-]+", "-", match[0].lower())
        if word in _WORDS:
            parts.append(_Part(*match.span(), *_WORDS[word]))
        elif word[0] in "0123456789":
            parts.append(_Part(*match.span(), "" if word.isdigit() else "day", int(word.rstrip("stndrh"))))
        elif word not in _FILLERS:
            return None
    return parts


def _fits(text: str, parts: list[_Part], index: int, field: str) -> bool:
    start, end, known, value = parts[index]
    if known:
        return known == field
    is_marked_year = text[start - 1 : start] == "'"
    if field != "year":
        # A month is a number only among numbers.
        is_allowed = field == "day" or (field == "month" and not any(part.field for part in parts))
        return is_allowed and end - start <= 2 and value > 0 and not is_marked_year
    if end - start != 2:
        return value in _YEARS and end - start == 4
    if len(parts) < 3:
        return is_marked_year or (index > 0 and (value > 31 or value == 0))
    # In "March 3-15" the last number is a day.
    before = [text[left.end : right.start].strip() for left, right in pairwise(parts)]
    return index == 2 and (before[1] not in ("-", "/") or before[0] == before[1])


def _is_real(written: WrittenDate) -> bool:
    year = written.get("year")
    # Of two digits, and of no year at all, a leap year may be meant.
    year = 2000 if year is None else year + 2000 * written.has_short_year
    try:
        date(year, written.get("month") or 1, written.get("day") or 1)
    except ValueError:
        return False
    return True


def read_date(text: str, *, day_first: bool = False) -> WrittenDate | None:
    """None unless the whole text is one date, with or without a time of day."""
    if len(text) > _MAX_LENGTH or not (parts := _parts(dated := _TIME.sub("", text))):
        return None
    weekdays = [part for part in parts if part.field == "weekday"]
    rest = [part for part in parts if part.field != "weekday"]
    if len(weekdays) > 1:
        return None
    if not any(part.field for part in rest):
        separators = {dated[left.end : right.start].strip() for left, right in pairwise(rest)}
        if len(separators) > 1 or separators - {"/", "-", ".", ""}:
            return None
    for order in (*(_DAY_FIRST if day_first else _MONTH_FIRST), *_OTHER_ORDERS):
        fields = order.split()
        if len(fields) == len(rest) and all(_fits(dated, rest, *each) for each in enumerate(fields)):
            named = [part._replace(field=field) for part, field in zip(rest, fields, strict=True)]
            written = WrittenDate(text, tuple(sorted([*weekdays, *named])))
            if _is_real(written) and (not weekdays or not fields or "day" in fields):
                return written
    return None
