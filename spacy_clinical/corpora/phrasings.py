"""Clinicians' phrasings of codes. docs/labelling.md has the format."""

from pathlib import Path

from spacy.util import registry

from ..text.decoding import read_text


@registry.readers("spacy_clinical.Phrasings.v1")
def read_phrasings(path: Path) -> dict[str, list[str]]:
    """Read a file, or the `.tsv` files of a folder."""
    path = Path(path)
    phrasings: dict[str, list[str]] = {}
    for file in sorted(path.glob("*.tsv")) if path.is_dir() else [path]:
        for number, line in enumerate(read_text(file).split("\n"), start=1):
            if line.strip() and not line.startswith("#"):
                code, _, listed = line.partition("\t")
                phrases = [phrase.strip() for phrase in listed.split("|") if phrase.strip()]
                if not phrases:
                    raise ValueError(f"{file}, line {number}: expected a code, a tab, and phrases separated by '|'.")
                phrasings.setdefault(code.strip().upper(), []).extend(phrases)
    return phrasings
