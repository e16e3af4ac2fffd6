"""Maps offsets in a note to offsets in its redacted text."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from typing import Any


def to_redacted(start: int, end: int, replacements: Sequence[Mapping[str, Any]]) -> tuple[int, int]:
    """`replacements` is `doc._.replacements`. An edge inside an identifier widens to take its whole replacement."""
    if count := bisect_right(replacements, start, key=lambda each: each["start"]):
        last = replacements[count - 1]
        start = last["redacted_start"] if start < last["end"] else last["redacted_end"] + start - last["end"]
    if count := bisect_left(replacements, end, key=lambda each: each["start"]):
        last = replacements[count - 1]
        end = last["redacted_end"] + max(0, end - last["end"])
    return start, end
