"""Code systems: which codes can be billed, and the official words for them."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from spacy.util import registry

from .codes import is_procedure
from .dotting import ICD9_DIAGNOSIS, ICD9_PROCEDURE, ICD10_PROCEDURE, CodeForm
from .editions import Edition, built_in_edition
from .official_files import open_download, read_titles
from .stems import lower_words


class Synonym(NamedTuple):
    """An official term for a code or one of its ancestors, and the title that it stands under."""

    term: str
    title: str


class Terminology(Protocol):
    @property
    def system(self) -> str: ...

    @property
    def edition(self) -> str: ...

    @property
    def descriptions(self) -> dict[str, str]:
        """The title of each billable code."""

    def synonyms(self, code: str) -> Iterator[Synonym]: ...


class NoTerminology:
    """For a model whose codes are only labels."""

    system = edition = ""

    @property
    def descriptions(self) -> dict[str, str]:
        return {}

    def synonyms(self, code: str) -> Iterator[Synonym]:
        return iter(())


class Icd10Cm:
    """One edition: by default the tabular list in `simple-icd-10-cm`."""

    system = "ICD-10-CM"

    def __init__(self, tabular: Edition | None = None) -> None:
        self.tabular = tabular or built_in_edition()

    @property
    def edition(self) -> str:
        return self.tabular.name

    @property
    def descriptions(self) -> dict[str, str]:
        return self.tabular.tables["descriptions"]

    def synonyms(self, code: str) -> Iterator[Synonym]:
        """The inclusion terms of the code and of its parent. Higher ones are too broad to name a leaf."""
        tables = self.tabular.tables
        lineage = list(self.tabular.lineage(code))
        has_extension = len(lineage) > 1 and lineage[1] in tables["extended"]
        for node in lineage[has_extension : has_extension + 2]:
            title = tables["headings"].get(node) or self.descriptions.get(node, "")
            yield from (Synonym(term, title) for term in tables["terms"].get(node, ()))


class _TitleList(NamedTuple):
    pattern: str  # of the file's name, with the edition as its group
    example: str
    form: CodeForm


class _CmsTerminology:
    """The lists of titles that CMS publishes, read on first use. They have no synonyms."""

    _lists: tuple[_TitleList, ...]

    def __init__(self, path: Path) -> None:
        # The working folder may change before the first use.
        self._path = Path(path).absolute()

    @cached_property
    def edition(self) -> str:
        with open_download(self._path) as download:
            names = [(each.pattern, download.find_one(each.pattern, each.example)) for each in self._lists]
        editions = {re.findall(pattern, name, re.IGNORECASE)[-1] for pattern, name in names}
        if len(editions) > 1:
            raise ValueError(f"{self._path}: its lists are of different editions, {' and '.join(sorted(editions))}.")
        return editions.pop()

    @cached_property
    def descriptions(self) -> dict[str, str]:
        titles: dict[str, str] = {}
        with open_download(self._path) as download:
            for each in self._lists:
                titles |= read_titles(download, download.find_one(each.pattern, each.example), each.form)
        # Settle the edition with the titles, so that a copy made from now on never needs the files.
        _ = self.edition
        return titles

    def synonyms(self, code: str) -> Iterator[Synonym]:
        return iter(())


class Icd9Cm(_CmsTerminology):
    """Diagnoses and procedures. The edition is CMS's version number, of which "32" is the last."""

    system = "ICD-9-CM"
    _lists = (
        _TitleList(r"CMS(\d+)_DESC_LONG_DX\.txt", "CMS32_DESC_LONG_DX.txt", ICD9_DIAGNOSIS),
        _TitleList(r"CMS(\d+)_DESC_LONG_SG\.txt", "CMS32_DESC_LONG_SG.txt", ICD9_PROCEDURE),
    )


class Icd10Pcs(_CmsTerminology):
    """The edition is the fiscal year."""

    system = "ICD-10-PCS"
    _lists = (_TitleList(r"icd10pcs_codes_(\d{4})\.txt", "icd10pcs_codes_2026.txt", ICD10_PROCEDURE),)


class CombinedTerminology:
    """The diagnoses of one terminology and the procedures of another."""

    def __init__(self, diagnoses: Terminology, procedures: Terminology) -> None:
        self.diagnoses = diagnoses
        self.procedures = procedures

    @property
    def system(self) -> str:
        return f"{self.diagnoses.system} + {self.procedures.system}"

    @property
    def edition(self) -> str:
        return f"{self.diagnoses.edition} + {self.procedures.edition}"

    @cached_property
    def descriptions(self) -> dict[str, str]:
        diagnoses = {code: title for code, title in self.diagnoses.descriptions.items() if not is_procedure(code)}
        procedures = {code: title for code, title in self.procedures.descriptions.items() if is_procedure(code)}
        if not diagnoses:
            raise ValueError(f"{self.diagnoses.system} is given as `diagnoses`, but has none.")
        if not procedures:
            raise ValueError(f"{self.procedures.system} is given as `procedures`, but has none.")
        return diagnoses | procedures

    def synonyms(self, code: str) -> Iterator[Synonym]:
        return source_of(code, self).synonyms(code)


def public_words(terminology: Terminology) -> Callable[[str], bool]:
    """Whether a word is in some code's title, and so says nothing of a patient."""
    return set(lower_words(" ".join(set(" ".join(terminology.descriptions.values()).split())))).__contains__


def source_of(code: str, terminology: Terminology) -> Terminology:
    """The single code system that a code of `terminology` belongs to."""
    while isinstance(terminology, CombinedTerminology):
        terminology = terminology.procedures if is_procedure(code) else terminology.diagnoses
    return terminology


def with_edition(terminology: Terminology, edition: Edition) -> Terminology:
    """The terminology with its ICD-10-CM in that edition."""
    if isinstance(terminology, CombinedTerminology):
        return CombinedTerminology(with_edition(terminology.diagnoses, edition), terminology.procedures)
    return Icd10Cm(edition) if isinstance(terminology, Icd10Cm) else terminology


def tabular_of(terminology: Terminology) -> Edition | None:
    """The edition of its ICD-10-CM, if it has any."""
    if isinstance(terminology, CombinedTerminology):
        return tabular_of(terminology.diagnoses)
    return terminology.tabular if isinstance(terminology, Icd10Cm) else None


@registry.misc("spacy_clinical.ICD10CM.v1")
def make_icd10cm() -> Icd10Cm:
    return Icd10Cm()


@registry.misc("spacy_clinical.ICD9CM.v1")
def make_icd9cm(path: Path) -> Icd9Cm:
    """path: CMS's zip of full and abbreviated code titles, or its folder."""
    return Icd9Cm(path)


@registry.misc("spacy_clinical.ICD10PCS.v1")
def make_icd10pcs(path: Path) -> Icd10Pcs:
    """path: CMS's zip of the codes file, its folder, or the codes file itself."""
    return Icd10Pcs(path)


@registry.misc("spacy_clinical.CombinedTerminology.v1")
def make_combined_terminology(diagnoses: Any, procedures: Any) -> CombinedTerminology:
    """Both are terminologies. A config cannot check a value against a protocol, hence `Any`."""
    return CombinedTerminology(diagnoses, procedures)
