"""The measures of the i2b2 de-identification tasks, on character offsets."""

from collections import defaultdict
from collections.abc import Iterable
from heapq import heappop, heappush
from itertools import product
from math import inf
from typing import Any, Literal, NamedTuple, get_args

import regex
from spacy.training import Example
from spacy.util import registry

from ..base.pipe import Scorer
from ..text.extensions import PHI
from ..text.spans import Identifier, get_gold_identifiers, get_identifiers
from .labels import HIPAA_LABELS
from .scorer import score_identifiers

# An accent may be a character of its own.
_TOKEN = regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*")
_END_SLACK = {"strict": 0, "relaxed": 2}

_Match = Literal["strict", "relaxed", "overlap"]
_Unit = Literal["entity", "token"]
_Types = Literal["all", "hipaa"]
_Offsets = set[tuple[int, int]]


class Mode(NamedTuple):
    """Labels must always agree. Relaxed lets the end be off by two characters, and overlap needs one in common."""

    match: _Match = "strict"
    unit: _Unit = "entity"
    types: _Types = "all"


MODES = tuple(Mode(*choice) for choice in product(get_args(_Match), get_args(_Unit), get_args(_Types)))


class Counts(NamedTuple):
    """A share of nothing is 0, as in the official scorer."""

    tp: int = 0
    fp: int = 0
    fn: int = 0

    def __add__(self, other: "Counts") -> "Counts":  # type: ignore[override]
        return Counts(self.tp + other.tp, self.fp + other.fp, self.fn + other.fn)

    @property
    def precision(self) -> float:
        return self.tp / (self.tp + self.fp) if self.tp else 0.0

    @property
    def recall(self) -> float:
        return self.tp / (self.tp + self.fn) if self.tp else 0.0

    @property
    def f1(self) -> float:
        return 2 * self.tp / (2 * self.tp + self.fp + self.fn) if self.tp else 0.0


def count_by_label(text: str, gold: Iterable[Identifier], found: Iterable[Identifier], mode: Mode) -> dict[str, Counts]:
    """One note's counts, with as many one-to-one matches as can be made. A span given twice counts once."""
    if mode not in MODES:
        raise ValueError(f"{mode} is not one of the modes: see MODES")
    gold_units, found_units = _units_by_label(text, gold, mode), _units_by_label(text, found, mode)
    counts = {}
    for label in sorted(gold_units.keys() | found_units.keys()):
        wanted, given = gold_units[label], found_units[label]
        if mode.match == "overlap":
            matches = _count_overlapping(wanted, given)
        else:
            matches = _count_aligned(wanted, given, _END_SLACK[mode.match])
        counts[label] = Counts(matches, len(given) - matches, len(wanted) - matches)
    return counts


def _units_by_label(text: str, identifiers: Iterable[Identifier], mode: Mode) -> defaultdict[str, _Offsets]:
    units: defaultdict[str, _Offsets] = defaultdict(set)
    for start, end, label, _ in identifiers:
        if not 0 <= start < end <= len(text):
            raise ValueError(f"the span {start}-{end} is empty or outside its note of {len(text)} characters")
        if mode.types == "hipaa" and label not in HIPAA_LABELS:
            continue
        if mode.unit == "entity":
            units[label].add((start, end))
        else:
            for token in _TOKEN.finditer(text, start, end):
                units[label].add(token.span())
    return units


def _count_aligned(gold: _Offsets, found: _Offsets, slack: int) -> int:
    """Pairs that start together and end within `slack` of each other."""
    unmatched = set(found)
    for start, end in sorted(gold):
        # The earliest end is the one that later gold spans can least use.
        for near in range(end - slack, end + slack + 1):
            if (start, near) in unmatched:
                unmatched.remove((start, near))
                break
    return len(found) - len(unmatched)


def _count_overlapping(gold: _Offsets, found: _Offsets) -> int:
    """Pairs that share a character. A span that ends unmatched takes the other side's open span that ends soonest."""
    starts = sorted((*span, side) for side, spans in enumerate((gold, found)) for span in spans)
    open_ends: tuple[list[float], list[float]] = ([], [])
    matches = 0
    for start, end, side in (*starts, (inf, inf, 0)):
        while all(open_ends) and min(open_ends[0][0], open_ends[1][0]) <= start:
            for ends in open_ends:
                heappop(ends)
            matches += 1
        for ends in open_ends:
            while ends and ends[0] <= start:
                heappop(ends)
        heappush(open_ends[side], end)
    return matches


def score_i2b2(examples: Iterable[Example], **_: Any) -> dict[str, Any]:
    """Adds to `score_identifiers` each mode's F1, as in `phi_relaxed_token_hipaa_f`, and strict scores by label."""
    examples = [each for each in examples if PHI in each.reference.spans or each.reference.has_annotation("ENT_IOB")]
    totals: dict[Mode, dict[str, Counts]] = {mode: defaultdict(Counts) for mode in MODES}
    for example in examples:
        text = example.reference.text
        gold, found = get_gold_identifiers(example.reference), get_identifiers(example.predicted)
        for mode, total in totals.items():
            for label, counts in count_by_label(text, gold, found, mode).items():
                total[label] += counts
    return {
        **score_identifiers(examples),
        **{f"phi_{'_'.join(mode)}_f": sum(total.values(), Counts()).f1 for mode, total in totals.items()},
        "phi_strict_per_type": {
            label: {"p": counts.precision, "r": counts.recall, "f": counts.f1}
            for label, counts in sorted(totals[Mode()].items())
        },
    }


@registry.scorers("spacy_clinical.i2b2_scorer.v1")
def make_i2b2_scorer() -> Scorer:
    return score_i2b2
