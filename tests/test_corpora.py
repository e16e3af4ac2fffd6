"""Our labelled text, its readers, and the synthesiser."""

import re
from pathlib import Path
from random import Random

import pytest

from spacy_clinical.corpora.notes import LabelledNote, read_notes
from spacy_clinical.corpora.phrasings import read_phrasings
from spacy_clinical.deid.labels import I2B2_LABELS
from spacy_clinical.icd.terminology import Icd10Cm, Icd10Pcs
from spacy_clinical.training.diagnoses import DiagnosisSwapper
from spacy_clinical.training.synthesis import Synthesiser

ASSETS = Path(__file__).parent.parent / "assets"
NOTES = read_notes(ASSETS / "notes")


def labels(notes):
    return [identifier.label for note in notes for identifier in note.identifiers]


def test_our_text_is_validly_labelled():
    billable = Icd10Cm().descriptions.keys()
    assert len(billable) == 74_719
    assert set(labels(NOTES)) == set(I2B2_LABELS)
    assert {code for note in (*NOTES, *read_notes(ASSETS / "coding")) for code in note.codes} <= billable
    lines = [line for path in (ASSETS / "labels/codes").iterdir() for line in path.read_text().splitlines()]
    assert {code for line in lines if not line.startswith("#") for code in line.split()[2:]} <= billable
    assert read_phrasings(ASSETS / "phrasings").keys() <= billable


def test_our_procedure_phrasings_are_of_real_codes(corpus):
    codes = Icd10Pcs(corpus("icd10pcs/zip-file-3-2026-icd-10-pcs-codes-file.zip")).descriptions
    prefixes = {code[:end] for code in codes for end in range(3, 8)}
    assert read_phrasings(ASSETS / "procedures").keys() <= prefixes


def test_the_splits_share_no_note():
    train, dev = ({note.text for note in read_notes(ASSETS / "notes", split)} for split in ("train", "dev"))
    assert len(train) + len(dev) == len(train | dev) == len(NOTES)


@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_reads_marks_and_codes(tmp_path, encoding, line_end):
    content = (
        "# Fictional.\n=== a | note | i10 I10\nBy ⟦DOCTOR|Ann\nLee⟧ | ok\n=== RESULTS ===\n\n=== b | note |\nWell."
    )
    (tmp_path / "notes.txt").write_text(content, encoding=encoding, newline=line_end)
    first, second = read_notes(tmp_path)
    assert (first.text, first.codes) == ("By Ann\nLee | ok\n=== RESULTS ===", ("I10",))
    assert [each[:3] for each in first.identifiers] == [(3, 10, "DOCTOR")]
    assert (second.text, second.codes) == ("Well.", ())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("=== a | note |\nWell.\n=== b | note |\n⟦PATIENT Zelda⟧", "line 3: the note has a mark"),
        ("=== a | I10\nZelda", "line 1: a header must read"),
        ("Zelda\n=== a | note |\nWell.", "must start with a header"),
        ("=== a | note |\nZelda\n=== a | note |\nWell.", "used twice"),
    ],
)
def test_a_bad_file_is_named_and_not_quoted(tmp_path, content, cause):
    (tmp_path / "bad.txt").write_text(content, encoding="utf-8")
    with pytest.raises(ValueError, match=f"bad.txt.*{cause}") as error:
        read_notes(tmp_path / "bad.txt")
    assert "Zelda" not in str(error.value)


def test_a_phrasing_needs_its_tab(tmp_path):
    (tmp_path / "bad.tsv").write_text("I10\tHTN\nI10 high blood pressure")
    with pytest.raises(ValueError, match=r"bad\.tsv, line 2"):
        read_phrasings(tmp_path)


@pytest.fixture(params=["alone", "with gazetteers"])
def corpora(request, tmp_path, corpus):
    return tmp_path if request.param == "alone" else corpus("gazetteers").parent


def test_synthesis_changes_identifiers_and_keeps_every_label(corpora):
    notes = sorted(NOTES[::4], key=lambda note: note.id)
    synthesiser = Synthesiser(notes, corpora, seed=1)
    made = sorted(synthesiser.epoch(), key=lambda note: note.id)
    assert labels(made) == labels(notes)
    old, new = ([text for note in each for text, label in note.segments if label] for each in (notes, made))
    assert all(re.search(r"\w", text) for text in new)
    assert sum(before.lower() == after.lower() for before, after in zip(old, new, strict=True)) < 0.3 * len(old)
    assert sorted(labels(synthesiser.excerpts(tokens=50))) == sorted(labels(notes))


def test_synthesis_follows_its_seed(tmp_path):
    first, again, other = (Synthesiser(NOTES[:30], tmp_path, seed).excerpts(tokens=50) for seed in (1, 1, 2))
    assert first == again != other


def test_a_swapped_diagnosis_takes_over_the_old_ones_status():
    phrasings = {"M10.9": ["gout"], "J45.909": ["asthma"], "L30.9": ["eczema"], "G43.909": ["migraine"]}
    note = LabelledNote("a", "note", ("M10.9",), (("Gout", "PATIENT"), (" has gout, not asthma", None)))
    swapper = DiagnosisSwapper([note], phrasings, Random(0))
    made = [swapper.swap(note) for _ in range(50)]
    assert len({each.text for each in made}) > 4
    for each in made:
        (code,) = each.codes
        assert each.text.startswith(f"Gout has {phrasings[code][0]}, not ")
        assert each.text.count(phrasings[code][0]) == 1
