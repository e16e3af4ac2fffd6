"""The readers of CodiEsp and MIMIC. Every note written here is fictional."""

import csv
import gzip
import os
import shutil
import tempfile
import traceback
import tracemalloc
from collections import Counter
from pathlib import Path

import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from mimic_demo import ADDENDUM, read_table, write_mimic3
from spacy.util import registry

from spacy_clinical.corpora.codiesp import read_codiesp
from spacy_clinical.corpora.mimic import read_mimic3, read_mimic4
from spacy_clinical.corpora.mimic_splits import split_of_patient
from spacy_clinical.icd.codes import is_procedure

CODIESP = {
    f"{split}/{name}": content
    for split in ("train", "dev", "test")
    for name, content in {
        f"text_files/{split}1.txt": "Caída.\n",
        f"text_files_en/{split}1.txt": "A fall.\n",
        f"{split}D.tsv": f"{split}1\ts22.49xa\n{split}1\ti10\n{split}1\ti10\n",
        f"{split}P.tsv": f"{split}1\t0ttb\n",
    }.items()
}
MIMIC3 = {
    "NOTEEVENTS.csv": (
        "HADM_ID,CATEGORY,TEXT\n"
        '1,Discharge summary,"Zelda said ""ow"",\n\ntwice."\n'
        "2,Discharge summary,Second.\n"
        "1,Nursing,Slept.\n"
        "3,Discharge summary,Third.\n"
        "1,Discharge summary,Addendum.\n"
    ),
    "DIAGNOSES_ICD.csv": "HADM_ID,ICD9_CODE\n1,0389\n1,E8781\n2,0389\n3,V4581\n3,486\n",
    "PROCEDURES_ICD.csv": "HADM_ID,ICD9_CODE\n1,0389\n3,966\n3,966\n3,966\n",
    "train_full_hadm_ids.csv": "1\n",
    "dev_full_hadm_ids.csv": "2\n",
    "test_full_hadm_ids.csv": "3",
}
MIMIC3_NOTES = [
    ("train", ("1", 'Zelda said "ow",\n\ntwice. Addendum.', ("038.9", "E878.1", "03.89"))),
    ("dev", ("2", "Second.", ("038.9",))),
    ("test", ("3", "Third.", ("V45.81", "486", "96.6"))),
]
MIMIC4 = {
    "note/2.2/discharge.csv": "hadm_id,text\n1,Zelda ___\n2,Two\n3,Three\n4,Four\n",
    "hosp/diagnoses_icd.csv": (
        "subject_id,hadm_id,icd_code,icd_version\n"
        "11,1,E8771,10\n11,1,I10  ,10\n12,2,I10,10\n13,3,I10,10\n14,4,E8771,9\n"
    ),
    "hosp/procedures_icd.csv": (
        "subject_id,hadm_id,icd_code,icd_version\n11,1,0016070,10\n11,1,0016070,10\n14,4,0040,9\n"
    ),
    **{f"ids/{name}": content for name, content in MIMIC3.items() if "hadm_ids" in name},
}


def write(folder, files, encoding="utf-8", newline="\n"):
    for name, content in files.items():
        if content is not None:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(content, encoding=encoding, newline=newline)
    return folder


def extended(files, name, lines):
    return files | {name: files[name] + lines}


def codes_by_id(notes):
    return {note.id: note.codes for _, note in notes}


def assert_refused(notes, cause):
    with pytest.raises(ValueError, match=cause) as error:
        list(notes)
    assert "Zelda" not in "".join(traceback.format_exception(error.value))


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_codiesp_from_a_folder_or_a_zip(tmp_path, encoding, newline):
    folder = write(tmp_path / "all/v4", CODIESP | {"dev/text_files_en/._dev1.txt": "\0"}, encoding, newline)
    for path in (folder, shutil.make_archive(tmp_path / "codiesp", "zip", folder.parent)):
        assert list(read_codiesp(path)) == [
            (split, (f"{split}1", "A fall.\n", ("S22.49XA", "I10", "0TTB"))) for split in ("train", "dev", "test")
        ]
    _, note = next(read_codiesp(folder, language="es", procedures=False))
    assert note == ("train1", "Caída.\n", ("S22.49XA", "I10"))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"dev/devD.tsv": "dev1\ti10\ndev1\tZelda\n"}, r"devD\.tsv, line 2: .* ICD-10-CM code"),
        ({"dev/devP.tsv": "dev2\t0ttb\n"}, r"devP\.tsv, line 1: its case has no file"),
        ({"dev/devP.tsv": None}, r"no file named like devP\.tsv"),
        ({"dev/devD.tsv": ""}, "dev1 has no code in devD"),
        ({"dev/text_files_en/dev1.txt": None}, "no texts in dev/text_files_en"),
        ({"copy/dev/text_files_en/dev1.txt": "Zelda"}, "another file has the same id"),
    ],
)
def test_a_bad_codiesp_is_refused(tmp_path, changes, cause):
    assert_refused(read_codiesp(write(tmp_path, CODIESP | changes)), cause)


