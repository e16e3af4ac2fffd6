"""The `spacy-clinical` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

from .. import __version__
from ..batch.cluster.run import run_on_spark
from ..batch.columns import Columns, Join
from ..batch.entries import report
from ..batch.errors import RunError
from ..batch.job import Engine, Ids, Job
from ..batch.results import DEFAULT_MODEL, Options, Recipe, Task
from ..batch.run import run_job
from ..batch.sources import Inputs
from ..batch.workers import count_cores
from ..batch.writing.formats import Format

# Typer's own tracebacks can show local variables, and so notes.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

_SUMMARIES = {
    Task.RUN: "Remove identifiers from notes and assign ICD-10-CM codes.",
    Task.REDACT: "Remove identifiers from notes.",
    Task.CODE: "Assign ICD-10-CM codes to notes, quoting redacted evidence.",
}
_EPILOG = "Exit status: 0 all done, 1 some notes failed and the rest were written, 2 nothing could be done."


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(__version__)
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """De-identify and code clinical notes, offline. No tool guarantees HIPAA compliance, and codes are suggestions."""


def _reading(text: str, *names: str) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Reading")


def _writing(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Writing")


def _finding(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Finding identifiers")


def _replacing(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Replacing them")


def _coding(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Coding")


def _command(
    context: typer.Context,
    inputs: Annotated[
        list[Path],
        typer.Argument(
            metavar="INPUT...",
            help="Text, CSV, TSV, XLSX, JSON, JSONL, Parquet, FHIR, DOCX, PDF or RTF files, folders, or - for "
            "standard input.",
        ),
    ],
    output: Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            metavar="PATH",
            help="A .jsonl, .csv, .parquet or .txt file, or a new folder. Default: standard output.",
        ),
    ] = None,
    format: Annotated[
        Format | None, typer.Option(help="Default: by the output's extension; text for one note at a terminal.")
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Finish a run that was interrupted.")] = False,
    keep_going: Annotated[bool, typer.Option("--keep-going", help="Go on even if nearly all records fail.")] = False,
    workers: Annotated[int, typer.Option(min=0, help="Processes, of about 1 GB each. 0 is one for each core.")] = 1,
    gpu: Annotated[bool, typer.Option("--gpu", help="Run the networks on the first GPU.")] = False,
    engine: Annotated[Engine, typer.Option(help="spark goes from Parquet to a folder of Parquet.")] = Engine.LOCAL,
    text_column: Annotated[str | None, _reading("The column of the notes. Default: the obvious one.")] = None,
    id_column: Annotated[
        str | None, _reading("The column of their ids. Default: one named like id or note_id.")
    ] = None,
    line_column: Annotated[str | None, _reading("The column that numbers the rows of a note that is split.")] = None,
    line_join: Annotated[
        Join | None, _reading("What goes between those rows. Default: a line end, unless they were cut at a width.")
    ] = None,
    any_language: Annotated[
        bool, _reading("Take notes in other languages too. More of their identifiers are missed.", "--any-language")
    ] = False,
    keep_column: Annotated[
        list[str] | None, _writing("A column to copy to the results, unredacted. It can be repeated.")
    ] = None,
    ids: Annotated[
        Ids | None, _writing("Of notes and patients. Default: random under safe-harbor and surrogate, or else keep.")
    ] = None,
    crosswalk: Annotated[Path | None, _writing("Where the replaced ids go. Default: beside the output.")] = None,
    details: Annotated[
        Path | None, _writing("Also write each replacement's label, score and offsets to this JSONL file.")
    ] = None,
    model: Annotated[str, typer.Option(help="The name or folder of a spaCy pipeline.")] = DEFAULT_MODEL,
    profile: Annotated[str | None, _finding("accurate (the default), or fast, which misses more.")] = None,
    sensitivity: Annotated[
        float | None, _finding("Between 0 and 1. Higher removes more identifiers, and more other words.")
    ] = None,
    settings: Annotated[
        Path | None, _finding("A TOML file of known identifiers, allowed words, patterns and labels to replace.")
    ] = None,
    known_column: Annotated[
        list[str] | None, _finding("A column whose value must go, such as a name. It can be repeated.")
    ] = None,
    policy: Annotated[
        str | None,
        _replacing(
            "tags (the default), numbered, mask, safe-harbor or surrogate. The shifted dates of surrogate do not "
            "meet Safe Harbor."
        ),
    ] = None,
    key_file: Annotated[
        Path | None, _replacing("The surrogates' secret key. Default: the variable SPACY_CLINICAL_KEY.")
    ] = None,
    as_of: Annotated[
        str | None, _replacing("The day, as 2024-03-31, on which no date may reveal an age over 89. Default: today.")
    ] = None,
    patient_column: Annotated[
        str | None, _replacing("The column of the patient's id. Each patient has surrogates of their own.")
    ] = None,
    date_column: Annotated[
        str | None, _replacing("The column of the note's date. It also chooses the edition of ICD-10-CM.")
    ] = None,
    birth_date_column: Annotated[str | None, _replacing("The column of the patient's birth date.")] = None,
    mode: Annotated[
        str | None, _coding("billing (the default): what a US coder would report. mentions: every condition named.")
    ] = None,
    threshold: Annotated[float | None, _coding("The lowest score at which a code is assigned. Default: 0.35.")] = None,
    top_k: Annotated[int | None, _coding("The most codes for a note.")] = None,
    setting_column: Annotated[
        str | None,
        _coding("The column that says outpatient, emergency or inpatient. Default: judged by the note."),
    ] = None,
    sex_column: Annotated[str | None, _coding("The column of the patient's sex, to flag codes that conflict.")] = None,
) -> None:
    options = Options(profile, sensitivity, settings, policy, key_file, as_of, mode, threshold, top_k)
    columns = Columns(
        patient=patient_column,
        date=date_column,
        birth_date=birth_date_column,
        known=known_column or (),
        sex=sex_column,
        setting=setting_column,
        text=text_column,
        id=id_column,
        line=line_column,
        keep=keep_column or (),
        join=line_join,
    )
    try:
        job = Job(
            Recipe(Task(context.command.name or ""), model, options, any_language, gpu),
            Inputs(inputs),
            columns,
            out=output,
            format=format,
            details=details,
            crosswalk=crosswalk,
            ids=ids,
            resume=resume,
            keep_going=keep_going,
            workers=workers or count_cores(),
        )
        failed = run_on_spark(job) if engine == Engine.SPARK else run_job(job)
    except BrokenPipeError:
        # Typer ends quietly when a reader such as `head` has had enough.
        raise
    except (RunError, OSError) as error:
        report(f"Error: {error}")
        raise typer.Exit(2) from None
    except Exception as error:
        # Its message may quote a note, and Python's own status, 1, would say that results were written.
        report(f"Error: the run failed with {type(error).__name__}.")
        raise typer.Exit(2) from None
    raise typer.Exit(1 if failed else 0)


for _task, _summary in _SUMMARIES.items():
    app.command(_task.value, help=_summary, epilog=_EPILOG)(_command)


@app.command("add-edition")
def add_edition_command(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", help="The official tabular list or order file: a zip, folder or file."),
    ],
    start: Annotated[
        str | None, typer.Option(help="The edition's first month, such as 2027-04. Default: by the files' names.")
    ] = None,
) -> None:
    """Add an edition of ICD-10-CM beside the others. Notes are coded in the edition of their date."""
    from ..icd.editions import add_edition, installed_editions

    try:
        added = add_edition(paths, start)
    except (ValueError, OSError) as error:
        report(f"Error: {error}")
        raise typer.Exit(2) from None
    typer.echo(f"Added {added.name}, with {len(added.tables['descriptions']):,} billable codes. The editions are:")
    for edition in installed_editions():
        typer.echo(f"{edition.name}  {edition.first_day} to {edition.last_day}")
