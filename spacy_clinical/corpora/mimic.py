"""Discharge summaries with their codes: MIMIC-III after Mullenbach et al., and MIMIC-IV after Edin et al."""

import sys
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from spacy.util import registry

from ..base.pipe import Corpus
from ..icd.codes import is_procedure
from ..icd.dotting import ICD9_DIAGNOSIS, ICD9_PROCEDURE, ICD10_DIAGNOSIS, ICD10_PROCEDURE, CodeForm
from .coded import SPLITS, CodedNote, to_example
from .mimic_splits import read_splits, split_of_patient
from .mimic_tables import Row, find_table, read_rows
from .spool import open_spool

_Notes = Iterator[tuple[str, CodedNote]]

_FORMS = {9: (ICD9_DIAGNOSIS, ICD9_PROCEDURE), 10: (ICD10_DIAGNOSIS, ICD10_PROCEDURE)}
_MULLENBACH = (
    "Get Mullenbach's id files from mimicdata/mimic3 in https://github.com/jamesmullenbach/caml-mimic, "
    "and put them beside the tables or give their folder as `splits`"
)
_OWN_SPLITS = "List each split's admissions, one hadm_id a line, or leave `splits` out to split by patient"


class _Admissions:
    """Collects codes, joins them to summaries, and counts whatever falls out on the way."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._codes: dict[int, list[str]] = defaultdict(list)  # a repeated code stays repeated
        self._left_out: Counter[str] = Counter()

    def add_code(self, row: Row, column: str, form: CodeForm) -> None:
        if (written := row.optional(column)) is None:
            self._left_out["rows without a code"] += 1
        elif row.optional("hadm_id") is None:
            self._left_out["codes without a hadm_id"] += 1
        elif code := form.dotted(written):
            self._codes[row.number("hadm_id")].append(sys.intern(code))
        else:
            raise row.error(f"its {column} is not an {form.name} code. A spreadsheet may have dropped leading zeros")

    def _summaries(self, rows: Iterable[Row]) -> Iterator[tuple[int, str]]:
        for row in rows:
            if row.optional("hadm_id") is None:
                self._left_out["summaries without a hadm_id"] += 1
            elif not row.fields["text"].strip():
                self._left_out["empty summaries"] += 1
            else:
                yield row.number("hadm_id"), row.fields["text"]

    def _choose(self, listed: Iterable[int], summarised: set[int], kept: set[str]) -> dict[int, tuple[str, ...]]:
        chosen = {}
        for admission in listed:
            if admission not in summarised:
                self._left_out["admissions without a summary"] += 1
            elif admission not in self._codes:
                self._left_out["admissions without codes"] += 1
            elif codes := tuple(code for code in dict.fromkeys(self._codes[admission]) if code in kept):
                chosen[admission] = codes
            else:
                self._left_out["admissions with only rare codes"] += 1
        return chosen

    def join(
        self,
        summaries: Iterable[Row],
        split_of: dict[int, str],
        wanted: Sequence[str],
        keep: Callable[[list[list[str]]], set[str]],
    ) -> _Notes:
        """keep: picks the codes to use, given those of every admission that has a summary, in any split or none."""
        if all(is_procedure(code) for codes in self._codes.values() for code in codes):
            raise ValueError(f"{self._path}: the table of diagnoses has no code of the ICD version being read.")
        listed = {admission: split for split in wanted for admission in split_of if split_of[admission] == split}
        summarised = set()
        # An addendum may come anywhere in the table, so no note is complete before the table ends.
        with open_spool() as spool:
            for admission, text in self._summaries(summaries):
                summarised.add(admission)
                if admission in listed:
                    spool.add(admission, text)
            kept = keep([codes for admission, codes in self._codes.items() if admission in summarised])
            chosen = self._choose(listed, summarised, kept)
            left_out = "; ".join(f"{cause}: {count:,}" for cause, count in sorted(self._left_out.items()))
            if not chosen:
                raise ValueError(
                    f"{self._path}: no admission in {', '.join(wanted)} has both a discharge summary and codes. "
                    f"Left out: {left_out or 'nothing'}."
                )
            if left_out:
                warnings.warn(f"{self._path}: {len(chosen):,} notes read. Left out: {left_out}.", stacklevel=2)
            for admission, codes in chosen.items():
                yield listed[admission], CodedNote(str(admission), " ".join(spool.texts(admission)), codes)


def _commonest(admissions: list[list[str]], top: int | None) -> set[str]:
    """A procedure done twice in a stay counts twice, as it does in the published top 50."""
    counts = Counter(code for codes in admissions for code in codes)
    return set(sorted(counts, key=lambda code: (-counts[code], code))[:top])


def _frequent(admissions: list[list[str]], min_count: int) -> set[str]:
    counts = Counter(code for codes in admissions for code in set(codes))
    return {code for code, count in counts.items() if count >= min_count}


def _read_mimic3(path: Path, wanted: Sequence[str], top: int | None, splits: Path | None) -> _Notes:
    if top is not None and top < 1:
        raise ValueError(f"top must be at least 1, or null for every code, not {top}.")
    notes, *tables = (find_table(path, name) for name in ("NOTEEVENTS", "DIAGNOSES_ICD", "PROCEDURES_ICD"))
    split_of = read_splits(Path(splits or path), "50" if top == 50 else "full", _MULLENBACH)
    admissions = _Admissions(path)
    for table, form in zip(tables, _FORMS[9], strict=True):
        for row in read_rows(table, ["hadm_id", "icd9_code"]):
            admissions.add_code(row, "icd9_code", form)
    rows = read_rows(notes, ["hadm_id", "category", "text"])
    summaries = (row for row in rows if row.fields["category"].strip().lower() == "discharge summary")
    yield from admissions.join(summaries, split_of, wanted, partial(_commonest, top=top))


def _refuse_shared_patients(split_of: dict[int, str], patient_of: dict[int, int], folder: Path) -> None:
    first_stays: dict[int, int] = {}
    for admission in filter(patient_of.__contains__, split_of):
        first = first_stays.setdefault(patient_of[admission], admission)
        if split_of[first] != split_of[admission]:
            raise ValueError(
                f"{folder}: the admissions {first} ({split_of[first]}) and {admission} ({split_of[admission]}) "
                "are one patient's. Keep each patient in one split."
            )


def _read_mimic4(path: Path, wanted: Sequence[str], version: int, splits: Path | None, min_count: int) -> _Notes:
    if version not in _FORMS:
        raise ValueError(f"version is the ICD version, 9 or 10, not {version!r}.")
    notes, *tables = (find_table(path, name) for name in ("discharge", "diagnoses_icd", "procedures_icd"))
    split_of = read_splits(Path(splits), "full", _OWN_SPLITS) if splits else {}
    admissions = _Admissions(path)
    patient_of = {}
    for table, form in zip(tables, _FORMS[version], strict=True):
        for row in read_rows(table, ["subject_id", "hadm_id", "icd_code", "icd_version"]):
            if row.optional("icd_code") and row.number("icd_version") not in _FORMS:
                raise row.error("its icd_version is neither 9 nor 10")
            if row.optional("icd_version") is None or row.number("icd_version") == version:
                admissions.add_code(row, "icd_code", form)
                if row.optional("hadm_id"):
                    patient_of[row.number("hadm_id")] = row.number("subject_id")
    if splits:
        _refuse_shared_patients(split_of, patient_of, splits)
    else:
        split_of = {admission: split_of_patient(patient_of[admission]) for admission in sorted(patient_of)}
    summaries = read_rows(notes, ["hadm_id", "text"])
    yield from admissions.join(summaries, split_of, wanted, partial(_frequent, min_count=min_count))


def read_mimic3(path: Path, *, top: int | None = None, splits: Path | None = None) -> _Notes:
    """Each listed admission's summary and addenda, with its split: train first, then dev, then test.

    path: the folder of tables.
    top: keep only this many of the commonest codes. 50 uses the `_50_` id files, and anything else the `_full_` ones.
    splits: the folder of id files, if they are not under `path`.
    """
    return _read_mimic3(Path(path), SPLITS, top, splits)


def read_mimic4(path: Path, *, version: int = 10, splits: Path | None = None, min_count: int = 10) -> _Notes:
    """Each admission coded in one ICD version, with its split: train first, then dev, then test.

    path: a folder with the `hosp` and `note` tables in it or below it.
    splits: a folder of `{train,dev,test}_full_hadm_ids.csv`. Without it, patients are split by their id.
    min_count: drop the codes that fewer admissions have.
    """
    return _read_mimic4(Path(path), SPLITS, version, splits, min_count)


def _corpus(split: str, read: Callable[[Sequence[str]], _Notes]) -> Corpus:
    if split not in SPLITS:
        raise ValueError(f"Unknown split {split!r}. Choose from: {', '.join(SPLITS)}.")
    return lambda nlp: (to_example(nlp, note) for _, note in read([split]))


@registry.readers("spacy_clinical.MimicIII.v1")
def make_mimic3_reader(path: Path, split: str, top: int | None = None, splits: Path | None = None) -> Corpus:
    """One split of `read_mimic3`. Each pass over it reads the tables again."""
    return _corpus(split, partial(_read_mimic3, Path(path), top=top, splits=splits))


@registry.readers("spacy_clinical.MimicIV.v1")
def make_mimic4_reader(
    path: Path, split: str, version: int = 10, splits: Path | None = None, min_count: int = 10
) -> Corpus:
    """One split of `read_mimic4`. Each pass over it reads the tables again."""
    return _corpus(split, partial(_read_mimic4, Path(path), version=version, splits=splits, min_count=min_count))
