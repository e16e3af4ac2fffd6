"""The most that is read. docs/files.md states each of these."""

from ..errors import Unreadable

NOTE_CHARACTERS = 1_000_000
# A record has other fields, escapes and markup, and may hold a document in base64.
RECORD_CHARACTERS = 64_000_000
# Of a document, or of a packed or piped file whose format cannot be read from front to back.
BYTES_IN_MEMORY = 500_000_000
NESTING = 200
PDF_PAGES = 5000
# Of the notes whose rows have not all come yet.
WAITING_CHARACTERS = 200_000_000
_EXPANSION = 400
_ALWAYS_EXPANDED = 64_000_000

NOTE_TOO_LONG = f"the note is over the limit of {NOTE_CHARACTERS:,} characters"
RECORD_TOO_LONG = f"the record is over the limit of {RECORD_CHARACTERS:,} characters"
TOO_DEEP = f"it is nested more than {NESTING} deep"


def check_expansion(packed: int, expanded: int) -> None:
    if expanded > max(_ALWAYS_EXPANDED, _EXPANSION * packed):
        raise Unreadable(f"it expands more than {_EXPANSION}-fold. If that is right, unpack it first")
