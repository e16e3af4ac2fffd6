"""A note with its identifiers as character offsets, as every standoff corpus is read."""

from dataclasses import dataclass
from typing import NamedTuple

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from ..text.extensions import PHI
from ..text.spans import Identifier, set_identifiers


class AnnotatedNote(NamedTuple):
    id: str
    text: str
    identifiers: tuple[Identifier, ...]  # the file's own offsets, unrepaired, since scoring uses them


@dataclass
class Repairs:
    """How many spans did not fit the tokens. One span may count under several kinds."""

    inside_token: int = 0  # widened to whole tokens
    white_space: int = 0  # trimmed
    overlap: int = 0  # joined to another span, with which it shared a token

    def __str__(self) -> str:
        return (
            f"{self.inside_token} widened to whole tokens, {self.white_space} trimmed of white space, "
            f"{self.overlap} joined to a span that they overlap"
        )


def check_offsets(start: int, end: int, text: str, where: str) -> None:
    if not 0 <= start < end <= len(text):
        raise ValueError(f"{where}: the span {start}-{end} is empty or outside the text of {len(text)} characters.")


def _trim(identifier: Identifier, text: str) -> Identifier:
    start, end, label, score = identifier
    marked = text[start:end]
    if marked.isspace():
        # Trimming would drop it, so it takes the token that holds the white space.
        return identifier
    return Identifier(end - len(marked.lstrip()), start + len(marked.rstrip()), label, score)


def _count_repairs(repairs: Repairs, note: AnnotatedNote, trimmed: list[Identifier], reference: Doc) -> None:
    text = note.text
    repairs.white_space += sum(text[start].isspace() or text[end - 1].isspace() for start, end, *_ in note.identifiers)
    repairs.inside_token += sum(reference.char_span(start, end) is None for start, end, *_ in trimmed)
    repairs.overlap += len(trimmed) - len(reference.spans[PHI])


def to_example(nlp: Language, note: AnnotatedNote, repairs: Repairs | None = None) -> Example:
    """A span that does not fit the tokens is repaired, never dropped, and counted in `repairs`."""
    for start, end, *_ in note.identifiers:
        check_offsets(start, end, note.text, f"Note {note.id!r}")
    predicted = nlp.make_doc(note.text)
    reference = predicted.copy()
    trimmed = [_trim(identifier, note.text) for identifier in note.identifiers]
    set_identifiers(reference, trimmed)
    if repairs is not None:
        _count_repairs(repairs, note, trimmed, reference)
    return Example(predicted, reference)
