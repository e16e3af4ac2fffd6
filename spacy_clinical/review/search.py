"""Finds codes by their number, their official words or the words that clinicians use."""

import heapq
import re
from collections.abc import Mapping, Sequence

from ..icd.terminology import Terminology, source_of

_MOST_FOUND = 40
_WORD = re.compile(r"[^\W_]+")


def _spaced(text: str) -> str:
    return f" {' '.join(_WORD.findall(text.lower()))} "


class CodeSearch:
    def __init__(self, terminology: Terminology, phrasings: Mapping[str, Sequence[str]], labels: Sequence[str]) -> None:
        """labels: the coder's own, for one that has no terminology."""
        self._terminology = terminology
        self._titles = terminology.descriptions or dict.fromkeys(labels, "")
        self._phrasings = phrasings
        self._terms = [
            (_spaced(term), code)
            for code, title in self._titles.items()
            for term in (
                title,
                *phrasings.get(code, ()),
                *(f"{each.term} {title}" for each in terminology.synonyms(code)),
            )
        ]

    def __contains__(self, code: object) -> bool:
        return code in self._titles

    def describe(self, code: str) -> dict[str, str]:
        source = source_of(code, self._terminology)
        return {"code": code, "system": source.system, "edition": source.edition, "description": self._titles[code]}

    def find(self, query: str) -> list[str]:
        """Every word of the query must start a word of one term. Whole words, common codes and short terms go first."""
        if not (words := _spaced(query).split()):
            return []
        number, terms = "".join(words).upper(), self._terms
        is_number = any(map(str.isdigit, number))
        by_number = sorted(code for code in self._titles if is_number and code.replace(".", "").startswith(number))
        for start in (f" {word}" for word in dict.fromkeys(words)):
            terms = [each for each in terms if start in each[0]]

        def merit(each: tuple[str, str]) -> tuple[int, bool, int]:
            term, code = each
            return sum(f" {word} " not in term for word in words), code not in self._phrasings, len(term)

        by_words = (code for _, code in heapq.nsmallest(10 * _MOST_FOUND, terms, key=merit))
        return list(dict.fromkeys([*by_number, *by_words]))[:_MOST_FOUND]
