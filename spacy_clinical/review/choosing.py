"""Which notes a review holds: all of them, or a random sample."""

import hashlib
import heapq
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from ..batch.entries import report
from ..batch.errors import Failure, RunError
from ..batch.note import Note

MOST_NOTES = 100_000
_FAILURES_SHOWN = 10


class Readable:
    """The notes among the records. It reports the rest, and counts both."""

    def __init__(self, records: Iterable[Note | Failure]) -> None:
        self._records = records
        self.notes = self.failures = 0

    def __iter__(self) -> Iterator[Note]:
        for record in self._records:
            if isinstance(record, Note):
                self.notes += 1
                yield record
                continue
            self.failures += 1
            if self.failures <= _FAILURES_SHOWN:
                report(f"Error: {record.where}: {record.cause}.")
        if not self.notes:
            raise RunError("No note could be read.")
        if self.failures:
            report(f"Left out of the review, since they could not be read: {self.failures:,} of the records.")


def take_all(notes: Iterable[Note]) -> list[Note]:
    if len(taken := list(islice(notes, MOST_NOTES + 1))) > MOST_NOTES:
        raise RunError(f"A review holds up to {MOST_NOTES:,} notes. Draw some of these with --sample.")
    return taken


def draw(notes: Iterable[Note], size: int, seed: int, is_eligible: Callable[[Note], bool]) -> list[Note]:
    """In random order, in one pass. The seed and the ids alone decide, so a larger sample extends a smaller one."""
    kept: list[tuple[bytes, int, Note]] = []
    for number, note in enumerate(notes):
        lot = hashlib.sha256(ascii((seed, str(note.id))).encode()).digest()
        if (len(kept) < size or lot > kept[0][0]) and is_eligible(note):
            (heapq.heappush if len(kept) < size else heapq.heappushpop)(kept, (lot, number, note))
    return [note for *_, note in sorted(kept, reverse=True)]
