"""Redacts a note as its reviewer left it."""

from itertools import pairwise

from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..corpora.corrections import ReviewedNote
from ..deid.redactor import Redactor
from ..text.spans import set_identifiers


def redact(note: ReviewedNote, redactor: Redactor, policy: str) -> Doc:
    """The Doc is cut at the spans' edges and nowhere else, so they keep their offsets."""
    exempt = note.state.exempt if policy != "safe-harbor" else ()
    spans = [span for span in note.state.spans if span not in exempt]
    edges = sorted({0, len(note.text), *(edge for span in spans for edge in span[:2])})
    pieces = [note.text[start:end] for start, end in pairwise(edges)]
    doc = Doc(Vocab(), words=pieces, spaces=[False] * len(pieces))
    set_identifiers(doc, spans)
    doc._.context = note.context
    return redactor(doc)