def test_the_official_codiesp_has_its_published_counts(corpus):
    counts = Counter()
    for split, note in read_codiesp(corpus("codiesp/codiesp.zip")):
        counts.update([(split, "notes"), *((split, is_procedure(code)) for code in note.codes)])
    assert [[counts[split, kind] for kind in ("notes", False, True)] for split in ("train", "dev", "test")] == [
        [500, 5639, 1550],
        [250, 2677, 817],
        [250, 2842, 879],
    ]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_mimic3_plain_or_packed(tmp_path, encoding, newline):
    plain = write(tmp_path / "plain", MIMIC3 | {"._NOTEEVENTS.csv": "\0"}, encoding, newline)
    packed = tmp_path / "packed"
    packed.mkdir()
    for name in MIMIC3:
        (packed / f"{name.swapcase()}.gz").write_bytes(gzip.compress((plain / name).read_bytes()))
    assert list(read_mimic3(plain)) == list(read_mimic3(packed, splits=plain)) == MIMIC3_NOTES


def test_the_top_codes_pool_the_splits_and_count_repeats(tmp_path):
    # 486 is the commonest code only if the admission without a summary counts.
    write(tmp_path, extended(MIMIC3, "DIAGNOSES_ICD.csv", "9,486\n" * 5))
    assert codes_by_id(read_mimic3(tmp_path, top=2)) == {"1": ("038.9",), "2": ("038.9",), "3": ("96.6",)}
    with pytest.warns(UserWarning, match="admissions with only rare codes: 2"):
        assert codes_by_id(read_mimic3(tmp_path, top=1)) == {"3": ("96.6",)}
    assert_refused(read_mimic3(tmp_path, top=50), r"train_50_hadm_ids\.csv.*jamesmullenbach/caml-mimic")


def test_whatever_is_left_out_is_counted(tmp_path):
    files = extended(MIMIC3, "NOTEEVENTS.csv", ",Discharge summary,A\n5,Discharge summary,B\n6,Discharge summary,\n")
    files = extended(files, "DIAGNOSES_ICD.csv", "4,486\n5,\n1,\n,486\n")
    with pytest.warns(UserWarning) as caught:
        notes = list(read_mimic3(write(tmp_path, extended(files, "dev_full_hadm_ids.csv", "4\n5\n6\n"))))
    assert notes == MIMIC3_NOTES
    assert [str(each.message) for each in caught] == [
        f"{tmp_path}: 3 notes read. Left out: admissions without a summary: 2; admissions without codes: 1; "
        "codes without a hadm_id: 1; empty summaries: 1; rows without a code: 2; summaries without a hadm_id: 1."
    ]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (extended(MIMIC3, "NOTEEVENTS.csv", '2,Nursing,"Zelda\n'), r"NOTEEVENTS\.csv, line 9: .* cut short"),
        (extended(MIMIC3, "NOTEEVENTS.csv", "2,Nursing,Zelda, 9\n"), "line 9: the row has 4 fields, and the header 3"),
        (extended(MIMIC3, "NOTEEVENTS.csv", "Zelda,Discharge summary,2\n"), "line 9: its hadm_id is not a whole"),
        (extended(MIMIC3, "DIAGNOSES_ICD.csv", "1,428"), r"DIAGNOSES_ICD\.csv, line 7: .* cut short"),
        (extended(MIMIC3, "DIAGNOSES_ICD.csv", "1,4280.0\n"), "line 7: its icd9_code is not an ICD-9-CM diagnosis"),
        (extended(MIMIC3, "PROCEDURES_ICD.csv", "1,40\n"), "line 6: .* leading zeros"),
        (extended(MIMIC3, "dev_full_hadm_ids.csv", "1\n"), "line 2: the admission is also in the train split"),
        (extended(MIMIC3, "dev_full_hadm_ids.csv", "Zelda\n"), "line 2: a line must hold one hadm_id"),
        (MIMIC3 | {"dev_full_hadm_ids.csv": ""}, "lists no admission"),
        (MIMIC3 | {"NOTEEVENTS.csv": "1,Nursing,Zelda\n"}, "Missing or repeated: hadm_id, category, text"),
        (MIMIC3 | {"NOTEEVENTS.csv": "hadm_id,category,text\n"}, "admissions without a summary: 3"),
        (MIMIC3 | {"DIAGNOSES_ICD.csv": "hadm_id,icd9_code\n1,\n"}, "the table of diagnoses has no code"),
        (MIMIC3 | {"NOTEEVENTS.csv": None}, r"no NOTEEVENTS\.csv"),
        (MIMIC3 | {"NOTEEVENTS.csv": None, "a/NOTEEVENTS.csv": "", "b/NOTEEVENTS.csv": ""}, "holds both"),
    ],
)
def test_a_bad_mimic3_is_refused(tmp_path, files, cause):
    assert_refused(read_mimic3(write(tmp_path, files)), cause)


