"""Given and family names by origin. docs/labelling.md has the format."""

import zlib
from pathlib import Path

from ..text.decoding import read_text

_KINDS = ("given", "family")


def read_names(path: Path, split: str) -> dict[str, dict[str, list[str]]]:
    """By origin, then by kind. A quarter of the names are "dev", and the rest "train"."""
    names: dict[str, dict[str, list[str]]] = {}
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        if not line.strip() or line.startswith("#"):
            continue
        fields = [field.strip() for field in line.split("\t")]
        if len(fields) < 3 or fields[1] not in _KINDS:
            raise ValueError(f"{path}, line {number}: it must be an origin, given or family, and names, with tabs.")
        listed = [name.strip() for name in fields[2].split("|") if name.strip()]
        chosen = [name for name in listed if (zlib.crc32(name.encode()) % 4 == 0) == (split == "dev")]
        names.setdefault(fields[0], {kind: [] for kind in _KINDS})[fields[1]] += chosen
    return names
