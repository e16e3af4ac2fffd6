"""The later days of a list that names its month once, as in "June 10, 17 and 24"."""

import re
from collections.abc import Iterator

from ..text.spans import Identifier
from ..text.written_dates import read_date

# A number that a word follows is more often a dose or a count.
_NEXT_DAY = re.compile(
    r"(?:,? (?:and|or|&) |, ?)([12]?\d|3[01])(?:st|nd|rd|th)?(?=[.,;)](?!\d)|,\d\d?\b| (?:and|or|&) \d|[ \t\r]*$)",
    re.IGNORECASE | re.MULTILINE,
)


def find_day_lists(text: str, found: list[Identifier]) -> Iterator[Identifier]:
    """Each as one date, which no policy can parse, so that it goes whole."""
    for identifier in found:
        written = read_date(text[identifier.start : identifier.end]) if identifier.label == "DATE" else None
        if not written or not (day := written.get("day")):
            continue
        if year := written.get("year"):
            # In "June 10, 17" the year may be the second day.
            if not written.text.endswith(f", {year}") or year < day:
                continue
            day = year
        end = identifier.end
        while (match := _NEXT_DAY.match(text, end)) and int(match[1]) > day:
            day, end = int(match[1]), match.end()
        if end > identifier.end:
            yield identifier._replace(end=end)
