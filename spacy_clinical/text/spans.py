"""Identifiers as character offsets, and their passage to and from a Doc."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from typing import NamedTuple

from spacy.tokens import Doc, Span

from .extensions import PHI, register_extensions

# In labelled data, the label of text that may or may not be an identifier.
UNSURE = "UNSURE"


class Identifier(NamedTuple):
    start: int
    end: int
    label: str
    score: float = 1.0


def merge_overlaps(identifiers: Iterable[Identifier]) -> list[Identifier]:
    """In order, with each group of overlapping ones joined under the label of its longest."""
    merged: list[Identifier] = []
    longest = 0
    for new in sorted(identifiers, key=lambda found: (found.start, -found.end)):
        length = new.end - new.start
        if merged and new.start < merged[-1].end:
            old = merged[-1]
            label = new.label if length > longest else old.label
            merged[-1] = Identifier(old.start, max(old.end, new.end), label, max(old.score, new.score))
            longest = max(longest, length)
        elif length > 0:
            merged.append(new)
            longest = length
    return merged


def coverage(identifiers: Iterable[Identifier], length: int) -> bytearray:
    """1 for each character inside an identifier, else 0."""
    covered = bytearray(length)
    for start, end, *_ in identifiers:
        covered[start:end] = b"\1" * (end - start)
    return covered


def _from_spans(spans: Iterable[Span]) -> list[Identifier]:
    register_extensions()
    return merge_overlaps(Identifier(span.start_char, span.end_char, span.label_, span._.phi_score) for span in spans)


def get_identifiers(doc: Doc) -> list[Identifier]:
    return _from_spans(doc.spans.get(PHI, ()))


def get_mixed_starts(doc: Doc) -> set[int]:
    """The start of each group of overlapping spans that has several labels."""
    mixed = set()
    start, end, label = 0, 0, ""
    for span in sorted(doc.spans.get(PHI, ()), key=lambda span: span.start_char):
        if span.start_char >= end:
            start, label = span.start_char, span.label_
        elif span.label_ != label:
            mixed.add(start)
        end = max(end, span.end_char)
    return mixed


def get_gold_identifiers(doc: Doc) -> list[Identifier]:
    """Labelled data may give its identifiers as entities instead."""
    return _from_spans(doc.spans.get(PHI, doc.ents))


def get_unannotated(doc: Doc) -> list[Identifier]:
    """The tokens of labelled data of which nobody said whether they are identifiers."""
    if PHI in doc.spans:
        return []
    return [Identifier(token.idx, token.idx + len(token), "") for token in doc if not token.ent_iob]


def set_identifiers(doc: Doc, identifiers: Iterable[Identifier]) -> None:
    """Fill `doc.spans["phi"]`. An identifier that ends inside a token takes the whole token, so none is lost."""
    register_extensions()
    starts = [token.idx for token in doc]
    by_token = merge_overlaps(
        Identifier(bisect_right(starts, start) - 1, bisect_left(starts, end), label, score)
        for start, end, label, score in identifiers
    )
    spans = [Span(doc, first, last, label) for first, last, label, _ in by_token]
    for span, identifier in zip(spans, by_token, strict=True):
        span._.phi_score = identifier.score
    doc.spans[PHI] = spans


def set_gold_identifiers(doc: Doc, identifiers: Iterable[Identifier]) -> None:
    """With `UNSURE` stretches the gold goes to `doc.ents`, which can mark tokens as not annotated."""
    set_identifiers(doc, identifiers)
    if unsure := [span for span in doc.spans[PHI] if span.label_ == UNSURE]:
        doc.set_ents([span for span in doc.spans.pop(PHI) if span.label_ != UNSURE], missing=unsure, default="outside")
