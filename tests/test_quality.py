"""Floors under the shipped weights, on text that they were not trained on."""

import json
import os
from pathlib import Path

import pytest

from spacy_clinical.corpora.notes import LabelledNote, read_notes
from spacy_clinical.corpora.open_labels import read_coded_open_notes
from spacy_clinical.corpora.open_notes import read_aci_bench, read_codiesp_english
from spacy_clinical.corpora.word_lists import read_names
from spacy_clinical.evaluation.name_groups import recall_by_group
from spacy_clinical.text.spans import Identifier

ASSETS = Path(__file__).parent.parent / "assets"


def assert_floors(nlp, notes, **floors):
    scores = nlp.evaluate([note.to_example(nlp) for note in notes])
    assert {name: scores[name] for name, floor in floors.items() if scores[name] < floor} == {}


def test_our_held_out_notes(nlp, fast):
    notes = read_notes(ASSETS / "notes", "dev")
    assert_floors(nlp, notes, phi_word_r=0.975, phi_word_p=0.895, icd_micro_f=0.74, icd_category_f=0.8)
    assert_floors(fast, notes, phi_word_r=0.965, phi_word_p=0.88)


@pytest.mark.parametrize("name", ["dictations", "one-line"])
def test_dictations_and_short_queries(nlp, fast, name):
    notes = read_notes(ASSETS / f"held-out/{name}.txt")
    with nlp.select_pipes(disable="icd_coder"):
        assert_floors(nlp, notes, phi_word_r=0.985, phi_word_p=0.92)
    assert_floors(fast, notes, phi_word_r=0.965, phi_word_p=0.92)


def test_development_notes(nlp, fast, corpus):
    notes = read_notes(corpus("dev-notes/notes.txt"))
    assert_floors(
        nlp, notes, phi_word_r=0.985, phi_word_p=0.94, phi_strict_f=0.88, icd_micro_f=0.82, icd_category_f=0.83
    )
    assert_floors(fast, notes, phi_word_r=0.965, phi_word_p=0.92)


def test_no_group_of_names_is_left_behind(nlp):
    with nlp.select_pipes(disable="icd_coder"):
        groups = recall_by_group(nlp, read_notes(ASSETS / "notes", "dev"), read_names(ASSETS / "names.tsv", "dev"), 15)
    assert len(groups) == 14
    assert {group: cases for group, cases in groups.items() if sum(cases.values()) / len(cases) < 0.9} == {}


def test_visit_notes_that_people_wrote(nlp, corpus):
    notes = read_coded_open_notes(ASSETS / "labels", corpus("aci-bench").parent, "dev")
    assert_floors(nlp, notes, icd_micro_f=0.62, icd_category_f=0.7)


def test_names_are_tried_between_the_words_of_their_place(fast):
    seen = []
    note = LabelledNote.from_spans("a", "letter", "Seen by Dr. Quill on the ward.", [Identifier(12, 17, "DOCTOR")])
    names = {"Some": {"given": ["Tavi"], "family": ["Tavi"]}}
    recall_by_group(lambda text: seen.append(text) or fast(text), [note], names)
    whole = "Seen by Dr. Tavi on the ward."
    assert seen == [whole, whole.lower(), whole.upper(), "Tavi on the ward."]


def test_open_corpora_are_read_whole(corpus):
    assert len(read_aci_bench(corpus("aci-bench/train.csv")) | read_aci_bench(corpus("aci-bench/valid.csv"))) == 87
    assert len(read_codiesp_english(corpus("codiesp/codiesp.zip"), "test")) == 250


def holds(case, doc):
    if case["kind"] == "redact":
        wanted, unwanted, has = case["kept"], case["gone"], doc._.redacted.__contains__
    else:
        wanted, unwanted = case["present"], case["absent"]

        def has(prefix):
            return any(each["code"].startswith(prefix) for each in doc._.icd_codes)

    return all(map(has, wanted)) and not any(map(has, unwanted))


def test_faults_that_users_of_other_tools_met(nlp):
    path = Path(os.environ.get("SPACY_CLINICAL_CASES", "cases"), "reported.jsonl")
    if not path.exists():
        pytest.skip("reported.jsonl is absent: set SPACY_CLINICAL_CASES to its folder")
    cases = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    failing = {number for number, case in enumerate(cases, 1) if "text" in case and not holds(case, nlp(case["text"]))}
    assert failing == set()
