"""The figures before and after an adaptation, and whether it did harm."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...corpora.corrections import CODES, IDENTIFIERS
from ...evaluation.audit.measures import Outcome, code_figures, identifier_figures
from ...evaluation.audit.report import TITLES, percent

YOURS, OURS = "Your held-out notes", "Our held-out notes"
_SHOWN = {IDENTIFIERS: ("recall", "precision", "notes_with_no_leak"), CODES: ("micro_f1",)}
# The drop that is worth a warning. On the site's own notes any new leak is.
_TOLERATED = {
    YOURS: {"recall": 0.0, "precision": 0.01, "micro_f1": 0.0},
    OURS: {"recall": 0.005, "precision": 0.02, "micro_f1": 0.015},
}


def _figures(outcomes: Sequence[Outcome], task: str, add_dots: bool) -> dict[str, Any]:
    if not (labelled := [each for each in outcomes if each.note.has(task)]):
        return {}
    return identifier_figures(labelled) if task == IDENTIFIERS else code_figures(labelled, add_dots=add_dots)


def _row(title: str, before: object, after: object) -> str:
    return f"{title:<32}{before:>8}{after:>8}"


def compare(
    before: Mapping[str, Sequence[Outcome]],
    after: Mapping[str, Sequence[Outcome]],
    tasks: Sequence[str],
    *,
    add_dots: bool,
) -> Iterator[str]:
    """before, after: the outcomes on `YOURS` and on `OURS`."""
    warnings = []
    for notes, outcomes in before.items():
        yield from [_row(f"{notes} ({len(outcomes):,})", "Before", "After")] * bool(outcomes)
        for task in tasks:
            old, new = (_figures(each[notes], task, add_dots) for each in (before, after))
            if not old:
                warnings.append(
                    f"Warning: no note of yours with {task} was held out, so nothing shows that they improved."
                )
            elif task == IDENTIFIERS:
                yield _row("  Words leaked", *(each["recall"]["of"] - each["recall"]["count"] for each in (old, new)))
            for name in _SHOWN[task] if old else ():
                title, values = (
                    "Code " * (task == CODES) + TITLES[task][name],
                    [each[name]["value"] for each in (old, new)],
                )
                yield _row(f"  {title}", *map(percent, values))
                if (values[0] or 0) - (values[1] or 0) > _TOLERATED[notes].get(name, 1):
                    warnings.append(
                        f"Warning: {title} got worse on {notes.lower()}. Correct more notes, or keep the old pipeline."
                    )
    yield from warnings
