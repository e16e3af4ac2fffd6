"""Our lists of look-alikes and organisations. docs/labelling.md has the format."""

from collections import defaultdict
from pathlib import Path

from ..text.decoding import read_text


def read_terms(path: Path) -> dict[str, list[str]]:
    """By kind, which is a label for identifiers."""
    terms: dict[str, list[str]] = defaultdict(list)
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        if line.strip() and not line.startswith("#"):
            kind, tab, entries = line.strip().partition("\t")
            if not tab:
                raise ValueError(f"{path}, line {number}: it must be a kind, a tab and the entries.")
            terms[kind.strip()] += [entry.strip() for entry in entries.split("|") if entry.strip()]
    return dict(terms)
