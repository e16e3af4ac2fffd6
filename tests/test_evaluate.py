"""`spacy-clinical evaluate`, on each kind of gold. Every patient is fictional."""

import json
from collections import Counter
from pathlib import Path

import numpy
import pytest
import spacy
from reviewing import write_corrections
from sample_files import as_csv, as_lines
from scipy.stats import binomtest

from spacy_clinical.batch.columns import Columns
from spacy_clinical.corpora.gold import read_gold
from spacy_clinical.evaluation.audit.intervals import Shares, wilson
from spacy_clinical.evaluation.audit.report import percent

# The ruled pipeline finds Zelda and misses Quinn Hale, who is in every fourth note.
NOTES = {
    f"visit{n}": (f"Zelda came {n}." + " So did Quinn Hale." * (n % 4 == 0), f"mrn{n // 2}", ["Zelda"])
    for n in range(40)
}
NOTES = {
    id: (text, patient, [*names, *["Quinn Hale"] * ("Quinn" in text)]) for id, (text, patient, names) in NOTES.items()
}


@pytest.fixture
def figures(cli):
    def evaluate(*arguments):
        outcome = cli("evaluate", *arguments, "-o", "report.json", "-o", "report.html")
        assert outcome.exit_code == 0, outcome.stderr
        return json.loads(Path("report.json").read_text())

    return evaluate


def test_corrections_brat_and_xml_give_the_same_figures(cli, figures, ruled):
    report = figures(write_corrections("Hale.jsonl", NOTES, sample=[*NOTES], total=900), "--model", ruled)
    found = report["identifiers"]
    assert (found["patients"], found["notes_by_leaked_words"]) == (20, [30, 0, 10, 0, 0, 0])
    assert (found["recall"]["count"], found["recall"]["of"], found["precision"]["value"]) == (40, 60, 1)
    assert (found["notes_with_no_leak"]["value"], found["strict_f1"]["value"]) == (0.75, 80 / 90)
    assert found["recall_by_label"] == {"PATIENT": found["recall"]}
    assert found["recall"]["interval"][0] < 40 / 60 < found["recall"]["interval"][1]
    assert found["precision"]["interval"][0] < 0.95, "a sample with no error proves no perfection"
    written = Path("report.html").read_text() + Path("report.json").read_text()
    assert not any(private in written for private in ("Zelda", "Hale", "visit", "mrn", ruled))
    for format in ("brat", "i2b2"):
        assert cli("export", "Hale.jsonl", "--format", format, "-o", format).exit_code == 0
        again = figures(format, "--model", ruled)["identifiers"]
        assert again["recall"] == found["recall"] | {"interval": None}
        assert figures(format, "--model", ruled, "--random-sample")["identifiers"]["recall"]["interval"]
    assert "--as-shown gives those" in " ".join(report["remarks"])
    assert figures("Hale.jsonl", "--as-shown")["identifiers"]["recall"]["value"] == 0


@pytest.mark.parametrize(
    ("settings", "notes", "has_intervals"),
    [
        ({}, 40, False),
        ({"sample": [*NOTES][:10]}, 10, True),
        ({"sample": [*NOTES], "undone": [*NOTES][30:]}, 30, True),
        ({"sample": [*NOTES], "undone": ["visit4"]}, 39, False),
    ],
    ids=["least certain first", "a sample among others", "the start of a sample", "a sample with a gap"],
)
def test_intervals_come_only_from_a_random_sample(figures, ruled, settings, notes, has_intervals):
    found = figures(write_corrections("gold.jsonl", NOTES, **settings), "--model", ruled)["identifiers"]
    assert (found["notes"], bool(found["recall"]["interval"])) == (notes, has_intervals)


def test_an_unfinished_sample_is_called_so_and_no_other_is_asked_for(figures):
    for undone, remark in (([*NOTES][30:], "done in 30 of its 40"), (["visit4"], "Finish those")):
        report = figures(
            write_corrections("gold.jsonl", NOTES, sample=[*NOTES], total=900, undone=undone), "--as-shown"
        )
        remarks = " ".join(report["remarks"])
        assert (remark in remarks, "Draw one" in remarks, report["drawn_from"]) == (True, False, 900)


@pytest.mark.parametrize("name", ["results.csv", "results.jsonl"])
def test_our_own_results_do_not_pass_for_gold(cli, name):
    Path("note.txt").write_text("Assessment: gout.")
    assert cli("run", "note.txt", "-o", name).exit_code == 0
    assert "the gold is an output of run or export" in cli("evaluate", name).stdout


def test_the_least_certain_notes_cannot_be_called_random(cli):
    outcome = cli("evaluate", write_corrections("gold.jsonl", NOTES, total=900), "--random-sample")
    assert (outcome.exit_code, "least certain" in outcome.stderr) == (2, True)
    assert "do not stand for the rest" in cli("evaluate", "gold.jsonl", "--as-shown").stdout


