"""The texts of open corpora, by id."""

import csv
import gzip
import io
import json
import re
from pathlib import Path

from ..icd.official_files import open_download
from ..text.decoding import read_text
from .codiesp import read_cases


def _read_column(path: Path, id_column: str, column: str) -> dict[str, str]:
    rows = csv.DictReader(io.StringIO(read_text(path)))
    if missing := {id_column, column} - set(rows.fieldnames or ()):
        raise ValueError(f"{path}: it lacks the columns {', '.join(sorted(missing))}.")
    return {row[id_column]: row[column] for row in rows if row[column]}


def read_aci_bench(path: Path, column: str = "note") -> dict[str, str]:
    """One split's visit notes, or its "dialogue"."""
    return _read_column(path, "encounter_id", column)


def read_mts_dialog(path: Path, column: str = "section_text") -> dict[str, str]:
    """One split's sections of dictated notes, or its "dialogue"."""
    return _read_column(path, "ID", column)


def read_primock(folder: Path) -> dict[str, str]:
    return {path.stem: json.loads(read_text(path))["note"] for path in sorted(folder.glob("*.json"))}


def read_cardioccc(path: Path) -> dict[str, str]:
    """The tokenised copy, with its full stops and commas put back against their words."""
    with gzip.open(path, "rt", encoding="utf-8") as file:
        cases = [re.sub(r"(?<=\d) \. (?=\d)", ".", case["text"]) for case in json.load(file)]
    return {str(number): re.sub(r" (?=[.,;])", "", text) for number, text in enumerate(cases)}


def read_codiesp_english(path: Path, split: str) -> dict[str, str]:
    """One split's machine-translated cases, from the official archive."""
    with open_download(path) as download:
        return read_cases(download, split, "en")
