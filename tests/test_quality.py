"""Floors under the shipped weights, on text that they were not trained on."""

import json
import os
from pathlib import Path

import pytest

from spacy_clinical.corpora.notes import read_notes
from spacy_clinical.corpora.open_notes import read_aci_bench, read_codiesp_english


def assert_floors(nlp, notes):
    scores = nlp.evaluate([note.to_example(nlp) for note in notes])
    assert scores["phi_word_r"] >= 0.96
    assert scores["phi_word_p"] >= 0.88
    assert scores["icd_micro_f"] >= 0.60


def test_our_held_out_notes(nlp):
    assert_floors(nlp, read_notes(Path(__file__).parent.parent / "assets/notes", "dev"))


def test_development_notes(nlp, corpus):
    assert_floors(nlp, read_notes(corpus("dev-notes/notes.txt")))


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
