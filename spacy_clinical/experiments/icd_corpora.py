"""The corpora that the coding experiment knows by name."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ..base.files import all_or_nothing
from ..corpora.coded import SPLITS, CodedNote
from ..corpora.coded_files import read_coded, write_coded
from ..corpora.codiesp import read_codiesp
from ..corpora.mimic import read_mimic3, read_mimic4
from ..icd.codes import is_procedure
from .run_folder import digest_of

_ICD9_TITLES = "icd9cm/ICD-9-CM-v32-master-descriptions.zip"
_PCS_TITLES = "icd10pcs/zip-file-3-2026-icd-10-pcs-codes-file.zip"
_ICD9 = {"@misc": "spacy_clinical.ICD9CM.v1", "path": "${paths.terminology}"}
_ICD10 = {
    "@misc": "spacy_clinical.CombinedTerminology.v1",
    "diagnoses": {"@misc": "spacy_clinical.ICD10CM.v1"},
    "procedures": {"@misc": "spacy_clinical.ICD10PCS.v1", "path": "${paths.terminology}"},
}


class CodedCorpus(NamedTuple):
    read: Callable[[Path], Iterator[tuple[str, CodedNote]]]
    icd_version: int
    # Whether some true codes were taken out of the gold, so that naming a code outside it is no error.
    is_restricted: bool
    # What the report must say of the corpus at that path.
    remark: Callable[[Path], str] = lambda path: ""

    def settings(self, corpora: Path) -> dict[str, Any]:
        """What the grounded row needs. Our phrasings are of ICD-10-CM codes."""
        if self.icd_version == 9:
            return {"terminology": _ICD9, "phrasings": {}, "paths.terminology": str(corpora / _ICD9_TITLES)}
        return {"terminology": _ICD10, "paths.terminology": str(corpora / _PCS_TITLES)}


def _lacks_its_dot(code: str, version: int) -> bool:
    if "." in code or len(code) <= 3:
        return False
    return not is_procedure(code) if version == 10 else not (code[0] == "E" and len(code) == 4)


def _read_jsonl(path: Path, version: int) -> Iterator[tuple[str, CodedNote]]:
    for split in SPLITS:
        for number, note in enumerate(read_coded(path, split), start=1):
            if any(_lacks_its_dot(code, version) for code in note.codes):
                raise ValueError(f"{path / split}.jsonl, record {number}: a code lacks its dot, as in 428.0 or I50.9.")
            yield split, note


def _has_id_files(path: Path) -> bool:
    return any(path.rglob("*_full_hadm_ids.csv*"))


def _read_mimic4(path: Path, version: int) -> Iterator[tuple[str, CodedNote]]:
    return read_mimic4(path, version=version, splits=path if _has_id_files(path) else None)


def _mimic4_split(path: Path) -> str:
    return " The split is " + ("that of the id files." if _has_id_files(path) else "by patient id, and is not Edin's.")


CORPORA = {
    "codiesp": CodedCorpus(read_codiesp, 10, False),
    "mimic3-full": CodedCorpus(read_mimic3, 9, False),
    "mimic3-50": CodedCorpus(partial(read_mimic3, top=50), 9, True),
    "mimic4-icd9": CodedCorpus(partial(_read_mimic4, version=9), 9, True, _mimic4_split),
    "mimic4-icd10": CodedCorpus(partial(_read_mimic4, version=10), 10, True, _mimic4_split),
    "jsonl-icd9": CodedCorpus(partial(_read_jsonl, version=9), 9, False),
    "jsonl-icd10": CodedCorpus(partial(_read_jsonl, version=10), 10, False),
}


def convert(corpus: CodedCorpus, source: Path, folder: Path) -> Path:
    """The corpus as JSON Lines under `folder`. It is read again only when a file of the source has changed."""
    if not source.exists():
        raise ValueError(f"{source}: there is no such file or folder. docs/experiments.md says where to get a corpus.")
    files = [source] if source.is_file() else sorted(path for path in source.rglob("*") if path.is_file())
    outside = (path for path in files if not path.resolve().is_relative_to(folder.resolve()))
    converted = folder / f"corpus-{digest_of((str(p), p.stat().st_size, p.stat().st_mtime_ns) for p in outside)}"
    if not converted.exists():
        with all_or_nothing(converted) as unfinished:
            write_coded(corpus.read(source), unfinished)
            for split in SPLITS:
                if not any(note.codes for note in read_coded(unfinished, split)):
                    raise ValueError(f"{source}: the {split} split has no note with a code.")
    return converted
