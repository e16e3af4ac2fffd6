"""Terms for codes from outside tables. They are for pretraining only, and each file is optional."""

import csv
import gzip
import io
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from ..icd.dotting import ICD9_DIAGNOSIS, ICD10_DIAGNOSIS
from ..icd.official_files import open_download
from ..icd.terminology import Icd9Cm, Icd10Cm, Icd10Pcs
from .optional import is_present


class Term(NamedTuple):
    code: str  # it may be a heading
    # A phrase takes one wording from each slot. "" makes a slot optional.
    slots: tuple[tuple[str, ...], ...]


_NEOPLASM_COLUMNS = (
    ("cancer", "carcinoma", "malignant neoplasm", "adenocarcinoma", "malignant tumor", "malignancy"),
    ("metastasis", "metastases", "metastatic to", "mets", "secondary malignant neoplasm"),
    ("carcinoma in situ", "in situ"),
    ("benign neoplasm", "benign tumor", "adenoma"),
    ("neoplasm of uncertain behavior",),
    ("neoplasm", "tumor", "tumour"),
)
_DRUG_COLUMNS = (
    ("poisoning", "accidental overdose", "toxicity", "overdose", "accidental ingestion"),
    ("intentional overdose", "suicide attempt", "intentional ingestion"),
    ("poisoning by assault",),
    ("overdose of undetermined intent",),
    ("adverse effect", "side effect", "adverse reaction", "induced"),
    ("underdosing", "missed doses"),
)
_BRACKETED = re.compile(r"\(([^()]*)\)")


def _rows(path: Path, *columns: str) -> Iterator[list[str]]:
    try:
        text = gzip.decompress(path.read_bytes()).decode("utf-8-sig")
    except (OSError, EOFError, UnicodeDecodeError):
        raise ValueError(f"{path}: it is not a whole gzipped table in UTF-8.") from None
    rows = csv.DictReader(io.StringIO(text), delimiter="\t", quoting=csv.QUOTE_NONE, restval="")
    if missing := set(columns) - set(rows.fieldnames or ()):
        raise ValueError(f"{path}: it lacks the columns {', '.join(sorted(missing))}.")
    return ([row[column] for column in columns] for row in rows)


def _slots(entry: str) -> tuple[tuple[str, ...], ...]:
    """In "Infection, infected urinary" the words joined by commas are alternatives."""
    words = re.findall(r"[^\s,]+(?:, [^\s,]+)*", re.sub(r"\b(?:NEC|NOS)\b", "", entry))
    return tuple(tuple(word.split(", ")) for word in words)


def _read_index(path: Path) -> Iterator[Term]:
    for code, entry, plain in _rows(path, "code", "entry", "entry_without_modifiers"):
        modifiers = _BRACKETED.findall(entry)
        optional = [(*modifiers, *[""] * len(modifiers))] if modifiers else []
        yield Term(ICD10_DIAGNOSIS.dotted(code) or "", (*_slots(plain), *optional))


def _paths(path: Path) -> Iterator[tuple[tuple[tuple[str, ...], ...], Element]]:
    """Each term of an XML index, after the words that lead to it."""

    def walk(
        term: Element, above: tuple[tuple[str, ...], ...]
    ) -> Iterator[tuple[tuple[tuple[str, ...], ...], Element]]:
        title = term.find("title")
        slots = (*above, *_slots("" if title is None else title.text or ""))
        yield slots, term
        for child in term.iterfind("term"):
            yield from walk(child, slots)

    try:
        root = ElementTree.fromstring(gzip.decompress(path.read_bytes()))
    except (OSError, EOFError, ElementTree.ParseError):
        raise ValueError(f"{path}: it is not a whole gzipped XML index.") from None
    for term in root.iterfind("letter/mainTerm"):
        yield from walk(term, ())


def _read_columns(path: Path, columns: tuple[tuple[str, ...], ...], skip: int) -> Iterator[Term]:
    for slots, term in _paths(path):
        for wordings, cell in zip(columns, term.iterfind("cell"), strict=False):
            if code := (cell.text or "").strip("-. "):
                yield Term(code, (wordings, *slots[skip:]))


