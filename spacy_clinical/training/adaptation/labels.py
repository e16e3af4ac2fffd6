"""Fits a site's identifier labels to the tagger's, which cannot take new ones."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from ...corpora.notes import LabelledNote
from ...evaluation.audit.measures import Outcome
from ...text.spans import UNSURE, coverage

_FALLBACK = "IDNUM"


def nearest_labels(outcomes: Sequence[Outcome], labels: Sequence[str]) -> dict[str, str]:
    """For each gold label that the tagger lacks, the one that it gives most often in the same places."""
    met: dict[str, Counter[str]] = defaultdict(Counter)
    for note, found, _ in outcomes:
        for span in (span for span in note.identifiers or () if span.label not in (*labels, UNSURE)):
            met[span.label].update(each.label for each in found if each.start < span.end and span.start < each.end)
    fallback = _FALLBACK if _FALLBACK in labels else labels[-1]
    likeliest = {label: max(counts, key=counts.__getitem__, default=fallback) for label, counts in met.items()}
    return {label: label.upper() if label.upper() in labels else other for label, other in likeliest.items()}


def for_training(outcomes: Sequence[Outcome], renamed: dict[str, str]) -> list[LabelledNote]:
    """A corpus that never marks some kind, such as ages, must not teach the tagger to leave that kind in."""
    golds = [
        [span._replace(label=renamed.get(span.label, span.label)) for span in each.note.identifiers or ()]
        for each in outcomes
    ]
    used = {span.label for gold in golds for span in gold}
    notes = []
    for (note, found, _), gold in zip(outcomes, golds, strict=True):
        covered = coverage(gold, len(note.text))
        # A reviewer saw what the tagger found, so there a missing span was removed on purpose.
        unmarked = [] if note.reviewed else [each for each in found if not any(covered[each.start : each.end])]
        unsure = [each._replace(label=UNSURE) for each in unmarked if each.label not in used]
        notes.append(LabelledNote.from_spans("", "", note.text, sorted([*gold, *unsure])))
    return notes
