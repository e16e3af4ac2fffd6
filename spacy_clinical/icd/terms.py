"""An index from stems to the terms that name codes: titles, inclusion terms and clinicians' phrasings."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from enum import IntEnum
from functools import cache
from itertools import pairwise
from math import log
from typing import Any

import jellyfish
import numpy

from .stems import lower_words, stem, stem_words
from .terminology import Terminology

# What the classification says and a note does not.
UNSAID = re.compile(
    r"\([^()]*\)|\[[^\]]*\]|\bwithout\b[^,]*|(?:initial|subsequent) encounter|for closed fracture|with routine healing|"
    r"not elsewhere classified|in (?:other )?diseases classified elsewhere|not (?:specified as|intractable)[^,]*|"
    r"unspecified (?:organism|site|side|type|trimester|part|severity|whether[^,]*)|site not specified|"
    r"\b(?:unspecified|uncomplicated|other|specified|nos|nec|encounter for|personal)\b",
)
_MAX_CACHED_WORDS = 50_000


class Source(IntEnum):
    """Where a term is from, most trusted first."""

    PHRASING = 0
    ABBREVIATION = 1
    TITLE = 2
    SYNONYM = 3


def _stems(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, stem_words(lower_words(text)))))


def _official_terms(terminology: Terminology) -> Iterator[tuple[tuple[str, ...], str, Source]]:
    # Titles are built from clauses that recur thousands of times.
    clause_stems = cache(_stems)

    @cache
    def said(term: str) -> tuple[str, ...]:
        clauses = UNSAID.sub(" ", term.lower()).split(",")
        return tuple(dict.fromkeys(word for clause in clauses for word in clause_stems(clause)))

    for code, description in terminology.descriptions.items():
        title = said(description)
        yield title, code, Source.TITLE
        for synonym in terminology.synonyms(code):
            # "Tennis elbow" stands under "Lateral epicondylitis", and the code's own title adds "right".
            added = [word for word in title if word not in said(synonym.title)]
            yield tuple(dict.fromkeys([*said(synonym.term), *added])), code, Source.SYNONYM


def _phrased_terms(
    terminology: Terminology, phrasings: Mapping[str, list[str]]
) -> Iterator[tuple[tuple[str, ...], str, Source]]:
    for code, phrases in phrasings.items():
        # An injury goes by the same name at its follow-up visit.
        codes = [code, f"{code[:-1]}D"] if len(code) == 8 and code.endswith("A") else [code]
        for phrase in phrases:
            source = Source.ABBREVIATION if phrase.isupper() and phrase.isalpha() else Source.PHRASING
            yield from ((_stems(phrase), each, source) for each in codes if each in terminology.descriptions)


def index_terms(terminology: Terminology, phrasings: Mapping[str, list[str]]) -> dict[str, Any]:
    """What a `TermIndex` is made of, in a form that can be cached."""
    codes_of: dict[tuple[str, ...], dict[str, Source]] = defaultdict(dict)
    for term, code, source in [*_phrased_terms(terminology, phrasings), *_official_terms(terminology)]:
        if term:
            codes_of[term][code] = min(source, codes_of[term].get(code, source))
    phrased = {code for codes in codes_of.values() for code in codes if codes[code] < Source.TITLE}
    postings = defaultdict(list)
    for number, term in enumerate(codes_of):
        for word in term:
            postings[word].append(number)
    # Rarity is counted in categories: "fracture" is in more terms than "leg", yet says more.
    categories = [next(iter(codes))[:3] for codes in codes_of.values()]
    total = len(set(categories))
    return {
        "terms": [" ".join(term) for term in codes_of],
        "codes": list(codes_of.values()),
        "phrased_codes": sorted(phrased),
        "is_phrased": numpy.array([not phrased.isdisjoint(codes) for codes in codes_of.values()]),
        "weights": {word: log(total / len({categories[n] for n in found})) + 1 for word, found in postings.items()},
        "postings": numpy.array([number for found in postings.values() for number in found]),
        "posting_ends": numpy.cumsum([len(found) for found in postings.values()]),
        "spellings": sorted({word for phrases in phrasings.values() for word in lower_words(" ".join(phrases))}),
    }


class TermIndex:
    """A term is a sequence of stems, each weighted by its rarity. Terms are known by their numbers."""

    def __init__(self, indexed: Mapping[str, Any]) -> None:
        """indexed: what `index_terms` gave."""
        self._terms: list[str] = indexed["terms"]
        self.codes: list[dict[str, Source]] = indexed["codes"]
        self.phrased_codes = set(indexed["phrased_codes"])
        self.is_phrased: numpy.ndarray = indexed["is_phrased"]
        self.weights: dict[str, float] = indexed["weights"]
        bounds = pairwise([0, *indexed["posting_ends"].tolist()])
        self._postings = {word: indexed["postings"][a:b] for word, (a, b) in zip(self.weights, bounds, strict=True)}
        self.totals = self.weigh(self.weights)

        self._spellings = defaultdict(list)
        for word in indexed["spellings"]:
            self._spellings[word[0], len(word)].append(word)
        self._corrections: dict[str, str] = {}

    def term(self, number: int) -> list[str]:
        return self._terms[number].split(" ")

    def weigh(self, stems: Iterable[str]) -> numpy.ndarray:
        """For each term, the weight of its stems that are among `stems`."""
        weights = numpy.zeros(len(self._terms), dtype="float32")
        for word in sorted(set(stems)):
            if word in self._postings:
                weights[self._postings[word]] += self.weights[word]
        return weights

    def respell(self, word: str) -> str:
        """The phrasings' word that `word` misspells, or else `word` itself."""
        if len(word) < 7 or not word.isalpha() or stem(word) in self.weights:
            return word
        if word not in self._corrections:
            if len(self._corrections) >= _MAX_CACHED_WORDS:
                self._corrections = {}
            near = [other for step in (-1, 0, 1) for other in self._spellings.get((word[0], len(word) + step), ())]
            best = max(near, key=lambda other: jellyfish.jaro_winkler_similarity(word, other), default=word)
            # Jaro-Winkler alone is too kind to words that only start alike.
            is_slip = jellyfish.damerau_levenshtein_distance(word, best) <= 1 + (len(word) > 12)
            self._corrections[word] = best if is_slip else word
        return self._corrections[word]
