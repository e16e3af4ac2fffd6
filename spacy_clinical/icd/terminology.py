"""Code systems: which codes can be billed, and the official words for them."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple, Protocol

from spacy.util import registry


class Synonym(NamedTuple):
    """An official term for a code or one of its ancestors, and the title that it stands under."""

    term: str
    title: str


class Terminology(Protocol):
    system: str
    edition: str

    @property
    def descriptions(self) -> dict[str, str]:
        """The title of each billable code."""

    def synonyms(self, code: str) -> Iterator[Synonym]: ...


class Icd10Cm:
    """The tabular list in `simple-icd-10-cm`. That parses it on import, so it is imported on first use."""

    system = "ICD-10-CM"
    # setup.py pins the release that holds this edition.
    edition = "2026-04"

    @cached_property
    def descriptions(self) -> dict[str, str]:
        import simple_icd_10_cm as tabular

        return {
            code: tabular.get_description(code)
            for code in tabular.get_all_codes()
            if tabular.is_category_or_subcategory(code) and tabular.is_leaf(code)
        }

    def synonyms(self, code: str) -> Iterator[Synonym]:
        """The inclusion terms of the code and of its parent. Higher ones are too broad to name a leaf."""
        import simple_icd_10_cm as tabular

        stem = tabular.get_parent(code) if tabular.is_extended_subcategory(code) else code
        for node in [stem, tabular.get_parent(stem)] if len(stem) > 3 else [stem]:
            for term in [*tabular.get_inclusion_term(node), *tabular.get_includes(node)]:
                yield Synonym(term, tabular.get_description(node))


@registry.misc("spacy_clinical.ICD10CM.v1")
def make_icd10cm() -> Icd10Cm:
    return Icd10Cm()
