"""Redacts a note as its reviewer left it."""

from itertools import pairwise

from spacy.tokens import Doc, Span
from spacy.vocab import Vocab

from ..corpora.corrections import ReviewedNote
from ..deid.redactor import Redactor
from ..text.spans import PHI, set_identifiers


def redact(note: ReviewedNote, redactor: Redactor, policy: str) -> Doc:
    """The Doc is cut at the spans' edges and nowhere else, so they keep their offsets."""
    exempt = note.state.exempt if policy != "safe-harbor" else ()
    spans = [span for span in note.state.spans if span not in exempt]
    edges = sorted({0, len(note.text), *(edge for span in spans for edge in span[:2])})
    pieces = [note.text[start:end] for start, end in pairwise(edges)]
    doc = Doc(Vocab(), words=pieces, spaces=[False] * len(pieces))
    set_identifiers(doc, spans)
    # The redactor knows a span of several labels by its overlap with another.
    mixed = [each for each, span in zip(doc.spans[PHI], spans, strict=True) if span in note.mixed]
    doc.spans[PHI].extend([Span(doc, each.start, each.end, "OTHER") for each in mixed])
    doc._.context = note.context
    return redactor(doc)
