"""The texts of open corpora, by id."""

import csv
import zipfile
from pathlib import Path, PurePosixPath


def read_aci_bench(path: Path) -> dict[str, str]:
    """One split's visit notes."""
    with path.open(encoding="utf-8-sig", newline="") as rows:
        return {row["encounter_id"]: row["note"] for row in csv.DictReader(rows)}


def read_codiesp_english(path: Path, split: str) -> dict[str, str]:
    """One split's machine-translated cases, from the official archive."""
    with zipfile.ZipFile(path) as archive:
        return {
            PurePosixPath(name).stem: archive.read(name).decode("utf-8-sig")
            for name in sorted(archive.namelist())
            if PurePosixPath(name).match(f"{split}/text_files_en/[!.]*.txt")
        }
