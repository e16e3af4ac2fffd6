"""The other half of an identifier that a line break splits in the middle of a word or number."""

from bisect import bisect_left
from collections.abc import Iterator

from ..text.spans import Identifier
from .site.vocabulary import is_familiar
from .windows import Gap, TokenizedNote


def _is_split(note: TokenizedNote, hyphen: int) -> bool:
    """Whether that token is a hyphen at a line's end, between two pieces of one word or of one number."""
    if not 0 < hyphen < len(note.words) - 1 or note.words[hyphen] != "-":
        return False
    left, right = note.words[hyphen - 1], note.words[hyphen + 1]
    if (note.gaps[hyphen], note.gaps[hyphen + 1]) != (Gap.NONE, Gap.LINE):
        return False
    if left.isdigit():
        return right.isdigit()
    is_one_word = left.isalpha() and right.isalpha() and (right.islower() or left.isupper())
    return is_one_word and not is_familiar(right.lower())


def find_wrapped_halves(note: TokenizedNote, found: list[Identifier]) -> Iterator[Identifier]:
    starts = [token.start for token in note.tokens]
    for identifier in found:
        first, after = bisect_left(starts, identifier.start), bisect_left(starts, identifier.end)
        if _is_split(note, first - 1):
            yield identifier._replace(start=starts[first - 2])
        for hyphen in (after - 1, after):
            if _is_split(note, hyphen):
                yield identifier._replace(end=note.tokens[hyphen + 1].end)
