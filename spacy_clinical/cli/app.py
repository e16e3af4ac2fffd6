"""The `spacy-clinical` command."""

from pathlib import Path
from typing import Annotated

import typer

from .. import __version__
from ..batch.cluster.run import run_on_spark
from ..batch.entries import report
from ..batch.job import Engine, Job
from ..batch.pipeline import DEFAULT_MODEL, Recipe, Task
from ..batch.run import run_job
from ..batch.sources import Inputs
from ..batch.workers import count_cores
from ..batch.writing.formats import Format
from . import flags, site
from .errors import stopping_on_errors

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


def _command(
    context: typer.Context,
    inputs: Annotated[
        list[Path],
        typer.Argument(
            metavar="INPUT",
            help="Text, CSV, TSV, XLSX, JSON, JSONL, Parquet, FHIR, DOCX, PDF or RTF files, folders, or - for "
            "standard input.",
        ),
    ],
    output: flags.Output = None,
    format: Annotated[
        Format | None, typer.Option(help="Default: by the output's extension; text for one note at a terminal.")
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Finish a run that was interrupted.")] = False,
    keep_going: Annotated[bool, typer.Option("--keep-going", help="Go on even if nearly all records fail.")] = False,
    workers: Annotated[int, typer.Option(min=0, help="Processes, of about 1 GB each. 0 is one for each core.")] = 1,
    gpu: Annotated[bool, typer.Option("--gpu", help="Run the networks on the first GPU.")] = False,
    engine: Annotated[Engine, typer.Option(help="spark goes from Parquet to a folder of Parquet.")] = Engine.LOCAL,
    text_column: flags.TextColumn = None,
    id_column: flags.IdColumn = None,
    line_column: flags.LineColumn = None,
    line_join: flags.LineJoin = None,
    any_language: Annotated[
        bool,
        flags.reading("Take notes in other languages too. More of their identifiers are missed.", "--any-language"),
    ] = False,
    keep_column: Annotated[
        list[str] | None, flags.writing("A column to copy to the results, unredacted. It can be repeated.")
    ] = None,
    ids: flags.IdChoice = None,
    crosswalk: flags.Crosswalk = None,
    details: Annotated[
        Path | None, flags.writing("Also write each replacement's label, score and offsets to this JSONL file.")
    ] = None,
    model: flags.Model = DEFAULT_MODEL,
    profile: flags.Profile = None,
    sensitivity: flags.Sensitivity = None,
    settings: flags.Settings = None,
    known_column: flags.KnownColumn = None,
    policy: flags.Policy = None,
    key_file: flags.KeyFile = None,
    as_of: flags.AsOf = None,
    patient_column: flags.PatientColumn = None,
    date_column: flags.DateColumn = None,
    birth_date_column: flags.BirthDateColumn = None,
    mode: flags.Mode = None,
    threshold: flags.Threshold = None,
    top_k: flags.TopK = None,
    setting_column: flags.SettingColumn = None,
    sex_column: flags.SexColumn = None,
) -> None:
    options, columns = flags.options_in(given := locals()), flags.columns_in(given)
    with stopping_on_errors():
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
    raise typer.Exit(1 if failed else 0)


for _task, _summary in _SUMMARIES.items():
    app.command(_task.value, help=_summary, epilog=_EPILOG)(_command)

for _site_command in (site.review, site.export, site.evaluate, site.adapt):
    app.command()(_site_command)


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
