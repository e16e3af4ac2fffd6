"""i2b2 XML and brat. Every patient in the notes written here is fictional."""

import gzip
import shutil
import tempfile
import traceback
from pathlib import Path
from xml.etree import ElementTree

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

from spacy_clinical.corpora.annotated import AnnotatedNote, Repairs, to_example
from spacy_clinical.corpora.brat import parse_brat, write_brat
from spacy_clinical.corpora.i2b2 import parse_i2b2, write_i2b2
from spacy_clinical.corpora.standoff import read_annotated
from spacy_clinical.deid.labels import I2B2_LABELS
from spacy_clinical.text.spans import Identifier
from spacy_clinical.text.tokenizer import ClinicalTokenizer

BLANK = spacy.blank("en")
BLANK.tokenizer = ClinicalTokenizer(BLANK.vocab)
WRITERS = pytest.mark.parametrize("write", [write_i2b2, write_brat])


def make_note(text, *spans, id="a"):
    return AnnotatedNote(id, text, tuple(Identifier(*span) for span in spans))


TEXT = "\nSeen by Quillón\non 3/4.\n"
NOTE = make_note(TEXT, (9, 16, "DOCTOR"), (20, 23, "DATE"))
ANN = "T1\tDOCTOR 9 16\tQuillón\nT2\tDATE 20 23\t3/4\n"
XML = f"""<?xml version="1.0" encoding="UTF-8" ?>
<deIdi2b2>
<TEXT><![CDATA[{TEXT}]]></TEXT>
<TAGS>
<PHI id="P1" start="20" end="23" text="stale" TYPE="DATE" comment="" />
<NAME id="P0" start="9" end="16" text="Quillón" TYPE="DOCTOR" comment="" />
</TAGS>
</deIdi2b2>
"""


def marked(note):
    return [(note.text[start:end], label) for start, end, label, _ in note.identifiers]


def assert_refused(cause, function, *arguments):
    with pytest.raises(ValueError, match=cause) as caught:
        function(*arguments)
    assert "Quill" not in "".join(traceback.format_exception(caught.value))


def write_ids(folder, *ids):
    write_i2b2([NOTE._replace(id=id) for id in ids], folder)


def ids(path, split):
    return [note.id for note in read_annotated(path, split)]


@st.composite
def notes(draw):
    awkward = ["]]>", "]", ">", "<&\"'", "\r", "\n", "\r\n", " ", "\t", "\ufeff", "\U0001f600", "\x85", "\u2028", "Ann"]
    pieces = st.sampled_from(awkward) | st.characters(min_codepoint=32, exclude_categories=["Cs", "Cn"])
    text = "".join(draw(st.lists(pieces, min_size=1, max_size=20)))
    edges = st.lists(st.integers(0, len(text)), min_size=2, max_size=2, unique=True).map(sorted)
    spans = draw(st.lists(st.tuples(edges, st.sampled_from(["DATE", "LOCATION-OTHER", "AÑO", "a&b"])), max_size=5))
    return make_note(text, *sorted((start, end, label) for (start, end), label in spans))


@pytest.mark.parametrize(
    ("spans", "expected", "repairs"),
    [
        ([], [], Repairs()),
        ([(0, 3, "A"), (4, 9, "B")], [("Ann", "A"), ("Quill", "B")], Repairs()),
        ([(1, 6, "A")], [("Ann Quill", "A")], Repairs(inside_token=1)),
        ([(3, 11, "A")], [("Quill", "A")], Repairs(white_space=1)),
        ([(3, 6, "A")], [("Quill", "A")], Repairs(inside_token=1, white_space=1)),
        ([(9, 11, "A")], [("\n\n", "A")], Repairs(white_space=1)),
        ([(0, 3, "A"), (0, 9, "B")], [("Ann Quill", "B")], Repairs(overlap=1)),
        ([(4, 6, "A"), (6, 9, "A")], [("Quill", "A")], Repairs(inside_token=2, overlap=1)),
    ],
)
def test_repairs_spans_that_do_not_fit_the_tokens(spans, expected, repairs):
    counted = Repairs()
    example = to_example(BLANK, make_note("Ann Quill\n\nleft", *spans), counted)
    assert [(span.text, span.label_) for span in example.reference.spans["phi"]] == expected
    assert counted == repairs
    assert not example.predicted.spans


