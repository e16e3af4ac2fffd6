"""The de-identification experiment's error analyses: what is found only with the GRU, or with an embedding."""

from collections.abc import Sequence
from typing import Any

from ..evaluation.disagreement import Disagreement, compare_groups
from ..text.spans import Identifier
from .page import table

# Each part's setting, and its value in a row that lacks the part.
_PARTS = {
    "GRU": ("cell", "lstm"),
    "characters": ("character_width", 0),
    "words": ("word_width", 0),
    "contextual": ("contextual", None),
}
_Spans = Sequence[Sequence[Identifier]]
# A row's model settings, and what it found in each note.
_System = tuple[dict[str, Any], _Spans]


def _compare_all(systems: list[_System], gold: _Spans, key: str, absent: Any) -> dict[str, Disagreement]:
    lacking = [found for model, found in systems if model[key] == absent]
    having = [found for model, found in systems if model[key] != absent]
    return compare_groups(gold, having, lacking) if having and lacking else {}


def _compare_pairs(systems: list[_System], gold: _Spans, key: str, absent: Any) -> list[dict[str, Disagreement]]:
    return [
        compare_groups(gold, [found], [other_found])
        for model, found in systems
        for other, other_found in systems
        if model[key] != absent and other == {**model, key: absent}
    ]


def _mean_cell(pairs: list[dict[str, Disagreement]], labels: list[str]) -> str:
    sides = zip(*((pair[label].only_first, pair[label].only_second) for pair in pairs for label in labels), strict=True)
    return " / ".join(f"{sum(side) / len(pairs):.1f}" for side in sides)


def error_sections(systems: list[_System], gold: _Spans) -> list[str]:
    groups = {part: labels for part, change in _PARTS.items() if (labels := _compare_all(systems, gold, *change))}
    if not groups:
        return []
    totals = ([part, *map(sum, zip(*labels.values(), strict=True))] for part, labels in groups.items())
    sections = [
        "## What only one kind of system finds",
        'Gold spans. "Only with" were found by every row that has the part and by no row without it.',
        table(["Part", "Only with", "Only without", "All rows", "No row", "The rest"], totals),
    ]
    if paired := {part: pairs for part in groups if (pairs := _compare_pairs(systems, gold, *_PARTS[part]))}:
        names = sorted({span.label for note in gold for span in note})
        lines = (
            [name, *(_mean_cell(pairs, chosen) for pairs in paired.values())]
            for name, chosen in [("All labels", names), *((label, [label]) for label in names)]
        )
        sections += [
            "One weak row empties that table. This one has the mean over pairs of rows that differ in the part alone.",
            table(["Only with / only without", *paired], lines),
        ]
    return sections
