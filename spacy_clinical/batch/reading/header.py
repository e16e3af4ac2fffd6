"""Finds a table's header, and among its columns those of the text and the id."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from statistics import median
from typing import Any

from ..columns import REPEATED, Columns, plain_name
from ..errors import Unreadable

# How many rows are looked at, for the header and for what its columns hold.
SAMPLED_ROWS = 30
_TEXT_NAMES = frozenset(
    "text notetext note notes notebody notecontent clinicalnote clinicalnotes clinicaltext reporttext report body "
    "content narrative document documenttext transcription fulltext".split()
)
ID_NAMES = ("id", "noteid", "documentid", "docid", "reportid", "rowid")
_NAME = re.compile(r"[^\W\d][\w#/()-]{0,39}(?: [\w#/()-]{1,20}){0,2}")
_PROSE_WORDS = 6
_MOST_LISTED = 40


def is_text_name(name: str, columns: Columns) -> bool:
    return plain_name(name) == plain_name(columns.text) if columns.text else plain_name(name) in _TEXT_NAMES


def header_merit(cells: Sequence[str], columns: Columns) -> tuple[bool, bool, bool]:
    """Whether it names a text, also an id, and several columns: a title such as "Notes" does only the first."""
    names = [cell for cell in cells if 0 < len(cell.strip()) < 100]
    if not any(is_text_name(name, columns) for name in names):
        return False, False, False
    ids = {plain_name(columns.id)} if columns.id else set(ID_NAMES)
    return True, not ids.isdisjoint(map(plain_name, names)), len(names) > 1


def _looks_like_names(cells: Sequence[str], below: Sequence[str]) -> bool:
    """Such a row may be quoted in a message, so it must not be a patient's."""
    is_like_below = any(re.search(r"\d", a) and re.search(r"\d", b) for a, b in zip(cells, below, strict=False))
    return not is_like_below and all(_NAME.fullmatch(cell.strip()) for cell in cells if cell.strip())


def find_header(rows: Sequence[Sequence[str]], columns: Columns) -> int | None:
    """Its place among the first rows. With no known name, it is the first row as wide as any, if that holds names."""
    widths = [sum(bool(cell.strip()) for cell in row) for row in rows]
    merits = [header_merit(row, columns) for row in rows]
    if not any(widths):
        return None
    best = merits.index(max(merits))
    # One column of unlabelled names is left out by pandas, above its index.
    widest = next(at for at, width in enumerate(widths) if width >= max(min(2, max(widths)), max(widths) - 1))
    is_named = _looks_like_names(rows[widest], rows[widest + 1] if widest + 1 < len(rows) else ())
    is_title = not merits[best][2] and widths[widest] > 1 and is_named
    is_data = not merits[best][1] and widest < best and is_named
    if merits[best][0] and not is_title and not is_data:
        return best
    return widest if is_named else None


NO_HEADER = "it has no header row that names its columns. Add one, or name the text's with --text-column"


class Header:
    def __init__(self, cells: Sequence[str]) -> None:
        self.names = [cell.strip() for cell in cells]
        while self.names and not self.names[-1]:
            self.names.pop()
        counts = Counter(map(plain_name, self.names))
        self._repeated = {name: REPEATED for name in self.names if name and counts[plain_name(name)] > 1}

    def fields(self, cells: Sequence[Any]) -> dict[str, Any]:
        padded = [*cells, *[""] * (len(self.names) - len(cells))]
        return {name: cell for name, cell in zip(self.names, padded, strict=False) if name} | self._repeated

    def is_repeated_in(self, cells: Sequence[Any]) -> bool:
        """Joined exports repeat their header."""
        return [str(cell).strip().lstrip("\ufeff") for cell in cells[: len(self.names)]] == self.names


def listing(names: Iterable[str]) -> str:
    shown = [name if _NAME.fullmatch(name) else "?" for name in names]
    return "Its columns are: " + ", ".join(shown[:_MOST_LISTED]) + " and more" * (len(shown) > _MOST_LISTED)


def choose_text(sample: Sequence[Mapping[str, Any]]) -> str:
    """The column named `text`, or else the only one that holds prose or has a name such as `note`."""
    names = list(dict.fromkeys(name for fields in sample for name in fields))

    def words(name: str) -> float:
        cells = [cell for fields in sample if isinstance(cell := fields.get(name), str) and cell.strip()]
        return median([len(cell[:1000].split()) for cell in cells] or [0])

    exact = [name for name in names if plain_name(name) == "text"]
    known = {name for name in names if plain_name(name) in _TEXT_NAMES}
    prose = {name for name in names if words(name) >= _PROSE_WORDS}
    if len(chosen := exact[:1] or known & prose or known | prose) != 1:
        raise Unreadable(f"it is not clear which column holds the text. Choose with --text-column. {listing(names)}")
    return next(iter(chosen))
