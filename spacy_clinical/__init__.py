"""Remove identifiers from clinical notes and assign ICD codes, as spaCy components.

The components register themselves through entry points. This module imports nothing heavy, so `--help` is instant.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from spacy.tokens import Doc

__version__ = "0.1.0"


def draw(doc: "Doc", *, original: bool = True) -> str:
    """HTML that a notebook shows: the note with its identifiers, the redacted text, and the codes.

    original: False leaves out the note itself, which would otherwise be saved with the notebook.
    """
    from .review import drawing

    return drawing.draw(doc, original=original)
