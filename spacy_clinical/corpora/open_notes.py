"""The texts of open corpora, by id."""

import csv
from pathlib import Path

from ..icd.official_files import open_download
from .codiesp import read_cases


def read_aci_bench(path: Path) -> dict[str, str]:
    """One split's visit notes."""
    with path.open(encoding="utf-8-sig", newline="") as rows:
        return {row["encounter_id"]: row["note"] for row in csv.DictReader(rows)}


def read_codiesp_english(path: Path, split: str) -> dict[str, str]:
    """One split's machine-translated cases, from the official archive."""
    with open_download(path) as download:
        return read_cases(download, split, "en")
