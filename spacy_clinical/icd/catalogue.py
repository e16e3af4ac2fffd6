"""One edition's concepts, ready for matching and for retrieval."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch import Tensor

from ..nn.neighbours import Neighbours
from .cache import cached, source_code
from .concepts import Concepts, group_sides
from .encoders import Encoders, content_words
from .terminology import Terminology, tabular_of
from .terms import UNSAID, TermIndex, index_terms

_DENIED = re.compile(r"\b(?:without|not(?= intractable))\b[^,]*")
_DERIVED_BY = "icd/catalogue icd/concepts icd/encoders icd/stems icd/tabular icd/terminology icd/terms nn/phrases"


def _derive(terminology: Terminology, phrasings: Mapping[str, list[str]], encoders: Encoders) -> dict[str, Any]:
    concepts = Concepts(terminology, group_sides(terminology))
    phrased, codes = concepts.phrasings(phrasings), list(concepts.descriptions)
    return {
        **index_terms(concepts, phrased),
        "sides": concepts.sides,
        "concepts": codes,
        "n_phrasings": {code: len(phrases) for code, phrases in phrased.items()},
        "vectors": encoders.encode_codes(concepts.descriptions).numpy(),
    }


def _sources(terminology: Terminology, phrasings: Mapping[str, list[str]], encoders: bytes) -> Iterator[bytes]:
    yield from (source_code(*_DERIVED_BY.split(), "text/tokenizer"), encoders, json.dumps(phrasings).encode())
    yield from ("".join(part).encode() for part in (terminology.descriptions, terminology.descriptions.values()))
    if tabular := tabular_of(terminology):
        yield json.dumps(tabular.tables["terms"]).encode()


class Catalogue:
    def __init__(self, terminology: Terminology, phrasings: Mapping[str, list[str]], encoders: Encoders) -> None:
        sources = _sources(terminology, phrasings, encoders.stored)
        derived = cached("catalogue", sources, lambda: _derive(terminology, phrasings, encoders))
        self.encoders = encoders
        self.concepts = Concepts(terminology, derived["sides"])
        self.index = TermIndex(derived)
        self.codes: list[str] = derived["concepts"]
        self.rows = {code: row for row, code in enumerate(self.codes)}
        self.vectors = torch.from_numpy(derived["vectors"])
        self.neighbours = Neighbours(self.vectors)
        self.n_phrasings: dict[str, int] = derived["n_phrasings"]
        self._claims: dict[str, tuple[list[str], list[str]]] = {}
        self._word_vectors: dict[str, Tensor] = {}

    def claims(self, concept: str) -> tuple[list[str], list[str]]:
        """The words of its title that a note must support, and those that the title denies."""
        if concept not in self._claims:
            title = self.concepts.title(concept).lower()
            said = content_words(UNSAID.sub(" ", title)) or content_words(title)
            denied = content_words(" ".join(_DENIED.findall(title)))
            self._claims[concept] = said, [word for word in denied if word not in (*said, "without", "not")]
        return self._claims[concept]

    def title_vectors(self, words: list[str]) -> Tensor:
        if new := [word for word in words if word not in self._word_vectors]:
            self._word_vectors |= zip(new, self.encoders.embed([new])[0], strict=True)
        return torch.stack([self._word_vectors[word] for word in words])
