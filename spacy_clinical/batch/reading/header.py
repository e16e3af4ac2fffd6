"""Finds a table's header, and among its columns those of the text and the id."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from statistics import median
from typing import Any

from ..columns import Columns, Faulty, plain_name
from ..errors import Unreadable

# How many rows are looked at, for the header and for what its columns hold.
SAMPLED_ROWS = 30
_SURE_NAMES = frozenset(
    "text notetext notebody notecontent clinicalnote clinicalnotes clinicaltext reporttext documenttext "
    "fulltext".split()
)
# A title or a cell may be one of these too.
_TEXT_NAMES = _SURE_NAMES | set("note notes report body content narrative document transcription".split())
ID_NAMES = ("id", "noteid", "documentid", "docid", "reportid", "rowid")
_NAME = re.compile(r"[^\W\d](?:[\w#/()-]|\.(?=\w)){0,39}(?: [\w#/()-]{1,20}){0,2}")
_PROSE_WORDS = 6
_MOST_LISTED = 40
_HEADER_WORD = re.compile(r"_|\b(?:id|date|name|mrn|text|patient)\b", re.IGNORECASE)
_REPEATED = Faulty("is the name of several columns")


def is_text_name(name: str, columns: Columns) -> bool:
    return plain_name(name) == plain_name(columns.text) if columns.text else plain_name(name) in _TEXT_NAMES


def header_merit(cells: Sequence[str], columns: Columns) -> tuple[bool, bool, bool]:
    """Whether it names a text, also an id, and surely a text among several: a title such as "Notes" does the first."""
    names = [plain_name(cell) for cell in cells if 0 < len(cell.strip()) < 100]
    if not any(is_text_name(name, columns) for name in names):
        return False, False, False
    ids = {plain_name(columns.id)} if columns.id else set(ID_NAMES)
    return True, not ids.isdisjoint(names), len(names) > 1 and bool(columns.text or _SURE_NAMES.intersection(names))


def looks_like_names(cells: Sequence[str], below: Sequence[str] = ()) -> bool:
    """Such a row may be quoted in a message, so it must not be a patient's."""
    numbered = {re.sub(r"\d+", "0", cell[:100]) for cell in cells if re.search(r"\d", cell)}
    is_like_below = not numbered.isdisjoint(re.sub(r"\d+", "0", cell[:100]) for cell in below)
    return not is_like_below and all(_NAME.fullmatch(cell.strip()) for cell in cells if cell.strip())


def find_header(rows: Sequence[Sequence[str]], columns: Columns) -> int | None:
    """Its place among the first rows."""
    widths = [sum(bool(cell.strip()) for cell in row) for row in rows]
    merits = [header_merit(row, columns) for row in rows]
    if not any(widths):
        return None
    best = max(range(len(rows)), key=lambda at: (merits[at], widths[at]))
    if any(merits[best][1:]):
        return best
    # pandas leaves out the name of its index.
    least = max(min(2, max(widths)), max(widths) - 1)
    for at, (row, below) in enumerate(pairwise(rows)):
        if widths[at] >= least and looks_like_names(row, below) and not looks_like_names(below):
            return at
    return best if merits[best][0] else None


NO_HEADER = "it has no header row that names its columns. Add one, or name the text's with --text-column"


class Header:
    def __init__(self, cells: Sequence[str]) -> None:
        self.names = [cell.strip() for cell in cells]
        while self.names and not self.names[-1]:
            self.names.pop()
        self._folded = [name.casefold() for name in self.names]
        counts = Counter(map(plain_name, self.names))
        self._repeated = {name: _REPEATED for name in self.names if name and counts[plain_name(name)] > 1}

    def fields(self, cells: Sequence[Any]) -> dict[str, Any]:
        padded = [*cells, *[""] * (len(self.names) - len(cells))]
        return {name: cell for name, cell in zip(self.names, padded, strict=False) if name} | self._repeated

    def is_repeated_in(self, cells: Sequence[Any]) -> bool:
        """Joined exports repeat their header."""
        return [str(cell)[:100].strip("\ufeff ").casefold() for cell in cells[: len(self.names)]] == self._folded


def listing(names: Collection[str]) -> str:
    """With no sign that they are a header, several words may be a patient's name."""
    is_header = any(map(_HEADER_WORD.search, names))
    shown = [name if _NAME.fullmatch(name) and (is_header or " " not in name) else "?" for name in names]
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
