"""The coder's figures, and those of the coders that CodiEsp's own labels train."""

from pathlib import Path
from typing import Any

import spacy
import srsly
from wasabi import msg

from ..corpora.codiesp import CODIESP, read_codiesp
from ..corpora.notes import LabelledNote, read_notes
from ..corpora.open_labels import read_coded_open_notes
from ..corpora.optional import is_present
from .coding import billing_scores, code_notes, ranking_scores

_BILLING = {
    "Micro-F1": "icd_micro_f",
    "Precision": "icd_micro_p",
    "Recall": "icd_micro_r",
    "Category micro-F1": "icd_category_f",
    "Candidate recall": "icd_candidate_r",
    "Main diagnosis first": "main_first",
    "Calibration error": "calibration_error",
    "Micro-F1 with no redaction": "unredacted_f",
}
_RANKING = {
    "MAP": "map",
    "Micro-F1": "micro_f",
    "Candidate recall": "candidate_r",
    "Recall of unseen codes": "unseen_r",
    "Candidate recall of unseen codes": "unseen_candidate_r",
}


def read_coded_sets(notes: Path, coding: Path, labels: Path, corpora: Path) -> dict[str, list[LabelledNote]]:
    """The sets that no training reads, of those that are present."""
    sets = {"held-out": read_notes(notes, "dev"), "visits": read_notes(coding, "dev")}
    if is_present(path := corpora / "dev-notes/notes.txt"):
        sets["dev-notes"] = read_notes(path)
    sets["aci-bench"] = read_coded_open_notes(labels, corpora, "dev")
    return {name: each for name, each in sets.items() if each}


def show(columns: dict[str, dict[str, Any]], measures: dict[str, str]) -> None:
    rows = [[title, *(f"{each[key]:.3f}" for each in columns.values())] for title, key in measures.items()]
    msg.table(rows, header=["", *(f"{name} ({each['notes']} notes)" for name, each in columns.items())], divider=True)


def report_coder(pipeline: Path, notes: Path, coding: Path, labels: Path, corpora: Path, output: Path) -> None:
    """Print the figures of both modes, and write them to icd.json in `output`."""
    nlp, billing = spacy.load(pipeline), {}
    for name, each in read_coded_sets(notes, coding, labels, corpora).items():
        with nlp.select_pipes(enable="icd_coder"):
            unredacted = billing_scores(code_notes(nlp, each))["icd_micro_f"]
        billing[name] = billing_scores(code_notes(nlp, each)) | {"unredacted_f": unredacted}
    show(billing, _BILLING)
    mentions = {}
    if is_present(corpora / CODIESP):
        cases = list(read_codiesp(corpora / CODIESP))
        trained_on = read_notes(notes, "train") + read_notes(coding, "train")
        trained_on += read_coded_open_notes(labels, corpora, "train")
        seen = {code for note in trained_on for code in note.codes}
        seen |= {code for split, case in cases if split == "train" for code in case.codes}
        nlp = spacy.load(pipeline, config={"components.icd_coder.mode": "mentions"})
        mentions["codiesp"] = ranking_scores(nlp, [case for split, case in cases if split == "test"], seen)
        show(mentions, _RANKING)
    output.mkdir(parents=True, exist_ok=True)
    srsly.write_json(output / "icd.json", {"billing": billing, "mentions": mentions})


def report_codiesp(pipeline: Path, corpus: Path, output: Path, *, procedures: bool) -> None:
    """Score on the test cases a coder that learned from all the others."""
    cases = list(read_codiesp(corpus))
    seen = {code for split, case in cases if split != "test" for code in case.codes}
    tests = [case for split, case in cases if split == "test"]
    scores = ranking_scores(spacy.load(pipeline), tests, seen, procedures=procedures)
    show({"procedures" if procedures else "diagnoses": scores}, _RANKING)
    output.parent.mkdir(parents=True, exist_ok=True)
    srsly.write_json(output, scores)
