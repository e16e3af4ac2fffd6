"""Outside text and our word lists, on their way into training."""

import gzip
import zlib
from pathlib import Path

import pytest

from spacy_clinical.corpora.entities import read_entities
from spacy_clinical.corpora.notes import read_notes
from spacy_clinical.corpora.open_labels import SPLITS, read_labelled_open_notes
from spacy_clinical.corpora.word_lists import read_names, read_terms
from spacy_clinical.deid.labels import I2B2_LABELS
from spacy_clinical.training.teacher import label_open_text

ASSETS = Path(__file__).parent.parent / "assets"
ROWS = [
    ("Ada", "B-PER"),
    ("Quill", "I-PER"),
    ("'s", "O"),
    ("Danish", "B-MISC"),
    ("aunt", "O"),
    ("moved", "O"),
    ("to", "O"),
    ("Tulsa", "B-LOC"),
    ("on", "O"),
    ("3/4/2021", "O"),
    (".", "O"),
]
CONLL = "".join(f"{word}\t{tag}\n" for word, tag in ROWS)
VISIT = "Dr. X saw Ada."


def marks(note):
    return [(text, label) for text, label in note.segments if label]


@pytest.fixture
def corpora(tmp_path):
    """A labelled visit, and a sentence of entities."""
    for name, content in {
        "corpora/aci-bench/train.csv": f"encounter_id,note,dialogue\nv1,{VISIT},Hello Mr. Ito and how is the knee?\n",
        "corpora/wikigold/wikigold.conll.txt": CONLL,
        "labels/aci-bench-train.txt": f"v1 {zlib.crc32(VISIT.encode()):08x} 4:5:DOCTOR 10:13:PATIENT\n",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(content)
    return tmp_path / "corpora"


def test_both_layouts_of_entities_give_running_text(tmp_path):
    (tmp_path / "a.conll").write_text(f"-DOCSTART- O\n\n{CONLL}", newline="\r\n")
    numbered = "".join(f"{number}\t{word}\t{tag}\t-\n" for number, (word, tag) in enumerate(ROWS, 1))
    (tmp_path / "a.iob2.gz").write_bytes(gzip.compress(f"# sent_id = 1\n{numbered}\n".encode()))
    for name in ("a.conll", "a.iob2.gz"):
        (note,) = read_entities(tmp_path / name)
        assert note.text == "Ada Quill's Danish aunt moved to Tulsa on 3/4/2021."
        assert marks(note) == [("Ada Quill", "PER"), ("Danish", "MISC"), ("Tulsa", "LOC")]


def test_the_teacher_adds_to_what_people_marked(corpora, tmp_path):
    label_open_text("en_clinical_icd_deid", tmp_path / "labels", corpora, tmp_path / "out")
    assert {path.stem: marks(*read_notes(path)) for path in (tmp_path / "out").iterdir()} == {
        "labelled": [("Doe", "DOCTOR"), ("Ada", "PATIENT")],
        "entities": [("Ada Quill", "PATIENT"), ("Danish", "UNSURE"), ("Tulsa", "CITY"), ("3/4/2021", "DATE")],
        "clinical": [("Ito", "PATIENT")],
    }


def test_labels_for_another_version_of_a_text_are_refused(corpora, tmp_path):
    (corpora / "aci-bench/train.csv").write_text(f"encounter_id,note\nv1,And {VISIT}\n")
    with pytest.raises(ValueError, match=r"aci-bench-train.txt, line 1: .*train.csv lacks the text"):
        read_labelled_open_notes(tmp_path / "labels", corpora, "train")


def test_our_labels_fit_the_open_corpora(corpus):
    folder = corpus("mts-dialog").parent
    notes = [note for split in SPLITS for note in read_labelled_open_notes(ASSETS / "labels", folder, split)]
    values = [mark for note in notes for mark in marks(note)]
    assert len(values) > 1000
    assert [(text, label) for text, label in values if text != text.strip() or label not in I2B2_LABELS] == []


def test_the_names_that_are_scored_are_not_those_that_are_trained_on():
    train, dev = (read_names(ASSETS / "names.tsv", split) for split in ("train", "dev"))
    assert all(len(names) >= 10 for origin in dev.values() for names in origin.values())
    flat = [
        {name for origin in split.values() for names in origin.values() for name in names} for split in (train, dev)
    ]
    assert set.isdisjoint(*flat)


def test_no_held_out_note_is_among_the_training_notes():
    held_out = {note.text for note in read_notes(ASSETS / "held-out")}
    assert held_out.isdisjoint(note.text for note in read_notes(ASSETS / "notes"))


@pytest.mark.parametrize("read", [read_terms, lambda path: read_names(path, "train")])
@pytest.mark.parametrize("line", ["Irish given Niamh", "drugs\tLasix", "Irish\tgiven\tNiamh\tRemarks"])
def test_a_list_needs_its_tabs_and_kinds(read, line, tmp_path):
    (tmp_path / "list.tsv").write_text(f"# A comment\n{line}\n")
    with pytest.raises(ValueError, match=r"list.tsv, line 2"):
        read(tmp_path / "list.tsv")


def test_a_list_as_a_spreadsheet_saves_it(tmp_path):
    (tmp_path / "list.tsv").write_bytes('"# A comment"\t\r\n\t\r\n"drug"\t"Lasix | Élavil"\t\r\n'.encode("utf-16"))
    assert read_terms(tmp_path / "list.tsv") == {"drug": ["Lasix", "Élavil"]}
