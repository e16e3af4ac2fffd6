"""A note on its way to the pipeline."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Note(NamedTuple):
    id: str | int
    text: str
    where: str
    context: Mapping[str, Any] = {}
    # The columns that pass to the output.
    kept: Mapping[str, Any] = {}
    # Of those, the ones that repeat the note's id.
    id_columns: tuple[str, ...] = ()
    # Whether the id is a file's path.
    is_file: bool = False
    # The FHIR reference to the patient, as the input had it.
    subject: Mapping[str, Any] | None = None
    # For part of a note, its place among the parts.
    line: int | None = None
