"""Turns each record of the input into its entry: a result, or where and why it failed."""

import sys
from collections.abc import Iterable, Iterator
from typing import Any

from tqdm import tqdm

from .errors import Failure, RunError
from .job import Job
from .note import Note
from .pseudonyms import Pseudonyms, with_ids_known
from .reading.inputs import count_records
from .results import Processor
from .summary import Summary
from .workers import process_records
from .writing.formats import Format, printable

# A run stops once it has read this many records, if under this share of them were done.
_FAIR_TRIAL = 100
_LEAST_SHARE_DONE = 0.05


def report(message: str) -> None:
    """To standard error, above any progress bar."""
    tqdm.write(printable(message), file=sys.stderr)


def _finished(job: Job, note: Note, entry: dict[str, Any], pseudonyms: Pseudonyms | None) -> dict[str, Any] | Failure:
    if job.chosen_format == Format.FHIR and entry["patient"] is None:
        return Failure(note.where, "it names no patient, and a Condition needs one. Give --patient-column")
    if not job.details:
        del entry["replacements"]
    if pseudonyms:
        pseudonyms.replace(entry, note)
    return entry


def make_entries(
    job: Job,
    records: Iterable[Note | Failure],
    processor: Processor,
    pseudonyms: Pseudonyms | None,
    summary: Summary,
    *,
    is_single: bool,
) -> Iterator[dict[str, Any]]:
    """summary: of the entries before these. It counts each once the caller has dealt with it."""
    show_bar = sys.stderr.isatty() and not is_single
    total = count_records(job.inputs, job.columns) if show_bar else None
    records = (with_ids_known(each, own=bool(pseudonyms)) if isinstance(each, Note) else each for each in records)
    outcomes = process_records(records, processor, 1 if is_single else job.workers)
    for record, entry in tqdm(outcomes, total=total, initial=summary.read, unit=" notes", disable=not show_bar):
        if isinstance(record, Note) and not isinstance(entry, Failure):
            entry = _finished(job, record, entry, pseudonyms)
        if isinstance(entry, Failure):
            if is_single:
                raise RunError(f"{entry.where}: {entry.cause}.")
            report(f"Error: {entry.where}: {entry.cause}.")
            entry = entry._asdict()
        yield entry
        summary.add(entry)
        if not job.keep_going and summary.read >= _FAIR_TRIAL and summary.done < _LEAST_SHARE_DONE * summary.read:
            raise RunError(
                f"{summary.failed:,} of the first {summary.read:,} records failed, so the run stopped. "
                "Mend their cause, or give --keep-going, with --resume to keep what was done."
            )
    if not summary.done:
        raise RunError("No note could be done, so nothing was written.")
