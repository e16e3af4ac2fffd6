"""A note as a reader sees it, with the way back to the offsets of the note as it was stored."""

import unicodedata
from bisect import bisect_right
from collections.abc import Callable

import regex

_INVISIBLE = r"[\p{Cf}\p{Default_Ignorable_Code_Point}\x00-\x08\x7f]"
# A character with its accents, or one that is not plain ASCII. Hangul in parts counts as accented.
_UNUSUAL = regex.compile(
    rf"{_INVISIBLE}|[^\s](?:{_INVISIBLE}{{0,8}}[\p{{M}}\u1160-\u11ff]){{1,8}}|[^\x00-\x7f]", regex.VERSION1
)
# A line break beside a sign that joins the parts of a number, a date or an address.
_WRAP = regex.compile(
    r"(?<=\w[-/@]|\d[.)]|@[\w.-]{0,63}\.)[ \t]{0,4}\r?\n[ \t]{0,40}(?=\w)|(?<=\w)\r?\n(?=[-/.]\d\d|@\w)"
)
_IS_INVISIBLE = regex.compile(_INVISIBLE)
_PLAIN_SIGNS = str.maketrans(
    dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2043\u2212\ufe58\ufe63", "-")
    | dict.fromkeys("\u2018\u2019\u02bc", "'")
    | dict.fromkeys("\u201c\u201d", '"')
    | dict.fromkeys("\u2044\u2215", "/")
)


class Rewritten:
    """A text in which each match of a pattern is replaced."""

    def __init__(self, source: "str | Rewritten", pattern: regex.Pattern[str], rewrite: Callable[[str], str]) -> None:
        self._earlier = source if isinstance(source, Rewritten) else None
        source = source.text if isinstance(source, Rewritten) else source
        # Each change of length, as its start in the new text and as (its end there, its start and end in the source).
        self._starts: list[int] = []
        self._changes: list[tuple[int, int, int]] = []
        parts = []
        position = length = 0
        for match in pattern.finditer(source):
            new = rewrite(match[0])
            parts += [source[position : match.start()], new]
            length += match.start() - position + len(new)
            position = match.end()
            if len(new) != len(match[0]):
                self._starts.append(length - len(new))
                self._changes.append((length, *match.span()))
        self.text: str = "".join([*parts, source[position:]])

    def _source_of(self, index: int) -> tuple[int, int]:
        if not (count := bisect_right(self._starts, index)):
            return index, index + 1
        end, source_start, source_end = self._changes[count - 1]
        return (source_start, source_end) if index < end else (source_end + index - end, source_end + index - end + 1)

    def to_source(self, start: int, end: int) -> tuple[int, int]:
        """Where a stretch that is not empty came from."""
        if self._starts:
            start, end = self._source_of(start)[0], self._source_of(end - 1)[1]
        return self._earlier.to_source(start, end) if self._earlier else (start, end)


def _as_seen(characters: str) -> str:
    seen = _IS_INVISIBLE.sub("", characters).translate(_PLAIN_SIGNS)
    folded = unicodedata.normalize("NFKC", seen)
    # Wide letters and ligatures are folded. Signs such as a half or a power would turn into digits.
    is_plain_form = folded.isspace() or seen.isalpha() or seen.isdecimal() or "\uff00" < seen < "\uff5f"
    return folded if is_plain_form else unicodedata.normalize("NFC", seen)


def visible(text: str) -> Rewritten:
    """Without invisible characters, with accents composed, and with plain hyphens, quotes, spaces and digits."""
    return Rewritten(text, _UNUSUAL, _as_seen)


def unwrapped(text: Rewritten) -> Rewritten:
    """Without the line breaks that may have split a value."""
    return Rewritten(text, _WRAP, lambda _: "")
