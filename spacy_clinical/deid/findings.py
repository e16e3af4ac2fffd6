"""Joins what the network, the safety net and the user each find in a note."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy

from ..text.spans import Identifier, coverage, merge_overlaps
from .day_lists import find_day_lists
from .patterns import find_patterns
from .repeats import find_repeats
from .site.known import KnownIdentifiers
from .windows import TokenizedNote
from .wraps import find_wrapped_halves

# Some policy leaves these in the text, so no other identifier takes one of them for its label.
_MAY_STAY = ("AGE", "DATE", "STATE")


class Named(Identifier):
    """One that the user named, by value or by pattern. It is replaced whatever its label."""


def with_safety_net(note: TokenizedNote, found: list[Identifier], chances: numpy.ndarray) -> list[Identifier]:
    """chances: each token's probability of being in an identifier."""
    patterns = [
        Identifier(*view.to_source(start, end), label)
        for view in note.views
        for start, end, label, _ in find_patterns(view.text)
    ]
    covered = coverage(found, len(note.text))
    extra = [*patterns, *find_repeats(note, found, chances.tolist()), *find_wrapped_halves(note, found)]
    extra += find_day_lists(note.text, found)
    found = found + [identifier for identifier in extra if not all(covered[identifier.start : identifier.end])]
    return [*found, *_glued(note, found)]


def _glued(note: TokenizedNote, found: list[Identifier]) -> Iterator[Identifier]:
    """Two that meet inside a word are one, or a policy would keep the year of a login such as dino2015."""
    for left, right in pairwise(merge_overlaps(found)):
        if left.end == right.start and note.text[left.end - 1 : left.end + 1].isalnum():
            label = right.label if left.label in _MAY_STAY else left.label
            yield Identifier(left.start, right.end, label, max(left.score, right.score))


def find_known(
    note: TokenizedNote, lists: Iterable[KnownIdentifiers], found: list[Identifier], chances: numpy.ndarray
) -> Iterator[Identifier]:
    """One that the user gave no label takes that of the network's finding in the same place."""
    merged = merge_overlaps(found)
    ends = [identifier.end for identifier in merged]
    for known in lists:
        for identifier, is_labelled in known.find(note, chances):
            index = bisect_right(ends, identifier.start)
            there = [each for each in merged[index : index + 1] if each.start < identifier.end]
            if there and not is_labelled and there[0].label not in _MAY_STAY:
                identifier = identifier._replace(label=there[0].label)
            yield identifier