def test_a_note_that_two_people_reviewed_counts_once(figures):
    first = write_corrections("first.jsonl", NOTES)
    second = write_corrections("second.jsonl", {"other id": (NOTES["visit0"][0], "mrn0", [])})
    found = figures(first, second, "--as-shown")["identifiers"]
    assert (found["notes"], found["recall"]["of"]) == (40, 57)


def test_what_a_labeller_was_unsure_of_counts_neither_way(figures, ruled):
    Path("gold.txt").write_text("=== a | letter | \n⟦PATIENT|Zelda⟧, ⟦UNSURE|Zelda⟧, ⟦UNSURE|Quinn⟧")
    found = figures("gold.txt", "--model", ruled)["identifiers"]
    assert [(found[name]["count"], found[name]["of"]) for name in ("recall", "precision")] == [(1, 1), (1, 1)]


def test_intervals_hold_the_truth_though_leaks_cluster_by_patient():
    random, held, held_by_words = numpy.random.default_rng(0), 0, 0
    for _ in range(100):
        caught = random.binomial(40, random.beta(4.5, 0.5, size=80))
        tallies = [Counter({("r", "hits"): hits, ("r", "all"): 40, ("r", "units"): 40}) for hits in caught]
        low, high = Shares(tallies, is_random=True).of("r")["interval"]
        held += low < 0.9 < high
        low, high = wilson(caught.mean() / 40, 80 * 40)
        held_by_words += low < 0.9 < high
    assert held >= 90 > held_by_words + 15
    assert wilson(7 / 50, 50) == pytest.approx(binomtest(7, 50).proportion_ci(method="wilson"))


def test_a_leak_is_never_rounded_away():
    assert [percent(share) for share in (0.99999, 1, 0.5, None)] == ["99.9%", "100.0%", "50.0%", "-"]


GOUT, OTHER = "Assessment: gout. Hypertension.", "Assessment: hypothyroidism."
TABLES = {
    "one cell.csv": as_csv(
        [("id", "mrn", "text", "ICD Codes"), (1, 7, GOUT, "m109; I10"), (2, 7, OTHER, "E03.9,E119")]
    ),
    "rows.csv": as_csv(
        [
            ("id", "Patient ID", "text", "code"),
            *((1, 7, GOUT, "M10.9"), (2, 7, OTHER, "E03.9"), (1, 7, GOUT, "I10"), (2, 7, OTHER, "E11.9")),
            (3, 8, "Not coded yet.", "NULL"),
        ]
    ),
    "lists.jsonl": as_lines(
        [
            {"text": GOUT, "patient": 7, "codes": ["M10.9", "I10"]},
            {"text": OTHER, "patient": 7, "codes": [{"code": "E03.9"}, {"code": "E11.9"}]},
        ]
    ),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_table_of_codes_is_scored_in_any_layout(figures, name):
    Path(name).write_text(TABLES[name])
    report = figures(name)
    codes = report["codes"]
    assert "identifiers" not in report
    assert (codes["notes"], codes["patients"], codes["most_missed"]) == (2, 1, {"E11.9": 1})
    values = [codes[each]["value"] for each in ("precision", "recall", "micro_f1", "macro_f1", "notes_all_right")]
    assert values == [1, 3 / 4, 6 / 7, 3 / 4, 1 / 2]


def test_codes_may_stand_in_several_columns(tmp_path):
    (path := tmp_path / "gold.csv").write_text(
        as_csv([("text", "dx1", "dx2"), (GOUT, "M10.9", "I10"), (OTHER, "E03.9", "")])
    )
    assert [note.codes for note in read_gold([path], Columns(), ["dx1", "dx2"]).notes] == [("M10.9", "I10"), ("E03.9",)]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([("id", "text", "codes"), (1, GOUT, "Zelda Hale")], 'its "codes" holds something other than codes'),
        ([("id", "text", "codes"), (1, GOUT, "I10"), (1, "Zelda", "I10")], "the same id and another text"),
        ([("id", "text"), (1, "Zelda")], "--codes-column"),
        ([("id", "text", "codes"), (1, "Zelda", ""), (2, "", "I10")], "no note in it has both text and a code"),
    ],
)
def test_bad_gold_is_refused_without_its_text(cli, rows, cause):
    Path("gold.csv").write_text(as_csv(rows))
    outcome = cli("evaluate", "gold.csv")
    assert (outcome.exit_code, "Error: gold.csv" in outcome.stderr, cause in outcome.stderr) == (2, True, True)
    assert "ZELDA" not in outcome.stderr.upper()


def test_another_makers_pipeline_is_scored_by_its_entities(figures):
    nlp = spacy.blank("en")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "PERSON", "pattern": "Quinn"}])
    nlp.to_disk("theirs")
    found = figures(write_corrections("gold.jsonl", NOTES), "--model", "theirs")["identifiers"]
    assert (found["recall"]["count"], found["precision"]["value"], found["strict_f1"]["value"]) == (10, 1, 0)
