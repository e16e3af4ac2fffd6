"""Replaces the ids of notes and patients."""

import hashlib
import hmac
from typing import Any

from .columns import Columns, plain_name
from .note import Note


class Pseudonyms:
    """Each is derived from a secret, so that none need be remembered and a resumed run gives the same."""

    def __init__(self, secret: str, columns: Columns) -> None:
        self._secret = secret.encode()
        self._patient_columns = [name for name in columns.keep if plain_name(name) == plain_name(columns.patient or "")]

    def _of(self, kind: str, original: object) -> str:
        # The letter keeps a spreadsheet from reading it as a number.
        return kind + hmac.new(self._secret, ascii((kind, str(original))).encode(), hashlib.sha256).hexdigest()[:24]

    def replace(self, entry: dict[str, Any], note: Note) -> None:
        """Also gives the entry its line of the crosswalk."""
        result = entry["result"]
        result["id"] = self._of("n", note.id)
        result |= dict.fromkeys(note.id_columns, result["id"])
        entry["is_file"] = False
        entry["crosswalk"] = {"id": result["id"], "original_id": note.id}
        if (patient := entry["patient"]) is not None:
            entry["patient"] = self._of("p", patient)
            result |= dict.fromkeys(self._patient_columns, entry["patient"])
            entry["crosswalk"] |= {"patient": entry["patient"], "original_patient": patient}
