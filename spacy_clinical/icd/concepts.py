"""Codes that differ only in side or encounter are one concept. Networks choose concepts, and rules add the rest."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from .codes import category
from .terminology import Synonym, Terminology

_SIDE = re.compile(r"\b(?:right|left|bilateral)\b")
_WRITTEN_SIDE = re.compile(r"\b(?:right|left|bilateral|rt|lt|[RL](?= ))\b(?:[- ]sided?\b)?", re.IGNORECASE)
# Titles of one concept differ in these words too: "right ear", "unspecified ear", "bilateral". Plural endings are off.
_FILLER = frozenset("right left bilateral unilateral unspecified side of the and in ear eye limb extremit leg".split())
# The guidelines take the right side as dominant, unless the note says otherwise.
_USUAL_DOMINANCE = re.compile(r"(?<=right) dominant|(?<=left) non-?dominant")
_ENCOUNTER = re.compile(r", (?:initial encounter|subsequent encounter|sequela).*")


def _words(title: str) -> frozenset[str]:
    singular = re.sub(r"(?<=\w{3})(?:ies|y|s)\b", "", title.lower().replace("feet", "foot"))
    return frozenset(re.findall(r"[^\W_]+", singular)) - _FILLER


def _side_groups(titles: Mapping[str, str]) -> Iterator[dict[str, str]]:
    """Each has the code of "right" and of "left", and may have those of "bilateral" and "unspecified"."""
    alike: dict[tuple[str, frozenset[str]], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for code, title in titles.items():
        title = _USUAL_DOMINANCE.sub("", _ENCOUNTER.sub("", title.lower()))
        if len(sides := set(_SIDE.findall(title))) < 2:
            alike[category(code), _words(title)][sides.pop() if sides else "unspecified"].append(code)
    for members in alike.values():
        for right in members["right"]:
            group = {side: _nearest(right, codes) for side, codes in members.items() if codes}
            if "left" in group and all(_nearest(code, members["right"]) == right for code in group.values()):
                yield group


def _nearest(code: str, others: list[str]) -> str:
    return max(others, key=lambda other: [a == b for a, b in zip(code, other, strict=False)])


def group_sides(terminology: Terminology) -> dict[str, dict[str, str]]:
    """By concept, the code of each side."""
    titles = terminology.descriptions
    initial = {code: title for code, title in titles.items() if _initial(code, titles) == code}
    return {group.get("unspecified", group["right"]): group for group in _side_groups(initial)}


def _initial(code: str, titles: Mapping[str, str]) -> str:
    initial = f"{code[:-1]}A"
    return initial if len(code) == 8 and "initial encounter" in titles.get(initial, "") else code


def without_side(text: str) -> str:
    return " ".join(_WRITTEN_SIDE.sub(" ", text).split())


class Concepts:
    """A terminology of concepts. Each goes by its code for an initial encounter and no side, or else the right."""

    def __init__(self, terminology: Terminology, sides: dict[str, dict[str, str]]) -> None:
        """sides: what `group_sides` gave."""
        self.terminology = terminology
        self.sides = sides
        self._unsided = {code: concept for concept, group in sides.items() for code in group.values()}

    @property
    def system(self) -> str:
        return self.terminology.system

    @property
    def edition(self) -> str:
        return self.terminology.edition

    @cached_property
    def descriptions(self) -> dict[str, str]:
        return {code: self.title(code) for code in self.terminology.descriptions if self._fold(code) == code}

    @cached_property
    def _sorted_codes(self) -> list[str]:
        return sorted(self.terminology.descriptions)

    def title(self, concept: str) -> str:
        title = _ENCOUNTER.sub("", self.terminology.descriptions[concept])
        return without_side(title) if concept in self.sides else title

    def synonyms(self, code: str) -> Iterator[Synonym]:
        for synonym in self.terminology.synonyms(code):
            yield Synonym(*map(without_side, synonym)) if code in self.sides else synonym

    def _fold(self, code: str) -> str:
        code = _initial(code, self.terminology.descriptions)
        return self._unsided.get(code, code)

    def concept_of(self, code: str) -> str | None:
        """A heading, or a code that has since been split, stands for the vaguest concept below it."""
        if code in self.terminology.descriptions:
            return self._fold(code)
        return self._vaguest(code, map(self._fold, self._below(code)))

    def _below(self, heading: str) -> list[str]:
        codes = self._sorted_codes
        return codes[bisect_left(codes, heading) : bisect_left(codes, f"{heading}~")]

    def _vaguest(self, heading: str, codes: Iterable[str]) -> str | None:
        titles = self.terminology.descriptions
        return min(dict.fromkeys(codes), key=lambda code: _detail(heading, code, titles[code]), default=None)

    def code_for(self, concept: str, side: str) -> str:
        """Where the concept has no code for an unspecified side, the nearest code that names none."""
        group = self.sides.get(concept, {side: concept})
        if side in group:
            return group[side]
        titles = self.terminology.descriptions
        said = _words(titles[concept])
        for end in range(len(concept) - 1, 2, -1):
            below = (code for code in self._below(concept[:end]) if self._fold(code) == code)
            added = {code: len(_words(titles[code]) - said) for code in below if not _SIDE.search(titles[code].lower())}
            if code := self._vaguest(concept[:end], (code for code in added if added[code] == min(added.values()))):
                return code
        return concept

    def phrasings(self, by_code: Mapping[str, list[str]]) -> dict[str, list[str]]:
        """By concept, and without their sides."""
        merged: dict[str, dict[str, None]] = defaultdict(dict)
        for code, phrases in by_code.items():
            if concept := self.concept_of(code):
                merged[concept] |= dict.fromkeys(map(without_side, phrases) if concept in self.sides else phrases)
        return {concept: [phrase for phrase in phrases if phrase] for concept, phrases in merged.items()}


def _detail(heading: str, code: str, title: str) -> float:
    """How much a code says beyond its heading. A 9, a 0 or a Z usually says nothing."""
    said = sum({"9": 0, "X": 0, "Z": 0, ".": 0, "0": 0.5}.get(character, 1) for character in code[len(heading) :])
    is_vague = re.search(r"unspecified|uncomplicated|without", title.lower()) is not None
    return said - is_vague - 0.6 * title.lower().count("unspecified")
