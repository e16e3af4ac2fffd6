"""Texts set aside on disk, so that memory does not grow with the size of a corpus."""

import io
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO


class Spool:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._extents: dict[int, list[tuple[int, int]]] = defaultdict(list)

    def add(self, key: int, text: str) -> None:
        self._extents[key].append((self._file.seek(0, io.SEEK_END), self._file.write(text.encode())))

    def texts(self, key: int) -> Iterator[str]:
        """In the order in which they were added."""
        for start, size in self._extents[key]:
            self._file.seek(start)
            yield self._file.read(size).decode()


@contextmanager
def open_spool() -> Iterator[Spool]:
    """Only its owner can read the file, and the operating system removes it even if the process is killed."""
    with tempfile.TemporaryFile() as file:
        yield Spool(file)
