"""A note's dates, each read in the light of the others."""

import re
from datetime import date
from functools import cached_property

from ...text.numbers import read_age
from ...text.written_dates import WrittenDate, read_date
from ..site.vocabulary import RELATIVES
from .note import Mention, Note

OLDEST_KEPT_AGE = 89
_OLDEST_LIVING_AGE = 120
_RANGE = re.compile(r"\s*(?:-|\bto\b|\bthrough\b|\bthru\b|\band\b)\s*", re.IGNORECASE)
_MAX_RANGE_LENGTH = 80
_BIRTH_CUE = re.compile(r"(?:d\.?o\.?b|birth|\bborn|\bb\.|\bbd\b)[^\d\n]{0,20}\s*$", re.IGNORECASE)
# With no date beside it, such a caption heads a column.
_BIRTH_HEADING = re.compile(r"\b(?:d\.?o\.?b|date of birth|birth ?date)\b(?![^\d\n]{0,20}\d)", re.IGNORECASE)
_RELATIVE = rf"\b(?:{'|'.join(sorted(RELATIVES))})\b"
# Before and after an age that is a relative's, or that the patient once had.
_BEFORE_OTHER_AGE = re.compile(
    rf"{_RELATIVE}[^.;\n]*$|\b(?:at|since|from|until|by|when \w+ was)\s+(?:the\s+)?(?:age\s+)?(?:of\s+)?$",
    re.IGNORECASE,
)
_AFTER_OTHER_AGE = re.compile(rf"[\s-]*(?:\w+[\s-]+old|y/?o)\s+(?:great[\s-])?{_RELATIVE}", re.IGNORECASE)
_SHORT_UNIT = re.compile(
    r"[\s-]{0,3}(?:(hour|hr)|(day)|(week|wk)|(month|mo))s?(?:[\s-]{1,3}old|\sof\s(?:age|life))\b", re.IGNORECASE
)
_UNITS_A_YEAR = (8766, 365, 52, 12)


def years_old(mention: Mention, note: Note) -> int | None:
    """An age's span is its number alone, so 96 may be that of a 96-hour-old."""
    age, unit = read_age(mention.text), _SHORT_UNIT.match(note.text, mention.identifier.end)
    return age // _UNITS_A_YEAR[unit.lastindex - 1] if age and unit and unit.lastindex else age


def _age(born: date, day: date) -> int:
    return day.year - born.year - ((day.month, day.day) < (born.month, born.day))


class DateReader:
    def __init__(self, note: Note) -> None:
        self._note = note
        self._dates = [mention for mention in note.mentions if mention.label == "DATE"]

    @cached_property
    def _is_day_first(self) -> bool:
        dates = [written for mention in self._dates if (written := read_date(mention.text))]
        # 19/06 may be a month of 2019, and 21-03-08 may start with its year, so they yield to plainer dates.
        plain = [each for each in dates if each.get("year") and not (each.has_short_year and "-" in each.text)]
        return {written.numeric_order for written in plain or dates} - {None} == {"day"}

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
    def _present(self) -> date:
        """The note's date, or else the latest in its text."""
        dates = (written for mention in self._dates for written in self.read(mention))
        days = (written.middle_day(year) for written in dates if (year := written.year(self._note.as_of)))
        # With no year to go by, any fixed leap year keeps the intervals and is the same on every day.
        return self._note.context.date or max(days, default=date(2020, 7, 2))

    def day_of(self, written: WrittenDate, near: date | None = None) -> date:
        """The day that it stands for. One with no year is put as close as it can be to `near`, or to the present."""
        if year := written.year(self._note.as_of):
            return written.middle_day(year)
        anchor = near or self._present
        return min((written.middle_day(anchor.year + step) for step in (0, -1, 1)), key=lambda day: abs(day - anchor))

    def _text_before(self, mention: Mention) -> str:
        return self._note.text[max(0, mention.identifier.start - 40) : mention.identifier.start]

    @cached_property
    def _ages(self) -> set[int]:
        """In years. A young age that is not the patient's present one is left out: it says nothing of the birth."""
        ages = ((years_old(each, self._note), each) for each in self._note.mentions if each.label == "AGE")
        return {age for age, each in ages if age is not None and (age > OLDEST_KEPT_AGE or self._is_present_age(each))}

    def _is_present_age(self, mention: Mention) -> bool:
        is_relatives = _AFTER_OTHER_AGE.match(self._note.text, mention.identifier.end)
        return not (is_relatives or _BEFORE_OTHER_AGE.search(self._text_before(mention)))

    @cached_property
    def _has_birth_column(self) -> bool:
        return bool(_BIRTH_HEADING.search(self._note.text))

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
        # Few appointments are over a year off.
        is_birth = age < -1 or self._has_birth_column or bool(_BIRTH_CUE.search(self._text_before(mention)))
        if any(stated > OLDEST_KEPT_AGE for stated in self._ages):
            return is_birth or any(age + 100 - late in self._ages for late in range(2))
        return is_birth and not any(stated <= age + 1 for stated in self._ages)
