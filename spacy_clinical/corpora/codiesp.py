"""CodiEsp: Spanish case reports with ICD-10 codes, and their machine translations into English."""

from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from spacy.language import Language
from spacy.training import Example
from spacy.util import registry

from ..base.pipe import Corpus
from ..icd.codes import is_procedure
from ..icd.dotting import ICD10_DIAGNOSIS, ICD10_PROCEDURE
from ..icd.official_files import Download, open_download
from .coded import SPLITS, CodedNote, to_example

# Its place among the corpora.
CODIESP = "codiesp/codiesp.zip"
_TEXT_FOLDERS = {"en": "text_files_en", "es": "text_files"}
_FORMS = {"D": ICD10_DIAGNOSIS, "P": ICD10_PROCEDURE}


def read_cases(download: Download, split: str, language: str) -> dict[str, str]:
    """One split's texts, by id."""
    if language not in _TEXT_FOLDERS:
        raise ValueError(f"Unknown language {language!r}. Choose from: {', '.join(_TEXT_FOLDERS)}.")
    folder = f"{split}/{_TEXT_FOLDERS[language]}"
    cases: dict[str, str] = {}
    for name in download.find(rf"{folder}/[^/]+\.txt"):
        case = PurePosixPath(name).stem
        if case in cases:
            raise ValueError(f"{download.where(name)}: another file has the same id.")
        cases[case] = download.read(name)
    if not cases:
        raise ValueError(f"{download.path}: it holds no texts in {folder}. Give CodiEsp's zip or its folder.")
    return cases


def _read_split(download: Download, split: str, language: str, procedures: bool) -> Iterator[CodedNote]:
    cases = read_cases(download, split, language)
    codes: dict[str, list[str]] = {case: [] for case in cases}
    for kind in "DP" if procedures else "D":
        name = download.find_one(rf"{split}{kind}\.tsv", f"{split}{kind}.tsv")
        for where, line in download.lines(name):
            case, *rest = line.split()
            if len(rest) != 1 or not (code := _FORMS[kind].dotted(rest[0])):
                raise ValueError(f"{where}: a line must hold a case's id, a tab and an {_FORMS[kind].name} code.")
            if case not in cases:
                raise ValueError(f"{where}: its case has no file in {split}/{_TEXT_FOLDERS[language]}.")
            codes[case].append(code)
    for case, text in cases.items():
        # Every case has a diagnosis, so one without shows that the list is incomplete.
        if all(map(is_procedure, codes[case])):
            raise ValueError(f"{download.path}: the case {case} has no code in {split}D.tsv.")
        yield CodedNote(case, text, tuple(dict.fromkeys(codes[case])))


def _read(path: Path, splits: Sequence[str], language: str, procedures: bool) -> Iterator[tuple[str, CodedNote]]:
    with open_download(Path(path)) as download:
        for split in splits:
            yield from ((split, note) for note in _read_split(download, split, language, procedures))


def read_codiesp(path: Path, *, language: str = "en", procedures: bool = True) -> Iterator[tuple[str, CodedNote]]:
    """Every labelled case with its split, from the official zip or its folder. language: "en" or "es"."""
    return _read(path, SPLITS, language, procedures)


@registry.readers("spacy_clinical.CodiEsp.v1")
def make_codiesp_reader(
    path: Path, split: str, language: str = "en", procedures: bool = True, diagnoses: bool = True
) -> Corpus:
    """split: one, or several as in "train+dev"."""
    splits = split.split("+")
    if not set(splits) <= set(SPLITS):
        raise ValueError(f"Unknown split {split!r}. Choose from: {', '.join(SPLITS)}.")

    def read(nlp: Language) -> Iterator[Example]:
        for _, note in _read(path, splits, language, procedures):
            yield to_example(nlp, note if diagnoses else note._replace(codes=tuple(filter(is_procedure, note.codes))))

    return read
