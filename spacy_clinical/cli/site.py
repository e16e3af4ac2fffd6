"""The commands with which a site corrects, measures and adapts. Each imports its work late, to keep `--help` quick."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from ..batch.columns import Columns
from ..batch.entries import report
from ..batch.errors import RunError
from ..batch.job import Job
from ..batch.pipeline import DEFAULT_MODEL, Options, Recipe, Task
from ..batch.sources import Inputs
from ..batch.writing.formats import Format, printable
from ..batch.writing.staging import require_new_folder
from . import flags
from .errors import stopping_on_errors


class Part(StrEnum):
    IDENTIFIERS = "identifiers"
    CODES = "codes"


class ExportFormat(StrEnum):
    JSONL = "jsonl"
    TEXT = "text"
    CSV = "csv"
    PARQUET = "parquet"
    BRAT = "brat"
    I2B2 = "i2b2"


GoldPaths = Annotated[
    list[Path],
    typer.Argument(metavar="GOLD", help="Corrections, a folder of brat or i2b2 XML, or a table of notes and codes."),
]
CodesColumn = Annotated[
    list[str] | None, flags.reading("A table's column of codes. It can be repeated. Default: one named like codes.")
]


def review(
    notes: Annotated[
        list[Path], typer.Argument(metavar="NOTES", help="Any input of run, or the output of a finished run.")
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The corrections. If the file exists, the review goes on.")
    ] = Path("corrections.jsonl"),
    sample: Annotated[
        int | None, typer.Option(min=1, max=100_000, help="Draw this many notes at random, for an audit.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Of that draw.")] = 0,
    run: Annotated[
        Path | None, typer.Option(help="The output of a finished run on these notes, whose settings are taken.")
    ] = None,
    only: Annotated[Part | None, typer.Option(help="Review one of the two. Default: both.")] = None,
    reviewer: Annotated[str | None, typer.Option(help="Saved with each change. Default: your login.")] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="On 127.0.0.1. 0 takes a free one.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page, as well as printing its address.")] = True,
    model: flags.Model = DEFAULT_MODEL,
    text_column: flags.TextColumn = None,
    id_column: flags.IdColumn = None,
    line_column: flags.LineColumn = None,
    line_join: flags.LineJoin = None,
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
    """Check and correct identifiers and codes, on a page that only this machine can open."""
    options, columns = flags.options_in(given := locals()), flags.columns_in(given)
    with stopping_on_errors():
        from ..review.session import Review, serve

        recipe = Recipe(Task.RUN, model, options)
        serve(Review(notes, columns, recipe, output, run, sample, seed, only, reviewer, port), open_browser=browser)


def export(
    corrections: Annotated[Path, typer.Argument(help="The file that review wrote.")] = Path("corrections.jsonl"),
    output: flags.Output = None,
    format: Annotated[
        ExportFormat | None,
        typer.Option(help="Default: by the output's extension. brat and i2b2 write a folder, and are NOT redacted."),
    ] = None,
    policy: Annotated[str | None, typer.Option(help="As for run. Default: that of the review.")] = None,
    key_file: flags.KeyFile = None,
    as_of: flags.AsOf = None,
    ids: flags.IdChoice = None,
    crosswalk: flags.Crosswalk = None,
) -> None:
    """Write the reviewed notes: redacted as corrected, or as brat or i2b2 XML."""
    options = flags.options_in(locals())
    with stopping_on_errors():
        inputs = Inputs([corrections])
        from ..review.export import export_redacted, export_spans

        if format not in (ExportFormat.BRAT, ExportFormat.I2B2):
            recipe, chosen = Recipe(Task.RUN, options=options), Format(format) if format else None
            export_redacted(Job(recipe, inputs, Columns(), output, chosen, crosswalk=crosswalk, ids=ids))
        elif output in (None, "-"):
            raise RunError(f"{format} is a folder of files. Name a new one with -o.")
        elif any((*options, ids, crosswalk)):
            raise RunError(f"{format} is not redacted, so it takes no option but -o.")
        else:
            export_spans(corrections, Path(output or ""), format)


def evaluate(
    gold: GoldPaths,
    output: Annotated[
        list[Path] | None,
        typer.Option("--output", "-o", help="A one-page .html report, or .json for its figures. It can be repeated."),
    ] = None,
    random_sample: Annotated[
        bool, typer.Option("--random-sample", help="You drew these notes at random, so intervals are given.")
    ] = False,
    as_shown: Annotated[
        bool, typer.Option("--as-shown", help="Score what the reviewer was shown, and run no pipeline.")
    ] = False,
    model: flags.Model = DEFAULT_MODEL,
    codes_column: CodesColumn = None,
    text_column: flags.TextColumn = None,
    id_column: flags.IdColumn = None,
    line_column: flags.LineColumn = None,
    line_join: flags.LineJoin = None,
    profile: flags.Profile = None,
    sensitivity: flags.Sensitivity = None,
    settings: flags.Settings = None,
    known_column: flags.KnownColumn = None,
    patient_column: flags.PatientColumn = None,
    date_column: flags.DateColumn = None,
    mode: flags.Mode = None,
    threshold: flags.Threshold = None,
    top_k: flags.TopK = None,
    setting_column: flags.SettingColumn = None,
) -> None:
    """Score a pipeline on your own labelled notes."""
    options, columns = flags.options_in(given := locals()), flags.columns_in(given)
    with stopping_on_errors():
        if as_shown and (options != Options() or model != DEFAULT_MODEL):
            raise RunError("--as-shown runs no pipeline, so it takes none of a pipeline's options.")
        from ..corpora.gold import read_gold
        from ..evaluation.audit import run
        from ..evaluation.audit.report import as_lines

        run.check_outputs(output or (), gold)
        recipe = None if as_shown else Recipe(Task.RUN, model, options)
        figures = run.evaluate(read_gold(gold, columns, codes_column or ()), recipe, is_random=random_sample)
        typer.echo(printable("\n".join(as_lines(figures)).strip()))
        run.write_reports(figures, output or ())
        report(f"Wrote {', '.join(map(str, output))}." if output else "-o report.html would write a one-page report.")


def adapt(
    gold: GoldPaths,
    output: Annotated[Path, typer.Option("--output", "-o", help="A new folder for the pipeline.")],
    only: Annotated[Part | None, typer.Option(help="Adapt one component. Default: all that GOLD labels.")] = None,
    holdout: Annotated[
        float, typer.Option(min=0, max=0.9, help="The share of the notes that is kept out of training, to measure it.")
    ] = 0.2,
    steps: Annotated[
        int | None, typer.Option(min=1, help="Updates of each network. Default: by the amount of text.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Of the held-out part and of the training.")] = 0,
    model: Annotated[str, typer.Option(help="The name or folder of the pipeline to start from.")] = DEFAULT_MODEL,
    codes_column: CodesColumn = None,
    text_column: flags.TextColumn = None,
    id_column: flags.IdColumn = None,
    line_column: flags.LineColumn = None,
    line_join: flags.LineJoin = None,
    known_column: flags.KnownColumn = None,
    patient_column: flags.PatientColumn = None,
    date_column: flags.DateColumn = None,
    mode: flags.Mode = None,
    setting_column: flags.SettingColumn = None,
) -> None:
    """Fine-tune the pipeline on your own labelled notes. The result is as sensitive as they are."""
    options, columns = flags.options_in(given := locals()), flags.columns_in(given)
    with stopping_on_errors():
        require_new_folder(output)
        from ..corpora.gold import read_gold
        from ..training.adaptation.run import Adaptation, run_adaptation

        plan = Adaptation(Recipe(Task.RUN, model, options), output, only, holdout, steps, seed)
        for line in run_adaptation(read_gold(gold, columns, codes_column or ()), plan):
            typer.echo(printable(line))
