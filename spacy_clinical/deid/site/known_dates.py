"""Finds a known day, such as a birth date, in any spelling. One slip from it is another day, so none is allowed."""

from collections.abc import Iterable, Iterator

from ...text.written_dates import WrittenDate, read_date
from ..windows import TokenizedNote

_MAX_TOKENS = 7


def read_known_date(text: str) -> WrittenDate | None:
    """Digits alone may as well be a record number."""
    written = None if text.isdigit() else read_date(text)
    return written if written and None not in map(written.get, ("year", "month", "day")) else None


def _day(written: WrittenDate) -> tuple[int | None, ...]:
    return (written.get("year") or 0) % 100, written.get("month"), written.get("day")


class KnownDates:
    def __init__(self, dates: Iterable[WrittenDate]) -> None:
        self._days = set(map(_day, dates))

    def find(self, note: TokenizedNote) -> Iterator[tuple[int, int]]:
        """YIELDS: first token and last token."""
        for last, word in enumerate(note.words if self._days else ()):
            for first in range(max(0, last - _MAX_TOKENS), last + 1) if word.isdigit() else ():
                if note.words[first].isalnum() and self._is_known(note, first, last):
                    yield first, last

    def _is_known(self, note: TokenizedNote, first: int, last: int) -> bool:
        text = "".join(" " * bool(note.gaps[at]) + note.words[at] for at in range(first, last + 1)).strip()
        if len(text) == 6 and text.isdigit():
            text = f"{text[:2]}/{text[2:4]}/{text[4:]}"
        readings = (read_date(text, day_first=day_first) for day_first in (False, True))
        return any(written and written.get("year") is not None and _day(written) in self._days for written in readings)
