"""A source's bytes, unpacked if they are gzipped."""

import gzip
import io
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any

from ..errors import Unreadable
from ..sources import Source
from . import limits

_BLOCK = 65_536


class _Filled(io.RawIOBase):
    """Reads by a function that gives whole blocks, so that a peek sees enough of a slow pipe."""

    def __init__(self, read: Callable[[int], bytes]) -> None:
        self._read = read

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._read(min(len(buffer), _BLOCK))
        buffer[: len(data)] = data
        return len(data)


def _watched(stream: IO[bytes], watch: Callable[[bytes], object]) -> io.BufferedReader:
    def read(size: int) -> bytes:
        watch(data := stream.read(size))
        return data

    return io.BufferedReader(_Filled(read))


def _unpacked(stream: io.BufferedReader) -> io.BufferedReader:
    packed = 0

    def count(data: bytes) -> None:
        nonlocal packed
        packed += len(data)

    archive = gzip.GzipFile(fileobj=_watched(stream, count))

    def read(size: int) -> bytes:
        try:
            data = archive.read(size)
        except (EOFError, gzip.BadGzipFile, zlib.error):
            raise Unreadable("the gzip is damaged or cut short, so the rest of it was not read") from None
        limits.check_expansion(packed, archive.tell())
        return data

    return io.BufferedReader(_Filled(read))


@contextmanager
def open_source(source: Source) -> Iterator[io.BufferedReader]:
    if source.path and not source.digest and source.path.exists() and not source.path.is_file():
        # A pipe in a folder would wait for ever.
        raise Unreadable("it is not a regular file")
    with open(source.path or sys.stdin.fileno(), "rb", closefd=source.path is not None) as file:
        stream = _watched(file, source.digest.update) if source.digest else file
        yield _unpacked(stream) if stream.peek(2).startswith(b"\x1f\x8b") else stream


def read_whole(stream: IO[bytes]) -> bytes:
    whole = io.BytesIO()
    while block := stream.read(_BLOCK):
        if whole.write(block) and whole.tell() > limits.BYTES_IN_MEMORY:
            raise Unreadable(
                f"it is over the limit of {limits.BYTES_IN_MEMORY:,} bytes for a document or a packed table"
            )
    return whole.getvalue()


def seekable(stream: IO[bytes]) -> IO[bytes]:
    """In memory if need be, since no note may go to a temporary file."""
    return stream if stream.seekable() else io.BytesIO(read_whole(stream))
