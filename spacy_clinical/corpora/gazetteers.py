"""Optional word lists for the synthesiser. docs/training.md gives their sources and columns."""

import csv
import gzip
import re
from pathlib import Path
from xml.etree import ElementTree

from .optional import is_present

# Each list's file and column.
_LISTS = {
    "surnames": ("surnames.tsv.gz", "name"),
    "first_names": ("first_names.tsv.gz", "name"),
    "hospitals": ("hospitals.tsv.gz", "name"),
    "streets": ("hospitals.tsv.gz", "address"),
    "counties": ("hospitals.tsv.gz", "county"),
    "cities": ("places.tsv.gz", "name"),
    "jobs": ("occupations.tsv.gz", "title"),
}
_DRUG_TABLE = "icd10cm/icd10cm-drug-April-1-2026-XML.xml.gz"


def _read_table(path: Path) -> list[dict[str, str]]:
    with gzip.open(path, "rt", encoding="utf-8-sig", newline="") as lines:
        rows = csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
        # Of the job titles, these are the ones that workers use.
        return [row for row in rows if row.get("kind", "reported") == "reported"]


def read_gazetteers(corpora: Path | None) -> dict[str, list[str]]:
    """Each list, commonest first where the file has counts. A missing file is named, and its lists are empty."""
    if not corpora:
        return {name: [] for name in _LISTS}
    paths = {file: corpora / "gazetteers" / file for file, _ in _LISTS.values()}
    tables = {file: _read_table(path) if is_present(path) else [] for file, path in paths.items()}
    lists = {}
    for name, (file, column) in _LISTS.items():
        rows = sorted(tables[file], key=lambda row: -float(row.get("count") or row.get("population_2019") or 0))
        lists[name] = [value for row in rows if (value := re.sub(r"\s*\(.*", "", row[column]).strip())]
    return lists


def read_drug_names(corpora: Path) -> list[str]:
    """The one-word entries of the Table of Drugs and Chemicals."""
    if not is_present(corpora / _DRUG_TABLE):
        return []
    with gzip.open(corpora / _DRUG_TABLE) as table:
        titles = [title.text or "" for title in ElementTree.parse(table).iterfind(".//mainTerm/title")]
    return [title.lower() for title in titles if title.isalpha() and len(title) > 6]
