"""Spreads notes over processes, and gives their entries in the order of the notes."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from typing import Any

from .errors import Failure, RunError
from .note import Note
from .pipeline import Recipe
from .results import Processor

Record = Note | Failure
Outcome = dict[str, Any] | Failure

_NOTES_A_CHUNK, _CHARACTERS_A_CHUNK = 16, 8000
_NOTES_A_GPU_CHUNK, _CHARACTERS_A_GPU_CHUNK = 32, 200_000
# Enough that one long note does not leave the other workers idle.
_CHUNKS_AHEAD_A_WORKER = 32


def count_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def use_one_thread() -> None:
    """Before torch and NumPy are imported. The workers already fill the cores."""
    os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"))


@cache
def processor_for(recipe: Recipe) -> Processor:
    """Each process loads the pipeline once."""
    return Processor(recipe)


def _start_worker() -> None:
    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    use_one_thread()
    # Ctrl-C reaches the whole group, and the parent decides how to stop.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()


def _work(recipe: Recipe, notes: list[Note]) -> list[Outcome]:
    return processor_for(recipe).process(notes)


def _chunks(records: Iterable[Record], most_notes: int, most_characters: int) -> Iterator[list[Record]]:
    chunk, size = [], 0
    for record in records:
        chunk.append(record)
        size += len(record.text) if isinstance(record, Note) else 0
        if len(chunk) >= most_notes or size >= most_characters:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def _notes(chunk: list[Record]) -> list[Note]:
    return [record for record in chunk if isinstance(record, Note)]


def _paired(chunk: list[Record], outcomes: list[Outcome]) -> list[tuple[Record, Outcome]]:
    following = iter(outcomes)
    return [(record, next(following) if isinstance(record, Note) else record) for record in chunk]


def _in_workers(records: Iterable[Record], recipe: Recipe, count: int) -> Iterator[tuple[Record, Outcome]]:
    # A forked worker would inherit the output's lock, and the threads of whatever read the input.
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _start_worker)
    waiting: deque[tuple[list[Record], Future[list[Outcome]]]] = deque()
    try:
        for chunk in _chunks(records, _NOTES_A_CHUNK, _CHARACTERS_A_CHUNK):
            waiting.append((chunk, pool.submit(_work, recipe, _notes(chunk))))
            while waiting and (waiting[0][1].done() or len(waiting) > _CHUNKS_AHEAD_A_WORKER * count):
                oldest, future = waiting.popleft()
                yield from _paired(oldest, future.result())
        for oldest, future in waiting:
            yield from _paired(oldest, future.result())
    except BrokenProcessPool:
        raise RunError(
            "A worker was killed, perhaps for want of memory. Go on with --resume and fewer --workers."
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def process_records(records: Iterable[Record], processor: Processor, workers: int) -> Iterator[tuple[Record, Outcome]]:
    """Each record with its outcome. With one worker it is this process."""
    if workers > 1:
        yield from _in_workers(records, processor.recipe, workers)
        return
    for chunk in _chunks(records, _NOTES_A_GPU_CHUNK if processor.recipe.gpu else 1, _CHARACTERS_A_GPU_CHUNK):
        yield from _paired(chunk, processor.process(_notes(chunk)))
