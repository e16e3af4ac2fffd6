"""A run: notes from the inputs, through the pipeline, to the output."""

import io
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

from tqdm import tqdm

from .columns import Columns
from .errors import Failure, RunError
from .formats import Format, as_json_line, as_text, format_of, printable
from .output import open_output
from .readers import Note, count_records, read_inputs
from .results import Options, Processed, Processor, Task
from .sources import Source, find_sources, is_among, refuse_to_overwrite

_FILE_WIDTH = 120


@dataclass(frozen=True)
class Job:
    task: Task
    inputs: Sequence[Path]
    output: Path | None
    format: Format | None
    details: Path | None
    model: str
    options: Options
    columns: Columns


def report(message: str) -> None:
    """To standard error, above any progress bar."""
    tqdm.write(printable(message), file=sys.stderr)


def _check_outputs(job: Job, sources: list[Source]) -> None:
    # The key and the known identifiers must neither be lost nor come out as a note.
    private = [Source(path, "") for path in (job.options.key_file, job.options.settings) if path]
    for file in private:
        if is_among(sources, file.path):
            raise RunError(f"{file} is among the notes. Keep keys and settings out of the input.")
    sources = [*sources, *private]
    refuse_to_overwrite(sources, job.output)
    if job.details:
        refuse_to_overwrite(sources, job.details)
    if job.output and job.details and job.output.resolve() == job.details.resolve():
        raise RunError(f"{job.output}: the details need a file of their own.")


def _standard_output() -> TextIO:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    return sys.stdout


def _writer(job: Job, stream: TextIO, *, is_single: bool) -> Callable[[dict[str, Any]], None]:
    at_terminal = stream.isatty()
    default = Format.TEXT if at_terminal and is_single else Format.JSONL
    chosen = job.format or (format_of(job.output) if job.output else default)
    width = shutil.get_terminal_size().columns if at_terminal else _FILE_WIDTH

    def write(result: dict[str, Any]) -> None:
        text = as_json_line(result) if chosen == Format.JSONL else as_text(result, titled=not is_single, width=width)
        if at_terminal:
            tqdm.write(printable(text), file=stream, end="")
        else:
            stream.write(text)

    return write


def _process(job: Job, records: Iterator[Note | Failure]) -> Iterator[Processed | Failure]:
    """The pipeline loads at the first good note, so bad input is refused at once."""
    processor = None
    for record in records:
        if isinstance(record, Failure):
            yield record
        else:
            processor = processor or Processor(job.task, job.model, job.options)
            yield processor(record)


def run_job(job: Job) -> int:
    """RETURNS (int): how many files or records failed. Raises `RunError` if none could be done."""
    sources = find_sources(job.inputs)
    _check_outputs(job, sources)
    if any(source.path is None for source in sources) and sys.stdin.isatty():
        report("Reading from the keyboard. End the note with Ctrl-D.")
    if job.options.policy == "surrogate" and not job.columns.patient:
        report("With no --patient-column, all notes count as one patient's and share one date shift.")
    done = failed = 0
    with ExitStack() as stack:
        stream = stack.enter_context(open_output(job.output)) if job.output else _standard_output()
        details = stack.enter_context(open_output(job.details, private=True)) if job.details else None
        records = read_inputs(sources, job.columns)
        ahead = list(islice(records, 2))
        is_single = len(ahead) < 2
        write = _writer(job, stream, is_single=is_single)
        show_bar = sys.stderr.isatty() and not is_single
        total = count_records(sources) if show_bar else None
        for outcome in tqdm(_process(job, chain(ahead, records)), total=total, unit=" notes", disable=not show_bar):
            if isinstance(outcome, Failure):
                message = f"{outcome.where}: {outcome.cause}."
                if is_single:
                    raise RunError(message)
                report(f"Error: {message}")
                failed += 1
            else:
                write(outcome.result)
                if details:
                    details.write(as_json_line(outcome.details))
                done += 1
        if not done:
            raise RunError("No note could be done, so nothing was written.")
        stream.flush()
    if job.output or not is_single:
        report(f"{done:,} done, {failed:,} failed." + (f" Wrote {job.output}." if job.output else ""))
    return failed
