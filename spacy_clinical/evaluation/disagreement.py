"""Which gold identifiers one group of systems finds and another misses, such as the GRUs against the LSTMs."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ..text.spans import Identifier

_Notes = Sequence[Sequence[Identifier]]


class Disagreement(NamedTuple):
    """Gold spans, by who found them. A span is `mixed` when the systems within either group disagree on it."""

    only_first: int = 0
    only_second: int = 0
    both: int = 0
    neither: int = 0
    mixed: int = 0


_OUTCOMES = {
    ("all", "none"): "only_first",
    ("none", "all"): "only_second",
    ("all", "all"): "both",
    ("none", "none"): "neither",
}


def compare_groups(gold: _Notes, first: Sequence[_Notes], second: Sequence[_Notes]) -> dict[str, Disagreement]:
    """By gold label. A group is a list of systems, and a system has spans for each note. Matching is strict."""
    _check_group("first", first, len(gold))
    _check_group("second", second, len(gold))
    outcomes: dict[str, Counter[str]] = defaultdict(Counter)
    for note, spans in enumerate(gold):
        groups = [[{span[:3] for span in system[note]} for system in group] for group in (first, second)]
        for start, end, label in {span[:3] for span in spans}:
            one, other = (_agreement([(start, end, label) in found for found in group]) for group in groups)
            outcomes[label][_OUTCOMES.get((one, other), "mixed")] += 1
    return {label: Disagreement(**counts) for label, counts in sorted(outcomes.items())}


def _check_group(name: str, group: Sequence[_Notes], notes: int) -> None:
    if not group:
        raise ValueError(f"the {name} group has no systems")
    for index, system in enumerate(group):
        if len(system) != notes:
            raise ValueError(f"system {index} of the {name} group has {len(system)} notes, but the gold has {notes}")


def _agreement(found: list[bool]) -> str:
    return "all" if all(found) else "some" if any(found) else "none"
