"""Columns that the user did not name, and a table may have."""

from ...text.context import read_context
from ..columns import Columns
from ..note import Note

_PATIENT_NAMES = ("patient_id", "subject_id", "patient", "mrn", "person_id", "pat_id")


def with_optional(columns: Columns, *names: str) -> Columns:
    """A patient column that is only guessed groups the notes, and changes no result."""
    return columns._replace(optional=(*_PATIENT_NAMES, *names))


def patient_in(note: Note) -> str | None:
    values = (note.context.get("patient"), *map(note.kept.get, _PATIENT_NAMES))
    patients = (read_context({"patient": each}).patient for each in values if type(each) in (str, int, float))
    return next(filter(None, patients), None)