def test_a_gzip_cut_anywhere_is_refused_before_any_note(tmp_path):
    write(tmp_path, MIMIC3 | {"NOTEEVENTS.csv": None})
    packed = gzip.compress(MIMIC3["NOTEEVENTS.csv"].encode())
    for size in range(len(packed)):
        (tmp_path / "NOTEEVENTS.csv.gz").write_bytes(packed[:size])
        with pytest.raises(ValueError, match=r"NOTEEVENTS\.csv\.gz"):
            next(read_mimic3(tmp_path))


@settings(max_examples=40)
@given(st.lists(st.tuples(st.sampled_from("123"), st.booleans(), st.text('a,"\n é\u2028').map("x{}".format))))
def test_an_admission_gets_its_own_summaries_in_order(rows):
    rows = [(admission, True, "Report") for admission in "123"] + rows
    with tempfile.TemporaryDirectory() as name:
        with (write(Path(name), MIMIC3) / "NOTEEVENTS.csv").open("w", encoding="utf-8", newline="") as file:
            table = csv.writer(file)
            table.writerow(["text", "category", "hadm_id"])
            table.writerows([text, "Discharge summary" if counts else "ECG", key] for key, counts, text in rows)
        assert [note.text for _, note in read_mimic3(name)] == [
            " ".join(text for key, counts, text in rows if counts and key == admission) for admission in "123"
        ]


def test_long_notes_are_read_one_at_a_time(tmp_path):
    admissions, text = range(10, 110), ("word " * 200 + "\n") * 200
    files = extended(MIMIC3, "NOTEEVENTS.csv", "".join(f'{key},Discharge summary,"{text}"\n' for key in admissions))
    files = extended(files, "DIAGNOSES_ICD.csv", "".join(f"{key},486\n" for key in admissions))
    write(tmp_path, extended(files, "dev_full_hadm_ids.csv", "".join(f"{key}\n" for key in admissions)))
    tracemalloc.start()
    try:
        assert sum(note.text == text for _, note in read_mimic3(tmp_path)) == 100
        assert tracemalloc.get_traced_memory()[1] < 20 * len(text)
    finally:
        tracemalloc.stop()


