"""Our lists of names by origin, and of look-alikes and organisations. docs/labelling.md has the formats."""

import csv
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from ..deid.labels import I2B2_LABELS
from ..text.decoding import read_text

_NAME_KINDS = ("given", "family")
_TERM_KINDS = ("drug", "eponym", "product", "abbreviation", *I2B2_LABELS)


def _read_lines(path: Path, n_fields: int, kinds: Collection[str]) -> Iterator[tuple[list[str], list[str]]]:
    """YIELDS: the fields before the last, which end with a kind, and the entries in the last."""
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        fields = [field.strip() for field in next(csv.reader([line.strip()], delimiter="\t"))]
        if not fields or fields[0].startswith("#"):
            continue
        if len(fields) != n_fields or fields[-2] not in kinds:
            raise ValueError(
                f"{path}, line {number}: it must have {n_fields} fields, with tabs between them, and the one before "
                f"the entries must be one of: {', '.join(kinds)}."
            )
        yield fields[:-1], [entry.strip() for entry in fields[-1].split("|") if entry.strip()]


def read_names(path: Path, split: str) -> dict[str, dict[str, list[str]]]:
    """By origin, then by kind. A quarter of the names are "dev", and the rest "train"."""
    names: dict[str, dict[str, list[str]]] = {}
    for (origin, kind), listed in _read_lines(path, 3, _NAME_KINDS):
        chosen = [name for name in listed if (zlib.crc32(name.encode()) % 4 == 0) == (split == "dev")]
        names.setdefault(origin, {each: [] for each in _NAME_KINDS})[kind] += chosen
    return names


def read_terms(path: Path) -> dict[str, list[str]]:
    """By kind, which is a label for identifiers."""
    terms: dict[str, list[str]] = defaultdict(list)
    for (kind,), entries in _read_lines(path, 2, _TERM_KINDS):
        terms[kind] += entries
    return dict(terms)
