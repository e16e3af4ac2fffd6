"""`spacy-clinical adapt`, and a site's shorthand. Every patient is fictional."""

import json
from collections import Counter
from pathlib import Path

import pytest
from conftest import ROOT
from hypothesis import given
from hypothesis import strategies as st
from reviewing import write_corrections

from spacy_clinical.batch.pipeline import Pipeline, Recipe, Task
from spacy_clinical.corpora.gold import GoldNote, from_labelled
from spacy_clinical.corpora.notes import read_notes, write_notes
from spacy_clinical.evaluation.audit.measures import Outcome, code_figures, identifier_figures, run_on
from spacy_clinical.icd.note import MaskedNote
from spacy_clinical.icd.shorthand import Shorthand
from spacy_clinical.text.spans import UNSURE, Identifier
from spacy_clinical.training.adaptation.comparison import OURS, YOURS, compare
from spacy_clinical.training.adaptation.labels import for_training, nearest_labels
from spacy_clinical.training.adaptation.run import hold_out


def test_fifty_notes_of_a_new_site_halve_its_leaks_and_raise_its_code_f1(cli):
    """With a third of the default steps. `benchmarks/adaptation.py` measures the default."""
    notes = read_notes(ROOT / "assets/sites/clinic.txt")
    corrected = [note for note in notes if note.id < "kb037"][:50]
    others = [*from_labelled([note for note in notes if note.id >= "kb037"][:60], "others")]
    write_notes(corrected, Path("gold.txt"))
    outcome = cli("adapt", "gold.txt", "-o", "ours", "--steps", "30")
    assert outcome.exit_code == 0, outcome.stderr
    assert "Held out by patient: 10." in outcome.stderr
    assert [line.split()[-2:] for line in outcome.stdout.splitlines() if "held-out notes (" in line] == [
        ["Before", "After"]
    ] * 2
    assert "worse on your" not in outcome.stdout

    before, after = (run_on(Pipeline(Recipe(Task.RUN, model)), others) for model in ("en_clinical_icd_deid", "ours"))
    old, new = (1 - identifier_figures(each)["recall"]["value"] for each in (before, after))
    assert new < old / 2
    old, new = (code_figures(each, add_dots=True)["micro_f1"]["value"] for each in (before, after))
    assert new > old + 0.05

    assert Path("ours").stat().st_mode & 0o077 == 0
    shipped = ROOT / "en_clinical_icd_deid/pipeline"
    for component, fit in (("deid_tagger", "profiles"), ("icd_coder", "calibration")):
        assert len({str(json.loads(Path(each, component, "cfg").read_text())[fit]) for each in (shipped, "ours")}) == 1
    names = {word for note in corrected for text, label in note.segments if label == "PATIENT" for word in text.split()}
    saved, known = (
        b" ".join(file.read_bytes() for file in Path(each).rglob("*") if file.is_file()) for each in ("ours", shipped)
    )
    assert [name for name in names if len(name) > 6 and name.encode() in saved and name.encode() not in known] == []


def test_shorthand_is_read_as_its_meaning_and_is_the_evidence(nlp, monkeypatch):
    monkeypatch.setitem(nlp.get_pipe("icd_coder").cfg, "shorthand", {"stiff gate-2": "knee osteoarthritis"})
    text = "Assessment: left Stiff  gate-2, worse on stairs."
    (code,) = nlp(text)._.icd_codes
    assert code["code"] == "M17.12"
    assert [text[each["start"] : each["end"]] for each in code["evidence"]] == ["Stiff  gate-2"]
    assert nlp("Assessment: no evidence of stiff gate-2.")._.icd_codes == []


def test_shorthand_is_never_part_of_a_word_or_of_an_identifier():
    shorthand = Shorthand({"ab": "gout", "ab c": "asthma"})
    words = MaskedNote("ab2 ab ab c ab", [Identifier(12, 14, "PATIENT")], shorthand).words
    assert words == ["ab", "2", "gout", "asthma", "<id>"]


def gold(text="", patient=None, identifiers=(), codes=None):
    return GoldNote("here", text, patient, {}, tuple(identifiers), codes)


@given(st.lists(st.sampled_from([None, *"abcdefgh"]), min_size=1, max_size=40), st.floats(0, 0.9), st.integers(0, 9))
def test_no_patient_is_on_both_sides_of_the_split(patients, share, seed):
    notes = [gold(f"note {number}", patient) for number, patient in enumerate(patients)]
    kept, held = hold_out(notes, share, seed)
    assert kept
    assert sorted(note.text for note in (*kept, *held)) == sorted(note.text for note in notes)
    assert len(held) <= share * len(notes) + max(Counter(patients).values()) / 2
    if len(set(patients)) > 1:
        assert {note.patient for note in kept} & {note.patient for note in held} <= {None}


def test_a_sites_own_labels_are_mapped_and_a_kind_that_it_never_marks_is_not_unlearned():
    marked = [Identifier(0, 5, "NAME"), Identifier(10, 13, "BADGE"), Identifier(14, 17, "date")]
    found = [Identifier(0, 5, "PATIENT"), Identifier(6, 8, "AGE"), Identifier(18, 22, "PATIENT")]
    outcomes = [Outcome(gold("Zelda 58, qrs May Will", identifiers=marked), found, None)]
    renamed = nearest_labels(outcomes, ["PATIENT", "AGE", "DATE", "IDNUM"])
    assert renamed == {"NAME": "PATIENT", "BADGE": "IDNUM", "date": "DATE"}
    (note,) = for_training(outcomes, renamed)
    assert [span.label for span in note.identifiers] == ["PATIENT", UNSURE, "IDNUM", "DATE"]


@pytest.mark.parametrize("notes", [YOURS, OURS])
def test_a_worse_result_is_warned_of(notes):
    note = gold("Zelda", identifiers=[Identifier(0, 5, "PATIENT")], codes=("I10",))
    right, wrong = ({notes: [Outcome(note, *found)]} for found in ((note.identifiers, {"I10"}), ((), set())))

    def warnings(before, after):
        return [line for line in compare(before, after, ["identifiers", "codes"], add_dots=True) if "worse" in line]

    assert warnings(wrong, right) == warnings(right, right) == []
    assert [line.split(" got ")[0] for line in warnings(right, wrong)] == [
        f"Warning: {name}" for name in ("Word recall", "Word precision", "Code Micro-F1")
    ]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("-o .", "is in use"),
        ("-o new --only codes", "has its codes labelled"),
        ("-o new --model {}", "has no deid_tagger"),
    ],
)
def test_what_cannot_be_adapted_is_refused_and_leaves_nothing(cli, ruled, arguments, cause):
    write_corrections("gold.jsonl", {"a": ("Zelda came.", None, ["Zelda"])})
    outcome = cli("adapt", "gold.jsonl", *arguments.format(ruled).split())
    assert (outcome.exit_code, cause in outcome.stderr) == (2, True)
    assert [path.name for path in Path().iterdir()] == ["gold.jsonl"]