@pytest.mark.skipif(os.name == "nt", reason="Windows lists an open temporary file")
def test_the_waiting_notes_are_in_no_folder(tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    notes = read_mimic3(write(tmp_path, MIMIC3))
    assert next(notes) == MIMIC3_NOTES[0]
    assert not list(scratch.iterdir())


@pytest.mark.filterwarnings("ignore:.*Left out")
def test_the_demos_real_tables(corpus, tmp_path):
    demo = corpus("mimic-iii-demo")
    notes = list(read_mimic3(write_mimic3(demo, tmp_path)))
    assert len(notes) == 129
    assert sum(note.text.endswith(f".\n {ADDENDUM}") for _, note in notes) == 43
    for table, procedure in (("DIAGNOSES_ICD.csv", False), ("PROCEDURES_ICD.csv", True)):
        read = {(note.id, code) for _, note in notes for code in note.codes if is_procedure(code) == procedure}
        expected = {(row["hadm_id"], row["icd9_code"]) for row in read_table(demo / table)}
        assert {(admission, code.replace(".", "")) for admission, code in read} == expected
    assert len({code for _, note in read_mimic3(tmp_path, top=50) for code in note.codes}) == 50


def test_mimic4_reads_one_version(tmp_path):
    write(tmp_path, MIMIC4)
    assert list(read_mimic4(tmp_path, splits=tmp_path / "ids", min_count=1)) == [
        ("train", ("1", "Zelda ___", ("E87.71", "I10", "0016070"))),
        ("dev", ("2", "Two", ("I10",))),
        ("test", ("3", "Three", ("I10",))),
    ]
    assert codes_by_id(read_mimic4(tmp_path, version=9, min_count=1)) == {"4": ("E877.1", "00.40")}


def test_mimic4_counts_a_code_once_for_each_admission_with_a_summary(tmp_path):
    write(tmp_path, extended(MIMIC4, "hosp/diagnoses_icd.csv", "15,5,E8771,10\n"))
    with pytest.warns(UserWarning, match="admissions without a summary: 1"):
        for min_count in (2, 3):
            assert codes_by_id(read_mimic4(tmp_path, min_count=min_count)) == dict.fromkeys("123", ("I10",))
    assert_refused(read_mimic4(tmp_path, min_count=4), "admissions with only rare codes: 3")


def test_mimic4_splits_by_patient(tmp_path):
    stays = [(admission // 2, admission) for admission in range(6000)]
    files = {
        "discharge.csv": "hadm_id,text\n" + "".join(f"{admission},Well.\n" for _, admission in stays),
        "diagnoses_icd.csv": "subject_id,hadm_id,icd_code,icd_version\n"
        + "".join(f"{patient},{admission},I10,10\n" for patient, admission in stays),
        "procedures_icd.csv": "subject_id,hadm_id,icd_code,icd_version\n",
    }
    patients = {(int(note.id) // 2, split) for split, note in read_mimic4(write(tmp_path, files))}
    assert len(patients) == 3000
    shares = {split: count / 30 for split, count in Counter(split for _, split in patients).items()}
    assert shares == pytest.approx({"train": 73, "dev": 11, "test": 16}, abs=2)
    # The SHA-256 of each id, modulo 100, is 15, 78 and 87.
    assert [split_of_patient(patient) for patient in (1, 3, 9)] == ["train", "dev", "test"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("11,3,0016070,10\n", r"admissions 1 \(train\) and 3 \(test\) are one patient's"),
        ("11,1,0016070,1\n", "line 5: its icd_version is neither 9 nor 10"),
        ("11,1,0016070,\n", "line 5: its icd_version is not a whole number"),
        ("11,1,39.61,10\n", "line 5: its icd_code is not an ICD-10-PCS code"),
    ],
)
def test_a_bad_mimic4_is_refused(tmp_path, line, cause):
    write(tmp_path, extended(MIMIC4, "hosp/procedures_icd.csv", line))
    assert_refused(read_mimic4(tmp_path, splits=tmp_path / "ids"), cause)


@pytest.mark.parametrize(
    ("name", "files", "options", "text", "codes"),
    [
        ("CodiEsp", CODIESP, {"language": "es", "procedures": False}, "Caída.\n", ["S22.49XA", "I10"]),
        ("MimicIII", MIMIC3, {"top": 2, "splits": None}, "Second.", ["038.9"]),
        ("MimicIV", MIMIC4, {"splits": "ids", "min_count": 3}, "Two", ["I10"]),
    ],
)
def test_a_registered_reader_is_lazy_and_can_be_read_again(tmp_path, monkeypatch, name, files, options, text, codes):
    monkeypatch.chdir(tmp_path)
    config = {"@readers": f"spacy_clinical.{name}.v1", "path": str(tmp_path), "split": "dev", **options}
    reader = registry.resolve({"it": config})["it"]
    write(tmp_path, files)
    for _ in range(2):
        (example,) = reader(spacy.blank("xx"))
        assert (example.text, example.reference.cats) == (text, dict.fromkeys(codes, 1.0))
    with pytest.raises(ValueError, match="Unknown split 'valid'"):
        registry.resolve({"it": config | {"split": "valid"}})
