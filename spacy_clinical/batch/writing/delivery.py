"""Sends each part of the entries to its file, in its format."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, nullcontext
from pathlib import Path
from typing import Any, BinaryIO

from tqdm import tqdm

from ..errors import RunError, Unreadable, import_extra
from ..job import Job
from .fhir import fhir_lines
from .formats import Format, as_json_line, printable
from .staging import Staging
from .tables import csv_lines, write_parquet
from .text import FILE_WIDTH, as_text, write_folder

Entries = Iterable[dict[str, Any]]


def keep_corrections(path: Path) -> None:
    """Results can be made again, and a reviewer's work cannot."""
    if path.is_file():
        # It imports spaCy, which `--help` should not wait for.
        from ...corpora.corrections import is_corrections

        if is_corrections(path):
            raise RunError(f"{path}: it holds a review's corrections, which are never overwritten. Name another file.")


def check_writable(job: Job) -> None:
    """What would otherwise come to light only at the end of the night."""
    for path in job.files.values():
        keep_corrections(path)
        nearest = next(each for each in (path.resolve().parent, *path.resolve().parents) if each.exists())
        is_device = path.exists() and not path.is_file() and not path.is_dir()
        if not is_device and not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            raise RunError(f"{path}: it cannot be written, since {nearest} is not a folder that you may write to.")
    if job.chosen_format == Format.PARQUET:
        if not job.output and sys.stdout.isatty():
            raise RunError("Parquet cannot be shown at a terminal. Name a file with -o.")
        try:
            import_extra("pyarrow.parquet", "parquet")
        except Unreadable as error:
            raise RunError(f"{job.output or 'Standard output'}: {error}") from None


def _with_private_files(job: Job, entries: Entries, staging: Staging, stack: ExitStack) -> Iterator[dict[str, Any]]:
    """Writes what only the user may see. RETURNS: the entries that have a result."""
    opened: dict[str, BinaryIO] = {}

    def write(kind: str, record: dict[str, Any]) -> None:
        if kind in job.files:
            if kind not in opened:
                opened[kind] = stack.enter_context(staging.open(job.files[kind], private=True))
            opened[kind].write(as_json_line(record).encode())

    for entry in entries:
        if "cause" in entry:
            write("errors", entry)
            continue
        if "crosswalk" in entry:
            write("crosswalk", entry["crosswalk"])
        if "replacements" in entry:
            write("details", {"id": entry["result"]["id"], "replacements": entry["replacements"]})
        yield entry


def _lines(job: Job, entries: Entries, *, at_terminal: bool, is_single: bool) -> Iterator[str]:
    is_read = at_terminal and is_single and not job.columns.keep
    chosen = job.chosen_format or (Format.TEXT if is_read else Format.JSONL)
    results = (entry["result"] for entry in entries)
    if chosen == Format.FHIR:
        return fhir_lines(entries, as_bundle=bool(job.output and job.output.suffix.lower() == ".json"))
    if chosen == Format.TEXT:
        width = shutil.get_terminal_size().columns if at_terminal else FILE_WIDTH
        return (as_text(result, titled=not is_single, width=width) for result in results)
    return csv_lines(results) if chosen == Format.CSV else map(as_json_line, results)


def deliver(job: Job, entries: Entries, staging: Staging, *, is_single: bool) -> None:
    with ExitStack() as stack:
        done = _with_private_files(job, entries, staging, stack)
        if job.is_folder:
            write_folder(done, staging.folder(job.files["output"]))
            return
        stream = stack.enter_context(staging.open(job.output) if job.output else nullcontext(sys.stdout.buffer))
        if job.chosen_format == Format.PARQUET:
            write_parquet((entry["result"] for entry in done), stream)
        elif stream.isatty():
            for text in _lines(job, done, at_terminal=True, is_single=is_single):
                with tqdm.external_write_mode():
                    stream.write(printable(text).encode())
                    stream.flush()
        else:
            for text in _lines(job, done, at_terminal=False, is_single=is_single):
                stream.write(text.encode(errors="replace"))
        stream.flush()
