"""A tagger's recall and precision at any sensitivity, from one pass of its network."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy

from ..corpora.notes import LabelledNote
from ..deid.scorer import score_spans
from ..deid.tagger import DeidTagger
from ..deid.windows import TokenizedNote
from ..text.spans import coverage, merge_overlaps

SENSITIVITIES = (0.5, 0.6, 0.7, 0.75, 0.8, 0.825, 0.85, 0.875, 0.9, 0.92, 0.94, 0.95, 0.96, 0.97, 0.98, 0.99, 0.995)
_SCORE_BANDS = (0.0, 0.01, 0.1, 0.5, 0.9, 0.99, 1.01)
_MARKED = (0.5, 0.9, 0.99)


class TaggedNotes:
    def __init__(self, tagger: DeidTagger, notes: list[LabelledNote]) -> None:
        self._tagger = tagger
        self._gold = [note.identifiers for note in notes]
        self._notes = [TokenizedNote(note.text) for note in notes]
        self._chances = [tagger.tag_chances([note])[0] for note in self._notes]

    def score(self, sensitivity: float) -> dict[str, Any]:
        return score_spans(
            (note.text, gold, merge_overlaps(self._tagger.identify(note, chances, sensitivity)))
            for note, gold, chances in zip(self._notes, self._gold, self._chances, strict=True)
        )

    def curve(self) -> dict[float, tuple[float, float]]:
        """Word recall and precision, by sensitivity."""
        scores = {sensitivity: self.score(sensitivity) for sensitivity in SENSITIVITIES}
        return {sensitivity: (each["phi_word_r"], each["phi_word_p"]) for sensitivity, each in scores.items()}

    def words(self) -> tuple[numpy.ndarray, numpy.ndarray]:
        """Each word's chances by tag, and whether it is in an identifier."""
        rows, truth = [], []
        for note, gold, chances in zip(self._notes, self._gold, self._chances, strict=True):
            covered = coverage(gold, len(note.text))
            indices = [index for index, word in enumerate(note.words) if word[0].isalnum()]
            rows.append(chances[indices])
            truth += [covered[note.tokens[index].start] for index in indices]
        return numpy.concatenate(rows), numpy.array(truth, dtype=bool)


def reliability(sets: list[TaggedNotes]) -> Iterator[dict[str, float]]:
    """For each band of scores: its words, their mean score, and the share that are identifiers."""
    chances, truth = map(numpy.concatenate, zip(*(each.words() for each in sets), strict=True))
    scores = 1 - chances[:, 0]
    for low, high in pairwise(_SCORE_BANDS):
        if (band := (scores >= low) & (scores < high)).any():
            mean, share = float(scores[band].mean()), float(truth[band].mean())
            yield {"from": low, "words": int(band.sum()), "score": mean, "identifiers": share}


def plot_curves(profiles: dict[str, dict[str, Any]], path: Path) -> None:
    """A panel for each profile, with a line for each set of notes and a ring at the default."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(5.5 * len(profiles), 4.4), layout="constrained")
    panels = figure.subplots(1, len(profiles), sharex=True, sharey=True, squeeze=False)[0]
    for panel, (profile, report) in zip(panels, profiles.items(), strict=True):
        for number, (name, curve) in enumerate(report["curves"].items()):
            recalls, precisions = zip(*curve.values(), strict=True)
            (line,) = panel.plot(precisions, recalls, marker=".", markersize=4, label=name)
            default = report["scores"][name]
            panel.plot(
                default["phi_word_p"], default["phi_word_r"], "o", color=line.get_color(), fillstyle="none", ms=10
            )
            for sensitivity in _MARKED if number == 0 else ():
                place = curve[sensitivity][::-1]
                panel.annotate(str(sensitivity), place, (-4, -4), textcoords="offset points", ha="right", va="top")
        panel.set(title=f"{profile} (ring: the default, {report['sensitivity']})", xlabel="Word precision")
        panel.grid(alpha=0.3)
    panels[0].set(ylabel="Word recall", xlim=(0.7, 1.0), ylim=(0.9, 1.002))
    panels[0].legend(loc="lower left")
    figure.savefig(path, dpi=90)
