"""The corrections file, open for appending."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

from ..batch.errors import RunError
from ..corpora.corrections import FORMAT_VERSION, Corrections, Event, is_corrections, read_corrections
from ..text.decoding import SNIFFED_BYTES, wide_encoding


def beside(path: Path, ending: str) -> Path:
    return path.with_name(f".{path.name}.{ending}")


def open_private(path: Path) -> BinaryIO:
    """For appending. A copy or a checkout may have loosened its mode."""
    file = open(path, "a+b", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115
    path.chmod(0o600)
    return file


class Log:
    def __init__(self, file: BinaryIO, corrections: Corrections, reviewer: str) -> None:
        self._file = file
        self.corrections = corrections
        self.reviewer = reviewer

    def append(self, *events: Event) -> None:
        """They are on the disk when it returns, or else none is."""
        stamp = {"reviewer": self.reviewer, "time": datetime.now(UTC).isoformat(timespec="seconds")}
        stamped = [{"format_version": FORMAT_VERSION, "event": each["event"], **stamp, **each} for each in events]
        data, size = "".join(json.dumps(each) + "\n" for each in stamped).encode(), self._file.seek(0, os.SEEK_END)
        try:
            while data:
                data = data[self._file.write(data) :]
            os.fsync(self._file.fileno())
        except OSError:
            self._file.truncate(size)
            raise
        for event in stamped:
            self.corrections.add(event)


def _end_last_line(file: BinaryIO, path: Path) -> None:
    """An editor may have dropped its line end, and a crash may have cut it short."""
    file.seek(0)
    if wide_encoding((data := file.read())[:SNIFFED_BYTES]):
        raise RunError(f"{path}: it was saved again as UTF-16. Save it as UTF-8 to go on.")
    if last := data[max(map(data.rfind, (b"\n", b"\r"))) + 1 :]:
        with suppress(ValueError):
            json.loads(last.decode("utf-8-sig", errors="replace"))
            file.write(b"\n")
            return
        file.truncate(len(data) - len(last))


@contextmanager
def open_log(path: Path, reviewer: str) -> Iterator[Log]:
    """Only one review can hold it. The lock goes with the process, however that ends."""
    if path.exists() and not (is_corrections(path) or (path.is_file() and not path.stat().st_size)):
        raise RunError(f"{path}: it is not a file of corrections. Name another with -o.")
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(beside(path, "lock"), timeout=0, mode=0o600).acquire()
    except Timeout:
        raise RunError(f"{path}: another review is writing it. Give each reviewer a file with -o.") from None
    with lock, open_private(path) as file:
        try:
            corrections = read_corrections(path)
        except ValueError as error:
            raise RunError(str(error)) from None
        _end_last_line(file, path)
        yield Log(file, corrections, reviewer)
