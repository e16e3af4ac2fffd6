"""Replaces the ids of notes and patients."""

import hashlib
import hmac
from typing import Any

from .columns import Columns, plain_name
from .note import Note


def is_distinctive(name: object) -> bool:
    """Whether the same characters elsewhere are this id, and not a count or a word."""
    return len(str(name)) > 4 and any(map(str.isdigit, str(name)))


def with_ids_known(note: Note, *, own: bool) -> Note:
    """A note may quote its patient's id, or its own."""
    ids = [note.context.get("patient"), *[note.id] * (own and not note.is_file)]
    if not (known := [each for each in ids if is_distinctive(each)]):
        return note
    return note._replace(context={**note.context, "known": [*note.context.get("known", ()), *known]})


def _with_new_ids(value: Any, new: dict[str, str]) -> Any:
    """Where a kept column repeats an id, alone or as a FHIR reference."""
    if isinstance(value, dict):
        return {name: _with_new_ids(each, new) for name, each in value.items()}
    if isinstance(value, list):
        return [_with_new_ids(each, new) for each in value]
    kind, _, name = str(value).rpartition("/")
    if kind.endswith("Patient") and name in new:
        return f"Patient/{new[name]}"
    return new.get(str(value), value) if is_distinctive(value) else value


class Pseudonyms:
    """Each is derived from a secret, so that none need be remembered and a resumed run gives the same."""

    def __init__(self, secret: str, columns: Columns) -> None:
        self._secret = secret.encode()
        self._patient_columns = [name for name in columns.keep if plain_name(name) == plain_name(columns.patient or "")]

    def of(self, kind: str, original: object) -> str:
        # The letter keeps a spreadsheet from reading it as a number.
        return kind + hmac.new(self._secret, ascii((kind, str(original))).encode(), hashlib.sha256).hexdigest()[:24]

    def replace(self, entry: dict[str, Any], note: Note) -> None:
        """Also gives the entry its line of the crosswalk."""
        result, patient = entry["result"], entry["patient"]
        new = {str(note.id): self.of("n", note.id)}
        entry["crosswalk"] = {"id": new[str(note.id)], "original_id": note.id}
        whole = dict.fromkeys(("id", *note.id_columns), new[str(note.id)])
        if patient is not None:
            entry["patient"] = new[patient] = self.of("p", patient)
            entry["crosswalk"] |= {"patient": new[patient], "original_patient": patient}
            whole |= dict.fromkeys(self._patient_columns, new[patient])
        result |= {name: _with_new_ids(result[name], new) for name in note.kept} | whole
        entry |= {"is_file": False, "subject": None}
