"""The figures of each of the tagger's profiles."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import spacy
import srsly
from wasabi import msg

from ..corpora.notes import LabelledNote, read_notes
from ..corpora.open_labels import read_labelled_open_notes
from ..corpora.optional import is_present
from ..corpora.word_lists import read_names
from ..deid.tagger import DeidTagger
from .curve import TaggedNotes, plot_curves, reliability
from .name_groups import recall_by_group

_MEASURES = ("phi_word_r", "phi_word_p", "phi_strict_f")


def read_scored_sets(notes: Path, assets: Path, corpora: Path) -> dict[str, list[LabelledNote]]:
    """The sets that no training reads, of those that are present."""
    files = {name: assets / f"held-out/{name}.txt" for name in ("dictations", "one-line")}
    files["dev-notes"] = corpora / "dev-notes/notes.txt"
    sets = {"held-out": read_notes(notes, "dev")}
    sets |= {name: read_notes(path) for name, path in files.items() if is_present(path)}
    if mts := read_labelled_open_notes(assets / "labels", corpora, "test"):
        sets["mts-dialog"] = mts
    return sets


def _measure(pipeline: Path, profile: str, sets: dict[str, list[LabelledNote]], names: Path) -> dict[str, Any]:
    nlp = spacy.load(pipeline, exclude=["icd_coder", "redactor"], config={"components.deid_tagger.profile": profile})
    tagger = nlp.get_pipe("deid_tagger")
    assert isinstance(tagger, DeidTagger)
    tagged = {name: TaggedNotes(tagger, notes) for name, notes in sets.items()}
    # The calibration was fitted on the held-out notes, so the others test it.
    others = [each for name, each in tagged.items() if name != "held-out"]
    return {
        "sensitivity": tagger.sensitivity,
        "scores": {name: each.score(tagger.sensitivity) for name, each in tagged.items()},
        "curves": {name: each.curve() for name, each in tagged.items()},
        "calibration": list(reliability(others)) if others else [],
        "names": recall_by_group(nlp, sets["held-out"], read_names(names, "dev")) if is_present(names) else {},
    }


def _show(profile: str, report: dict[str, Any]) -> None:
    msg.divider(f"{profile}, sensitivity {report['sensitivity']}")
    rows = [[name, *(f"{each[key]:.3f}" for key in _MEASURES)] for name, each in report["scores"].items()]
    msg.table(rows, header=["Notes", "Word recall", "Word precision", "Strict F1"], divider=True)
    if rows := [[group, *(f"{r:.3f}" for r in cases.values())] for group, cases in report["names"].items()]:
        msg.table(rows, header=["Recall of names", *next(iter(report["names"].values()))], divider=True)


def report_profiles(pipeline: Path, notes: Path, assets: Path, corpora: Path, output: Path) -> None:
    """Print the figures, and write deid.json and, with matplotlib, sensitivity.png to `output`."""
    sets = read_scored_sets(notes, assets, corpora)
    stored = srsly.read_json(pipeline / "deid_tagger/cfg").get("profiles", ["accurate"])
    profiles = {profile: _measure(pipeline, profile, sets, assets / "names.tsv") for profile in stored}
    for profile, report in profiles.items():
        _show(profile, report)
    output.mkdir(parents=True, exist_ok=True)
    srsly.write_json(output / "deid.json", profiles)
    if find_spec("matplotlib"):
        plot_curves(profiles, output / "sensitivity.png")
    else:
        msg.warn("Going on without the plot, which needs the `experiments` extra")
