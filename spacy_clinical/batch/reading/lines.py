"""Numbered lines of text that can be put back."""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self, TextIO

from . import limits


class Line(NamedTuple):
    number: int
    # With its end. A line over the limit comes in pieces that share a number.
    text: str

    @property
    def is_cut(self) -> bool:
        return len(self.text) >= limits.RECORD_CHARACTERS


class Lines(Iterator[Line]):
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._waiting: deque[Line] = deque()
        self._number = 1

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Line:
        if self._waiting:
            return self._waiting.popleft()
        if not (text := self._stream.readline(limits.RECORD_CHARACTERS)):
            raise StopIteration
        line = Line(self._number, text)
        self._number += text.endswith("\n")
        return line

    def put_back(self, lines: Sequence[Line]) -> None:
        self._waiting.extendleft(reversed(lines))

    def peek(self, count: int) -> list[Line]:
        """The next lines that are not blank, or fewer if they are very long."""
        taken, filled, size = [], [], 0
        for line in self:
            taken.append(line)
            filled += [line] * bool(line.text.strip())
            size += len(line.text)
            if len(filled) == count or size > limits.NOTE_CHARACTERS:
                break
        self.put_back(taken)
        return filled

    def finish(self, line: Line) -> None:
        """Pass over the rest of a line that was cut."""
        while not line.text.endswith("\n"):
            line = next(self, Line(0, "\n"))
