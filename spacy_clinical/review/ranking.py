"""Orders notes by the pipeline's uncertainty, in the background, so that the page need not wait for all of them."""

import hashlib
import json
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from ..batch.note import Note
from .log import open_private

_FORMAT_VERSION = 1


class Ranking:
    """Its file lets a restart go on. That holds a hash and a number for each note, and may be deleted."""

    def __init__(self, notes: Sequence[Note], measure: Callable[[Note], float], method: object, file: Path) -> None:
        """method: all else that `measure` depends on."""
        self._notes, self._measure, self._file = notes, measure, file
        self._method = json.dumps([_FORMAT_VERSION, method])
        self.scores: dict[int, float] = {}
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._rank, daemon=True)

    def _digest(self, note: Note) -> str:
        return hashlib.sha256(ascii((self._method, note.text, note.context)).encode()).hexdigest()[:24]

    def _stored(self) -> dict[str, float]:
        stored = {}
        with suppress(OSError):
            for line in self._file.read_text(encoding="ascii", errors="replace").splitlines():
                with suppress(ValueError):
                    digest, score = line.split()
                    stored[digest] = float(score)
        return stored

    def _rank(self) -> None:
        stored, digests = self._stored(), [*map(self._digest, self._notes)]
        self.scores = {key: stored[digest] for key, digest in enumerate(digests) if digest in stored}
        for key, digest in enumerate(digests):
            if self._stopping.is_set():
                return
            if digest not in stored:
                # A note that the pipeline fails on goes last, and says so when it is opened.
                stored[digest] = -1.0
                with suppress(Exception):
                    stored[digest] = round(self._measure(self._notes[key]), 3)
                    with open_private(self._file) as file:
                        file.write(f"\n{digest} {stored[digest]}".encode())
            self.scores[key] = stored[digest]

    def start(self, *, patience: float) -> None:
        """patience: the seconds to wait for it to finish."""
        self._thread.start()
        self._thread.join(patience)

    def stop(self) -> None:
        """torch aborts if Python ends while a thread is inside it."""
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join()

    def order(self) -> list[int]:
        """The least certain first, and those not ranked yet last."""
        scores = self.scores.copy()
        return sorted(range(len(self._notes)), key=lambda key: -scores.get(key, -2.0))
