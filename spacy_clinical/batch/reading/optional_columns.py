"""Finds a column that the user did not name."""

from collections.abc import Sequence
from itertools import islice

from ...text.context import read_context
from ..columns import Columns
from ..note import Note
from ..sources import Inputs
from .inputs import read_sources

PATIENT_NAMES = ("patient_id", "subject_id", "patient", "mrn", "person_id", "pat_id")
_RECORDS_TRIED = 3


def find_column(inputs: Inputs, columns: Columns, names: Sequence[str]) -> str | None:
    """The first of these that every file has."""

    def is_present(name: str) -> bool:
        firsts = (islice(read_sources([each], columns._replace(keep=[name])), _RECORDS_TRIED) for each in inputs)
        return all(any(isinstance(record, Note) for record in records) for records in firsts)

    return next(filter(is_present, names), None) if inputs.can_be_read_again else None


def with_patient_kept(inputs: Inputs, columns: Columns) -> tuple[Columns, str | None]:
    """A patient column that was only guessed groups the notes, and changes no result. RETURNS: also its name."""
    name = None if columns.patient else find_column(inputs, columns, PATIENT_NAMES)
    return columns._replace(keep=[*columns.keep, *filter(None, [name])]), name


def patient_in(note: Note, guessed: str | None) -> str | None:
    return read_context({"patient": note.context.get("patient", note.kept.get(guessed or ""))}).patient