def _read_coded_paths(path: Path) -> Iterator[Term]:
    for slots, term in _paths(path):
        for tag in ("code", "codes", "see/code", "see/codes"):
            if code := (term.findtext(tag) or "").strip("-. "):
                yield Term(code, slots)


def _read_synonyms(path: Path) -> Iterator[Term]:
    for code, term, kind in _rows(path, "code", "term", "term_kind"):
        # Short acronyms are ambiguous, and the looser kinds of synonym are often wrong.
        if len(term) > 4 and kind in ("label", "exact_synonym"):
            yield Term(code, ((term,),))


def _read_mappings(path: Path) -> Iterator[Term]:
    """ICD-9-CM's titles, for the codes that map to just one of ICD-10-CM."""
    titles_path = path.parent.parent / "icd9cm/ICD-9-CM-v32-master-descriptions.zip"
    if not is_present(titles_path):
        return
    titles = Icd9Cm(titles_path).descriptions
    targets: dict[str | None, list[str]] = {}
    with open_download(path) as download:
        for _, line in download.lines(download.find_one(r"\d+_I9gem\.txt", "2018_I9gem.txt")):
            source, target, _ = line.split()
            targets.setdefault(ICD9_DIAGNOSIS.dotted(source), []).append(ICD10_DIAGNOSIS.dotted(target) or "")
    yield from (Term(new[0], ((titles[old],),)) for old, new in targets.items() if len(new) == 1 and old in titles)


# By name: the file among the corpora, and its reader.
_Tables = dict[str, tuple[str, Callable[[Path], Iterator[Term]]]]
_DIAGNOSES: _Tables = {
    "index": ("icd10cm/index-2020-entries.tsv.gz", _read_index),
    "drugs": ("icd10cm/icd10cm-drug-April-1-2026-XML.xml.gz", lambda path: _read_columns(path, _DRUG_COLUMNS, 0)),
    "neoplasms": (
        "icd10cm/icd10cm-neoplasm-April-1-2026-XML.xml.gz",
        lambda path: _read_columns(path, _NEOPLASM_COLUMNS, 1),
    ),
    "external causes": ("icd10cm/icd10cm-eindex-April-1-2026-XML.xml.gz", _read_coded_paths),
    "synonyms": ("synonyms/disease_synonyms.tsv.gz", _read_synonyms),
    "mappings": ("gems/2018-ICD-10-CM-General-Equivalence-Mappings.zip", _read_mappings),
}
_PROCEDURES: _Tables = {"procedures": ("icd10pcs/icd10pcs_index_2025.xml.gz", _read_coded_paths)}
# The systems spell some headings alike: B20 is HIV disease in one, and radiography of the heart in the other.
_BY_SYSTEM = {Icd10Cm.system: _DIAGNOSES, Icd10Pcs.system: _PROCEDURES}


def read_code_tables(corpora: Path, system: str) -> dict[str, list[Term]]:
    """The terms of each of a code system's tables that is present."""
    return {
        name: [term for term in read(corpora / file) if term.code]
        for name, (file, read) in _BY_SYSTEM.get(system, {}).items()
        if is_present(corpora / file)
    }


def read_rewordings(corpora: Path) -> dict[str, list[str]]:
    """For a lower-case expression, others that mean the same: its abbreviations, and what the index refers to it."""
    rewordings: dict[str, dict[str, None]] = {}
    if is_present(path := corpora / "synonyms/abbreviations.tsv.gz"):
        for short, sense, share in _rows(path, "abbreviation", "sense", "sense_share"):
            if len(short) > 1 and float(share or 1) >= 0.5:
                rewordings.setdefault(sense.lower(), {})[short] = None
    if is_present(path := corpora / "icd10cm/index-2024-see-references.tsv.gz"):
        for term, see in _rows(path, "term", "see"):
            if see[:1].isupper() and ">" not in term and " by " not in see:
                for order in (1, -1):
                    expression = " ".join(see.lower().split(", ")[::order])
                    rewordings.setdefault(expression, {})[term.split(",")[0]] = None
    return {expression: list(others) for expression, others in rewordings.items()}
