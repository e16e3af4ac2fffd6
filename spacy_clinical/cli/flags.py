"""The options that several commands share."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from ..batch.columns import Columns, Join
from ..batch.job import Ids
from ..batch.pipeline import Options


def reading(text: str, *names: str) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Reading")


def writing(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Writing")


def _finding(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Finding identifiers")


def _replacing(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Replacing them")


def _coding(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Coding")


Output = Annotated[
    str | None,
    typer.Option(
        "--output",
        "-o",
        metavar="PATH",
        help="A .jsonl, .csv, .parquet or .txt file, or a new folder. Default: standard output.",
    ),
]
TextColumn = Annotated[str | None, reading("The column of the notes. Default: the obvious one.")]
IdColumn = Annotated[str | None, reading("The column of their ids. Default: one named like id or note_id.")]
LineColumn = Annotated[str | None, reading("The column that numbers the rows of a note that is split.")]
LineJoin = Annotated[
    Join | None, reading("What goes between those rows. Default: a line end, unless they were cut at a width.")
]
IdChoice = Annotated[
    Ids | None, writing("Of notes and patients. Default: random under safe-harbor and surrogate, or else keep.")
]
Crosswalk = Annotated[Path | None, writing("Where the replaced ids go. Default: beside the output.")]
Model = Annotated[str, typer.Option(help="The name or folder of a spaCy pipeline.")]
Profile = Annotated[str | None, _finding("accurate (the default), or fast, which misses more.")]
Sensitivity = Annotated[
    float | None, _finding("Between 0 and 1. Higher removes more identifiers, and more other words.")
]
Settings = Annotated[
    Path | None, _finding("A TOML file of known identifiers, allowed words, patterns and labels to replace.")
]
KnownColumn = Annotated[list[str] | None, _finding("A column whose value must go, such as a name. It can be repeated.")]
Policy = Annotated[
    str | None,
    _replacing(
        "tags (the default), numbered, mask, safe-harbor or surrogate. The shifted dates of surrogate do not "
        "meet Safe Harbor."
    ),
]
KeyFile = Annotated[Path | None, _replacing("The surrogates' secret key. Default: the variable SPACY_CLINICAL_KEY.")]
AsOf = Annotated[
    str | None, _replacing("The day, as 2024-03-31, on which no date may reveal an age over 89. Default: today.")
]
PatientColumn = Annotated[
    str | None, _replacing("The column of the patient's id. Each patient has surrogates of their own.")
]
DateColumn = Annotated[
    str | None, _replacing("The column of the note's date. It also chooses the edition of ICD-10-CM.")
]
BirthDateColumn = Annotated[str | None, _replacing("The column of the patient's birth date.")]
Mode = Annotated[
    str | None, _coding("billing (the default): what a US coder would report. mentions: every condition named.")
]
Threshold = Annotated[float | None, _coding("The lowest score at which a code is assigned. Default: 0.35.")]
TopK = Annotated[int | None, _coding("The most codes for a note.")]
SettingColumn = Annotated[
    str | None,
    _coding("The column that says outpatient, emergency or inpatient. Default: judged by the note."),
]
SexColumn = Annotated[str | None, _coding("The column of the patient's sex, to flag codes that conflict.")]


def options_in(given: Mapping[str, Any]) -> Options:
    """given: a command's arguments by name, of which it may have only some."""
    return Options(**{name: given.get(name) for name in Options._fields})


def columns_in(given: Mapping[str, Any]) -> Columns:
    named: dict[str, Any] = {name: value for name in Columns._fields if (value := given.get(f"{name}_column"))}
    return Columns(**named, join=given.get("line_join"))
