"""How the tagger tells the redactor which identifiers a site's settings leave in the text."""

from collections.abc import Iterable

from spacy.tokens import Doc

from ..text.extensions import PHI
from ..text.spans import Identifier, coverage, get_identifiers

_EXEMPT = "exempt"


def set_exempt(doc: Doc, must_go: Iterable[Identifier]) -> None:
    """Exempt each span that touches nothing that must go. A merged span has one label, which may hide another."""
    covered = coverage(must_go, len(doc.text))
    exempt = [[start, end, label] for start, end, label, _ in get_identifiers(doc) if not any(covered[start:end])]
    doc.spans[PHI].attrs[_EXEMPT] = exempt


def get_exempt(doc: Doc) -> set[tuple[int, int]] | None:
    """The offsets of the exempt spans that no later span overlaps, or None if every label is replaced."""
    if (listed := doc.spans[PHI].attrs.get(_EXEMPT)) is None:
        return None
    exempt = set(map(tuple, listed))
    spans = (Identifier(span.start_char, span.end_char, span.label_) for span in doc.spans[PHI])
    covered = coverage((span for span in spans if span[:3] not in exempt), len(doc.text))
    return {(start, end) for start, end, _ in exempt if not any(covered[start:end])}
