"""`spacy-clinical review`: from the user's notes to a page that is being served."""

import getpass
import os
import sys
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..batch.columns import Columns
from ..batch.entries import report
from ..batch.errors import RunError
from ..batch.finished import FinishedRun, manifest_of
from ..batch.note import Note
from ..batch.pipeline import Recipe
from ..batch.provenance import describe_pipeline
from ..batch.pseudonyms import with_ids_known
from ..batch.reading.inputs import read_inputs
from ..batch.reading.optional_columns import with_optional
from ..batch.results import Processor
from ..batch.sources import Inputs
from ..corpora.corrections import CODES, TASKS, is_corrections
from .choosing import Readable, draw, take_all
from .desk import Desk
from .inspection import Inspector
from .log import Log, beside, open_log
from .ranking import Ranking
from .server import ReviewServer

# A few notes are all ranked before the first is shown.
_SECONDS_OF_RANKING_FIRST = 8


@dataclass(frozen=True)
class Review:
    paths: list[Path]
    columns: Columns
    recipe: Recipe
    corrections: Path
    run: Path | None = None
    sample: int | None = None
    seed: int = 0
    only: str | None = None
    reviewer: str | None = None
    port: int = 0


class _CodingIfAble(Processor):
    """Even a review of identifiers stores the codes, for a coder who comes later."""

    def _needed(self) -> set[str]:
        return {"redactor"}


def _sources(review: Review) -> tuple[Inputs, Columns, FinishedRun | None]:
    """The output of a run stands for the notes that it was made from."""
    paths, output = review.paths, review.run
    if not output and len(paths) == 1 and manifest_of(paths[0]).is_file():
        paths, output = [], paths[0]
    for path in filter(is_corrections, paths):
        raise RunError(f"{path}: it holds corrections. To go on with them, name the notes, then -o {path}.")
    if output and review.columns.named:
        raise RunError("A run's manifest names its columns, so an audit takes no column flags.")
    run = FinishedRun(output) if output else None
    inputs = run.inputs(paths) if run else Inputs(paths)
    if any(
        path.resolve() in (review.corrections.resolve(), *review.corrections.resolve().parents) for path in inputs.paths
    ):
        raise RunError(
            f"{review.corrections}: it is inside the input, where it would pass for notes. Name another with -o."
        )
    return inputs, run.columns() if run else review.columns, run


def _reviewer(review: Review) -> str:
    with suppress(OSError, KeyError):
        return review.reviewer or getpass.getuser()
    raise RunError("Say who is reviewing, with --reviewer.")


def _check_for_a_mixture(review: Review, notes: list[Note], pipeline: dict[str, Any], log: Log) -> None:
    if (
        review.sample
        and log.corrections.notes
        and any(start["pipeline"] != pipeline for start in log.corrections.starts)
    ):
        raise RunError(f"{review.corrections}: it is of another pipeline or other settings. Name a new file with -o.")
    for note in notes:
        if (earlier := log.corrections.notes.get(note.id)) and earlier.text != note.text:
            raise RunError(f"{note.where}: the corrections hold another text under its id. Name a new file with -o.")
    if others := log.corrections.notes.keys() - {note.id for note in notes}:
        report(
            f"Warning: {review.corrections} also holds other notes than these ({len(others):,}), which export, "
            "evaluate and adapt will read too. To keep them apart, name a new file with -o."
        )


def _listen(port: int) -> ReviewServer:
    try:
        return ReviewServer(port)
    except OSError as error:
        raise RunError(f"Port {port} cannot be used: {error.strerror}. Choose another with --port.") from None


@contextmanager
def open_review(review: Review) -> Iterator[ReviewServer]:
    inputs, columns, run = _sources(review)
    with ExitStack() as stack:
        server = stack.enter_context(_listen(review.port))
        log = stack.enter_context(open_log(review.corrections, _reviewer(review)))
        readable = Readable(read_inputs(inputs, with_optional(columns)))
        # A person reads these notes, so no language is refused, unless the run refused it.
        recipe = review.recipe._replace(any_language=True)
        processor = run.processor(recipe) if run else _CodingIfAble(recipe)
        if review.sample:
            notes = draw(readable, review.sample, review.seed, lambda note: not processor.refusal(note))
        else:
            notes = take_all(readable)
        notes = [with_ids_known(note, own=bool(run and run.has_random_ids)) for note in notes]
        pipeline = describe_pipeline(processor)
        _check_for_a_mixture(review, notes, pipeline, log)
        if run and not run.notes <= readable.notes <= run.records:
            raise RunError(f"That run did {run.notes:,} notes, and these are {readable.notes:,}. Name the same ones.")
        has_coder = processor.component("icd_coder") is not None
        if not (tasks := [task for task in TASKS if review.only in (None, task) and (has_coder or task != CODES)]):
            raise RunError("There are no codes to review, since no coder runs.")
        sample = {"seed": review.seed, "ids": [note.id for note in notes]} if review.sample else None
        paths = [str(path.resolve()) for path in inputs.paths]
        log.append({"event": "start", "inputs": paths, "notes": readable.notes, "sample": sample, "pipeline": pipeline})
        inspector, ranking = Inspector(processor), None
        # The first note loads the terminology, which should not use up the time for ranking.
        with suppress(Exception):
            inspector(notes[0]._replace(text="Gout."))

        def uncertainty(note: Note) -> float:
            return sum(map(inspector(note, with_codes=CODES in tasks).uncertainty.__getitem__, tasks))

        if not sample:
            ranking = Ranking(notes, uncertainty, [pipeline, tasks], beside(review.corrections, "ranks"))
            stack.callback(ranking.stop)
            ranking.start(patience=_SECONDS_OF_RANKING_FIRST)
        server.desk = Desk(notes, processor, inspector, log, tasks=tasks, ranking=ranking)
        yield server


def _has_screen() -> bool:
    """Without one, `webbrowser` would start a text browser in the terminal."""
    return sys.platform in ("win32", "darwin") or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))


def serve(review: Review, *, open_browser: bool) -> None:
    """Until Ctrl-C."""
    with open_review(review) as server:
        report(f"{server.desk.progress()} Changes are saved to {review.corrections}, which holds notes.")
        report("Open this address, and keep it to yourself. Ctrl-C stops, and the same command goes on.")
        print(server.url, flush=True)
        if open_browser and sys.stdout.isatty() and _has_screen():
            threading.Thread(target=webbrowser.open, args=[server.link_for_one_use()], daemon=True).start()
        with suppress(KeyboardInterrupt):
            server.serve_forever()
        report(f"{server.desk.progress()} All changes are in {review.corrections}, for export, evaluate or adapt.")
