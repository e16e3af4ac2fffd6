"""Cuts a note of any length into overlapping windows, counted in word pieces."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import accumulate, pairwise
from math import ceil

import numpy

from ..text.tokenizer import Token, find_tokens, plain
from ..text.visible import Rewritten, unwrapped, visible


class Gap(IntEnum):
    """The white space before a token. Layout says much about what is a name."""

    NONE = 0
    SPACE = 1
    WIDE = 2
    LINE = 3
    PARAGRAPH = 4


def _gap(space: str) -> Gap:
    if space in ("", " "):
        return Gap.SPACE if space else Gap.NONE
    breaks = len(f"{space}.".splitlines()) - 1
    return (Gap.WIDE, Gap.LINE, Gap.PARAGRAPH)[min(breaks, 2)]


class TokenizedNote:
    """The tokens are those that a reader sees, and their offsets are those of `text`."""

    # In training, (tokens, tags): the tags that agree with the gold.
    allowed: numpy.ndarray

    def __init__(self, text: str) -> None:
        self.text = text
        self._visible = visible(text)
        seen = self._visible.text
        tokens = find_tokens(seen)
        # Unlike `words`, these keep their accents.
        self.written_words = [token.text for token in tokens]
        self.words = [plain(word) for word in self.written_words]
        self.gaps = [_gap(seen[left.end : right.start]) for left, right in pairwise([Token("", 0, 0), *tokens])]
        if seen != text:
            tokens = [Token(word, *self._visible.to_source(start, end)) for word, start, end in tokens]
        self.tokens = tokens

    @cached_property
    def views(self) -> list[Rewritten]:
        """The texts to match patterns in: as it is seen and, if that differs, with its line wraps undone."""
        joined = unwrapped(self._visible)
        return [self._visible] if joined.text == self._visible.text else [self._visible, joined]


@dataclass(frozen=True)
class Window:
    """The network reads tokens `start` to `end`, and its answer counts for `core` alone."""

    note: TokenizedNote
    start: int
    end: int
    core: slice

    def __len__(self) -> int:
        return self.end - self.start

    @property
    def words(self) -> list[str]:
        return self.note.words[self.start : self.end]

    @property
    def written_words(self) -> list[str]:
        return self.note.written_words[self.start : self.end]

    @property
    def gaps(self) -> list[Gap]:
        return self.note.gaps[self.start : self.end]


def cut_windows(note: TokenizedNote, costs: list[int], *, size: int, margin: int, offset: int = 0) -> list[Window]:
    """Windows of at most `size` pieces whose cores hold each token once.

    costs: each token's number of pieces, none over `size - 2 * margin`.
    margin: pieces of context on each side of a core.
    offset: the first of those tokens, where they are only a stretch of the note.
    """
    offsets = [0, *accumulate(costs)]
    windows = []
    first = 0
    while first < len(costs):
        start = bisect_left(offsets, offsets[first] - margin)
        left = offsets[-1] - offsets[start]
        if left <= size:
            end = last = len(costs)
        else:
            # Even windows need the least padding. The slack covers cuts that fall short at a long token.
            count = ceil((left - 2 * margin) / (size - 2 * margin))
            width = min(size, ceil((left - 2 * margin) / count) + 2 * margin + 4)
            last = max(first + 1, bisect_right(offsets, offsets[start] + width - margin) - 1)
            end = max(last, bisect_right(offsets, offsets[start] + width) - 1)
        windows.append(Window(note, offset + start, offset + end, slice(first - start, last - start)))
        first = last
    return windows