@given(notes())
def test_an_example_loses_no_marked_character(note):
    reference = to_example(BLANK, note).reference
    covered = {index for span in reference.spans["phi"] for index in range(span.start_char, span.end_char)}
    for start, end, *_ in note.identifiers:
        assert {index for index in range(start, end) if not note.text[index].isspace()} <= covered


def test_an_example_refuses_a_span_outside_the_text():
    assert_refused("Note 'a'.* 20-99", to_example, BLANK, make_note(TEXT, (20, 99, "DATE")))


@WRITERS
@given(note=notes())
def test_a_written_note_comes_back_the_same(write, note):
    with tempfile.TemporaryDirectory() as folder:
        write([note], Path(folder))
        assert read_annotated(Path(folder), "all") == [note]


@WRITERS
@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        *((NOTE._replace(id=id), "plain file name") for id in ("../b", "b/c", "..\\b", "C:b", "..", ".b", "", "b\0")),
        (NOTE._replace(id="A"), "used twice"),
        (make_note(TEXT, (9, 99, "DATE"), id="b"), "outside the text"),
        (make_note(TEXT, (9, 16, ""), id="b"), "no label"),
        (make_note(TEXT, (9, 16, "A\fB"), id="b"), "label"),
        (make_note(TEXT + "\ud800", id="b"), "surrogate"),
    ],
)
def test_a_refused_note_leaves_nothing_written(tmp_path, write, bad, cause):
    assert_refused(cause, write, [NOTE, bad], tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_only_brat_holds_a_form_feed(tmp_path):
    note = make_note("Ann\fQuill" + " left" * 20, (0, 9, "PATIENT"))
    assert_refused("Note 'a'.* offset 3", write_i2b2, [note], tmp_path)
    write_brat([note], tmp_path)
    assert read_annotated(tmp_path, "all") == [note]


def test_xml_has_the_elements_that_the_scorers_expect(tmp_path):
    expected = {"DOCTOR": "NAME", "ZIP": "LOCATION", "URL": "CONTACT", "BIOID": "ID", "AGE": "AGE", "FECHAS": "DATE"}
    write_i2b2([make_note(TEXT, *((9, 16, label) for label in [*I2B2_LABELS, "FECHAS", "PET"]))], tmp_path)
    root = ElementTree.parse(tmp_path / "a.xml").getroot()
    elements = {tag.get("TYPE"): tag.tag for tag in root.find("TAGS")}
    assert (root.tag, root.findtext("TEXT")) == ("deIdi2b2", TEXT)
    assert expected.items() <= elements.items()
    assert [label for label, element in elements.items() if element == "PHI"] == ["PET"]


@pytest.mark.parametrize("root", ["deIdi2b2", "NGRID_deId", "MEDDOCAN"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_reads_xml_however_it_was_saved(root, encoding, line_end):
    assert parse_i2b2("a", XML.replace("deIdi2b2", root).replace("\n", line_end).encode(encoding), "a.xml") == NOTE


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("<deIdi2b2>", '<!DOCTYPE deIdi2b2 [<!ENTITY name "Quill">]><deIdi2b2>', "DOCTYPE"),
        ("</deIdi2b2>", "&Quill;", "cannot be read as XML.*line 11"),
        ("UTF-8", "EBCDIC-9", "cannot be read as XML"),
        ("deIdi2b2", "root", "root element"),
        ("TAGS", "LABELS", "a TAGS element"),
        ("]]></TEXT>", "]]><b/>more</TEXT>", "no elements inside"),
        ('start="9"', 'start="Quill"', "tag 2: .*whole numbers"),
        ('TYPE="DATE"', "", "tag 1: .*TYPE"),
        ('end="23"', 'end="26"', "tag 1: .*outside the text of 25"),
        ('end="23"', 'end="20"', "tag 1: .*empty"),
        ("<TEXT>", "<TEXT>\n  ", "2 of 2 tags quote other text"),
    ],
)
def test_refuses_bad_xml(old, new, cause):
    assert_refused(f"a.xml.*{cause}", parse_i2b2, "a", XML.replace(old, new).encode(), "a.xml")


def test_reads_brat_fragments_and_ignores_other_annotations():
    ann = (
        "T1\tPATIENT 1 4;6 11\tAnn Quill\nR1\tKin Arg1:T1 Arg2:T2\nE1\tVisit:T1\nA1\tSure T1\n\n"
        "N1\tReference T1 Db:1\tx\n#1\tAnnotatorNotes T1\tx\n*\tSame T1 T2\nT2\tPLACE 12 15;24 28\tElm Road"
    )
    note = parse_brat("a", "\ufeffAnn\r\nQuill Elm and Oak Road".encode(), ann.encode(), "a")
    assert marked(note) == [("Ann\r\nQuill", "PATIENT"), ("Elm", "PLACE"), ("Road", "PLACE")]


def test_brat_spans_are_cut_at_line_ends(tmp_path):
    write_brat([make_note("By Ann\r\nQuill", (3, 13, "DOCTOR"))], tmp_path)
    assert (tmp_path / "a.ann").read_bytes() == b"T1\tDOCTOR 3 6;8 13\tAnn Quill\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_reads_brat_however_it_was_saved(encoding, line_end):
    txt, ann = (content.replace("\n", line_end).encode(encoding) for content in (TEXT, ANN))
    assert parse_brat("a", txt, ann, "a") == NOTE


def test_restores_the_mark_and_line_ends_that_brat_offsets_count():
    note = parse_brat("a", b"By\nAnn Quill", b"T1\tDOCTOR 5 14\tAnn Quill", "a")
    assert note == make_note("\ufeffBy\r\nAnn Quill", (5, 14, "DOCTOR"))


@pytest.mark.parametrize(
    ("txt", "ann", "cause"),
    [
        ("Edited" + TEXT, ANN, "a.ann, line 1: the quoted text"),
        (TEXT, ANN + "T3\tDATE 20 99\t3/4.", "a.ann, line 3: the quoted text"),
        (TEXT, ANN + "T3\tDATE 5 5\t", "a.ann, line 3: .*empty"),
        (TEXT, ANN.replace("\t", " "), "a.ann, line 1: expected"),
        (TEXT, ANN + "Ann Quill", "a.ann, line 3: expected"),
        ("%PDF-1.7", "", "a.txt: it is a PDF"),
        # With LF it is the second digit, and with a byte-order mark too, the first.
        ("\r\n\r\n\r\n11", "T1\tAGE 4 5\t1", "a.ann, line 1: the quoted text"),
    ],
)
def test_refuses_bad_brat(txt, ann, cause):
    assert_refused(cause, parse_brat, "a", txt.encode(), ann.encode(), "a")


@pytest.mark.parametrize("packing", [None, "zip", "gztar"])
@pytest.mark.parametrize("dev", ["dev", "Valid", "validation-set"])
def test_splits_come_from_folder_names(tmp_path, packing, dev):
    path = tmp_path / "corpus"
    write_ids(path / "test-run/train/devices", "a")
    write_ids(path / dev, "b")
    write_ids(path / "TEST/xml", "c")
    (path / dev / "._b.xml").write_bytes(b"\0\5\26\7")
    (path / dev / "d.XML.gz").write_bytes(gzip.compress(XML.encode()))
    (path / "README.txt").write_text("Fictional.")
    path = shutil.make_archive(path, packing, path) if packing else path
    assert [ids(path, split) for split in ("train", "dev", "test")] == [["a"], ["b", "d"], ["c"]]
    assert read_annotated(path, "all") == [NOTE._replace(id=id) for id in "abcd"]


def test_a_third_of_the_training_patients_are_dev(tmp_path):
    write_ids(tmp_path / "training-PHI-Gold-Set1", *(f"{patient}-01" for patient in range(100, 109)))
    write_ids(tmp_path / "training-PHI-Gold-Set2", *(f"{patient}-02" for patient in range(100, 109)))
    write_ids(tmp_path / "testing-PHI-Gold-fixed", "200-01")
    # These three have the lowest SHA-256.
    assert ids(tmp_path, "dev") == [f"{patient}-0{record}" for patient in (101, 105, 107) for record in (1, 2)]
    assert sorted(ids(tmp_path, "train") + ids(tmp_path, "dev") + ["200-01"]) == ids(tmp_path, "all")
    assert ids(tmp_path, "test") == ["200-01"]


def test_numbered_notes_are_not_one_patient(tmp_path):
    write_ids(tmp_path / "train", "note-1", "note-2", "note-3")
    assert len(ids(tmp_path, "dev")) == 1


def test_says_when_notes_are_in_no_split(tmp_path, capsys):
    write_ids(tmp_path / "test", "a")
    write_ids(tmp_path / "sample", "b")
    assert ids(tmp_path, "test") == ["a"]
    assert "sample/b.xml" in capsys.readouterr().out


def test_prefers_xml(tmp_path):
    write_i2b2([NOTE], tmp_path)
    write_brat([make_note("Well.")], tmp_path)
    assert read_annotated(tmp_path, "all") == [NOTE]
    assert read_annotated(tmp_path, "all", "brat") == [make_note("Well.")]


@pytest.mark.parametrize(
    ("names", "arguments", "cause"),
    [
        (["a.xml"], ["train"], "the only split is 'all'"),
        (["train/a.xml"], ["test"], "no notes in the split 'test'"),
        (["train/a.xml", "test/a.xml"], ["test"], "'a' is used twice, by test/a.xml and train/a.xml"),
        (["a.xml", "a.xml.gz"], ["all"], r"a\.xml.*(twice|cannot be read)"),
        (["a.txt"], ["all"], "no .xml or .ann files"),
        (["a.xml"], ["all", "brat"], "no .ann files"),
        (["a.ann"], ["all"], "a.ann: its .txt is missing"),
        (["a.ann", "a.txt", "b.txt"], ["all"], "b.txt: its .ann is missing"),
        (["a.xml"], ["valid"], "Unknown split"),
        (["a.xml"], ["all", "xml"], "Unknown format"),
    ],
)
def test_refuses_a_bad_corpus(tmp_path, names, arguments, cause):
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(XML.encode())
    assert_refused(cause, read_annotated, tmp_path, *arguments)


@pytest.mark.parametrize("packing", ["zip", "gztar"])
def test_refuses_an_archive_that_was_cut_short(tmp_path, packing):
    write_ids(tmp_path / "corpus", *"abc")
    path = Path(shutil.make_archive(tmp_path / "corpus", packing, tmp_path / "corpus"))
    data = path.read_bytes()
    for size in (0, len(data) // 2, len(data) - 4):
        path.write_bytes(data[:size])
        assert_refused(f"{path.name}.*cannot be read", read_annotated, path, "all")


def test_refuses_a_path_that_is_no_corpus(tmp_path):
    write_ids(tmp_path, "a")
    assert_refused("no such folder", read_annotated, tmp_path / "absent", "all")
    assert_refused("must be a folder", read_annotated, tmp_path / "a.xml", "all")


@pytest.mark.parametrize(("name", "write"), [("I2b2", write_i2b2), ("Brat", write_brat)])
def test_a_registered_reader_parses_and_reports_once(tmp_path, capsys, name, write):
    write([make_note("Ann Quill left.", (0, 6, "PATIENT"))], tmp_path / "corpus")
    config = {"@readers": f"spacy_clinical.{name}.v1", "path": str(tmp_path / "corpus"), "split": "all"}
    read = spacy.registry.resolve({"corpus": config})["corpus"]
    next(iter(read(BLANK)))
    shutil.rmtree(tmp_path / "corpus")
    for _ in range(2):
        assert [example.reference.spans["phi"][0].text for example in read(BLANK)] == ["Ann Quill"]
    report = " ".join(capsys.readouterr().out.split())
    assert report.count("widened") == report.count("1 widened") == 1
    assert "Quill" not in report


@pytest.mark.parametrize(
    ("split", "counts", "widened"),
    [("train", (500, 11_333, 15), 10), ("dev", (250, 5_801, 7), 4), ("test", (250, 5_661, 10), 4)],
)
def test_meddocan(corpus, split, counts, widened):
    path = corpus("meddocan/corpus.tar.gz")
    cases = read_annotated(path, split)
    agree = cases == read_annotated(path, split, "brat")
    assert agree
    spans = sum(len(case.identifiers) for case in cases)
    assert (len(cases), spans, sum(case.text.startswith("\ufeff") for case in cases)) == counts
    repairs = Repairs()
    assert sum(len(to_example(BLANK, case, repairs).reference.spans["phi"]) for case in cases) == spans
    assert repairs == Repairs(inside_token=widened)
