"""A note's dates, each read in the light of the others."""

import re
from datetime import date
from functools import cached_property

from .note import Mention, Note
from .numbers import read_age
from .written_dates import WrittenDate, read_date

OLDEST_KEPT_AGE = 89
_OLDEST_LIVING_AGE = 120
_RANGE = re.compile(r"\s*(?:-|\bto\b|\bthrough\b|\bthru\b|\band\b)\s*", re.IGNORECASE)
_MAX_RANGE_LENGTH = 80
_BIRTH_CUE = re.compile(r"(?:d\.?o\.?b|birth|\bborn|\bb\.|\bbd\b)[^\d\n]{0,20}\s*$", re.IGNORECASE)


def _age(born: date, day: date) -> int:
    return day.year - born.year - ((day.month, day.day) < (born.month, born.day))


class DateReader:
    def __init__(self, note: Note) -> None:
        self._note = note
        self._dates = [mention for mention in note.mentions if mention.label == "DATE"]

    @cached_property
    def _is_day_first(self) -> bool:
        orders = {written.numeric_order for mention in self._dates if (written := read_date(mention.text))}
        return orders - {None} == {"day"}

    def read(self, mention: Mention) -> list[WrittenDate]:
        """One date, the two ends of a range, or none if the text cannot be parsed. The ends lack what joins them."""
        text = mention.text
        if whole := read_date(text, day_first=self._is_day_first):
            return [whole]
        for joint in _RANGE.finditer(text if len(text) <= _MAX_RANGE_LENGTH else ""):
            first, last = (
                read_date(end, day_first=self._is_day_first) for end in (text[: joint.start()], text[joint.end() :])
            )
            if first and last:
                return [first, last]
        return []

    @cached_property
    def current_year(self) -> int:
        """The year of a date that has none: that of the note's date, or else the latest in its text."""
        if self._note.context.date:
            return self._note.context.date.year
        years = [written.year(self._note.as_of) for mention in self._dates for written in self.read(mention)]
        # With no year to go by, any fixed leap year keeps the intervals and is the same on every day.
        return max(filter(None, years), default=2020)

    @cached_property
    def _ages(self) -> set[int | None]:
        return {read_age(mention.text) for mention in self._note.mentions if mention.label == "AGE"}

    def reveals_old_age(self, written: WrittenDate, mention: Mention) -> bool:
        """Whether someone born then may be over 89. Any date that old counts, since a birth need not be called one."""
        as_of = self._note.as_of
        if (year := written.year(as_of)) is None:
            return False
        age = _age(written.first_day(year), as_of)
        if age > OLDEST_KEPT_AGE:
            return True
        if not written.has_short_year or age + 100 > _OLDEST_LIVING_AGE:
            return False
        # Two digits may be of the century before.
        born = self._note.context.birth_date
        if born and born.year % 100 == year % 100:
            return born.year < year
        start = mention.identifier.start
        is_birth = bool(_BIRTH_CUE.search(self._note.text[max(0, start - 40) : start]))
        if any(stated and stated > OLDEST_KEPT_AGE for stated in self._ages):
            return is_birth or any(age + 100 - late in self._ages for late in range(2))
        return is_birth and not any(stated is not None and stated <= age + 1 for stated in self._ages)
