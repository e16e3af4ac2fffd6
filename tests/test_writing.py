"""What a run writes, and what it keeps back."""

import csv
import hashlib
import json

import pyarrow.parquet
import pytest
from conftest import records
from fhir.resources.R4B.bundle import Bundle
from fhir.resources.R4B.condition import Condition
from sample_files import as_csv, as_docx, as_lines, document_reference

from spacy_clinical.batch.writing.formats import as_cell, printable

ROWS = [
    ("note_id", "mrn", "ward", "text"),
    ("007", "0442", "East", "Mr. Ito has gout."),
    ("=1+1", "0442", "@West", "=SUM(A1) Assessment: asthma."),
    ("003", "p 9", "", "Slept well."),
]


@pytest.fixture(autouse=True)
def export(tmp_path):
    (tmp_path / "in.csv").write_text(as_csv(ROWS), newline="")


def test_each_format_holds_the_same_results_in_the_inputs_order(cli, tmp_path):
    for name in ("out.jsonl", "out.csv", "out.parquet"):
        assert cli("run", "in.csv", "-o", name, "--keep-column", "ward").exit_code == 0
    results = records((tmp_path / "out.jsonl").read_text())
    assert [list(each) for each in results] == [["id", "text", "codes", "ward"]] * 3
    assert [each["id"] for each in results] == ["007", "=1+1", "003"]
    assert pyarrow.parquet.read_table(tmp_path / "out.parquet").to_pylist() == results
    with (tmp_path / "out.csv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [json.loads(row.pop("code_details")) for row in rows] == [each["codes"] for each in results]
    assert rows[0] == {"id": "007", "text": "Mr. [PATIENT] has gout.", "codes": "M10.9", "ward": "East"}
    assert [rows[1][name][:2] for name in ("id", "text", "ward")] == ["'=", "'=", "'@"]
    assert not [path.name for path in tmp_path.glob("out.*") if b"0442" in path.read_bytes()]


def test_what_could_run_or_drive_a_terminal_is_disarmed():
    assert [as_cell(text)[0] for text in ("+1", "-1", " =1", "\n@a", "\tx", "a=1", "1")] == [*"'''''a1"]
    assert printable("a\x1b[2J\x9b\u202e\tb\r\n") == "a\ufffd[2J\ufffd\ufffd\tb\n"


def test_conditions_validate_and_are_provisional(cli, tmp_path):
    (tmp_path / "in.csv").write_text(as_csv([*ROWS, ("004", "p 9", "", "Assessment: eczema.")]), newline="")
    arguments = ("code", "in.csv", "--format", "fhir", "--patient-column", "mrn")
    conditions = records(cli(*arguments).stdout)
    cli(*arguments, "-o", "bundle.json")
    bundle = json.loads((tmp_path / "bundle.json").read_text())
    assert len(Bundle.model_validate(bundle).entry) == 3
    assert [each["resource"] for each in bundle["entry"]] == conditions
    gout, _, eczema = map(Condition.model_validate, conditions)
    assert (gout.code.coding[0].system, gout.code.coding[0].code) == ("http://hl7.org/fhir/sid/icd-10-cm", "M10.9")
    assert gout.verificationStatus.coding[0].code == "provisional"
    assert (gout.subject.reference, eczema.subject.identifier.value) == ("Patient/0442", "p 9")
    assert gout.evidence[0].detail[0].reference == "DocumentReference/007"
    assert "Give --patient-column" in cli(*arguments[:4]).stderr


def test_a_fhir_subject_passes_as_it_is_or_is_replaced_everywhere(cli, tmp_path):
    subjects = [{"reference": "https://example.org/Patient/tango7"}, {"identifier": {"system": "urn:a", "value": "8"}}]
    text = "Chart tango7. Assessment: gout."
    notes = [document_reference(f"d{n}", text, subject=each | {"display": "Zelda"}) for n, each in enumerate(subjects)]
    (tmp_path / "in.ndjson").write_text(as_lines(notes))
    assert [each["subject"] for each in records(cli("run", "in.ndjson", "--format", "fhir").stdout)] == subjects
    for flags in ("--format fhir", "--keep-column subject.reference"):
        first = cli("run", "in.ndjson", "--ids", "random", *flags.split()).stdout.splitlines()[0]
        assert "Patient/p" in first
        assert "tango7" not in first


def test_a_runs_own_files_are_neither_read_as_notes_nor_lost(cli, ruled, tmp_path):
    command = f"redact . --model {ruled} --ids random -o out.jsonl".split()
    for _ in range(2):
        assert "3 read: 3 done" in cli(*command).stderr
        (tmp_path / "out.jsonl").unlink()
    outcome = cli("redact", "in.csv", "--ids", "random", "--crosswalk", "out.jsonl.crosswalk.jsonl")
    assert (outcome.exit_code, "the only key" in outcome.stderr) == (2, True)


def test_a_folder_is_mirrored(cli, tmp_path):
    (tmp_path / "notes/ward").mkdir(parents=True)
    (tmp_path / "notes/ward/a.docx").write_bytes(as_docx("Mr. Ito has gout."))
    (tmp_path / "notes/ward/a.txt").write_text("Slept well.")
    (tmp_path / "notes/b.jsonl").write_text(as_lines({"id": each, "text": "Well."} for each in ("../up", "/up", "_up")))
    assert cli("run", "notes", "-o", "out").exit_code == 0
    codes = records((tmp_path / "out/codes.jsonl").read_text())
    assert {each["id"]: each["file"] for each in codes} == {
        "../up": "_._up.txt",
        "/up": "_up.txt",
        "_up": "_up (2).txt",
        "ward/a.docx": "ward/a.txt",
        "ward/a.txt": "ward/a.txt.txt",
    }
    assert (tmp_path / "out/ward/a.txt").read_text() == "Mr. [PATIENT] has gout."
    cli("redact", "notes", "-o", "plain/")
    assert [each["id"] for each in records((tmp_path / "plain/renamed.jsonl").read_text())] == ["_up", "ward/a.txt"]
    again = cli("run", "notes", "-o", "out")
    assert (again.exit_code, "never replaced" in again.stderr) == (2, True)


def test_random_ids_leave_the_old_ones_only_in_a_private_crosswalk(cli, tmp_path):
    flags = "--ids random --patient-column mrn --keep-column MRN --keep-column note_id --details details.jsonl"
    outcome = cli("redact", "in.csv", "-o", "out.jsonl", *flags.split())
    results, crosswalk = (records((tmp_path / f"out.jsonl{end}").read_text()) for end in ("", ".crosswalk.jsonl"))
    assert [(each["original_id"], each["original_patient"]) for each in crosswalk] == [row[:2] for row in ROWS[1:]]
    assert [(r["id"], r["note_id"], r["MRN"]) for r in results] == [(c["id"], c["id"], c["patient"]) for c in crosswalk]
    assert results[0]["MRN"] == results[1]["MRN"] != results[2]["MRN"]
    assert (tmp_path / "out.jsonl.crosswalk.jsonl").stat().st_mode & 0o077 == 0
    for name in ("out.jsonl", "out.jsonl.manifest.json", "details.jsonl"):
        assert not [old for old in ('"007"', '"0442"', "in.csv") if old in (tmp_path / name).read_text()]
    assert "Ids were replaced" in outcome.stderr
    assert records(cli("redact", "in.csv", "--ids", "random").stdout)[0]["id"] != results[0]["id"]


@pytest.mark.parametrize(
    ("flags", "is_kept"),
    [
        ("", True),
        ("--policy safe-harbor", False),
        ("--policy surrogate", False),
        ("--policy surrogate --ids keep", True),
    ],
)
def test_the_policy_decides_on_the_ids(cli, ruled, monkeypatch, flags, is_kept):
    monkeypatch.setenv("SPACY_CLINICAL_KEY", "a key for the tests alone")
    outcome = cli("redact", "in.csv", "--model", ruled, *flags.split())
    assert (records(outcome.stdout)[0]["id"] == "007") == ("Ids were kept" in outcome.stderr) == is_kept


def test_the_summary_the_manifest_and_the_error_list(cli, tmp_path):
    with (tmp_path / "in.csv").open("a") as file:
        file.write("009,Zelda\n")
    outcome = cli("run", "in.csv", "-o", "out.csv")
    manifest = json.loads((tmp_path / "out.csv.manifest.json").read_text())
    assert outcome.exit_code == 1
    for line in ("4 read: 3 done, 1 failed.", "Identifiers: PATIENT 1", "M10.9 1"):
        assert line in outcome.stderr
    assert (manifest["format_version"], manifest["notes"]) == (1, {"read": 4, "done": 3, "failed": 1})
    assert manifest["inputs"][0]["sha256"] == hashlib.sha256((tmp_path / "in.csv").read_bytes()).hexdigest()
    assert (manifest["model"]["name"], list(manifest["editions"])) == ("en_clinical_icd_deid", ["2026-04"])
    assert manifest["commonest_codes"] == {"M10.9": 1, "J45.909": 1}
    assert manifest["settings"]["redactor"]["policy"] == "tags"
    (error,) = records((tmp_path / "out.csv.errors.jsonl").read_text())
    assert error["where"] == "in.csv, line 5"
    assert "Zelda" not in str(error) + outcome.output

    (tmp_path / "in.csv").write_text(as_csv(ROWS), newline="")
    assert cli("run", "in.csv", "-o", "out.csv").exit_code == 0
    assert {path.name for path in tmp_path.iterdir()} == {"in.csv", "out.csv", "out.csv.manifest.json"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run -o out.xlsx", "name the output"),
        ("run -o out/ --format csv", "takes only text"),
        ("run -o .", "Name one inside it"),
        ("run . -o out", "inside the input"),
        ("redact --format fhir", "needs 'run' or 'code'"),
        ("run -o out.txt --keep-column ward", "needs JSONL, CSV or Parquet"),
        ("run --keep-column Text", "cannot be kept"),
        ("run --resume", "--resume needs files"),
        ("run --crosswalk old.jsonl", "needs --ids random"),
        ("run -o out.csv --details out.csv", "a file of its own"),
        ("run -o out --details out/details.jsonl", "a file of its own"),
        ("run -o out.csv --details in.csv/details.jsonl", "cannot be written"),
        ("run --ids random --crosswalk in.csv", "never overwritten"),
    ],
)
def test_flags_that_do_not_fit_are_refused_before_any_work(cli, tmp_path, arguments, message):
    outcome = cli(*arguments.split(), "in.csv")
    assert (outcome.exit_code, outcome.stdout, message in outcome.stderr) == (2, "", True)
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("La paciente Zelda acude por dolor de rodilla desde hace tres días.", "es"),
        ("Die Patientin Zelda klagt seit gestern über starke Schmerzen im Knie.", "de"),
        ("患者因膝关节疼痛三天入院治疗", "zh"),
        ("José María Núñez de la Cruz 54M tinea corporis, otitis media, Rx amoxicillin", None),
        ("138/84 72 98.6", None),
    ],
)
def test_a_note_in_another_language_is_reported(cli, ruled, tmp_path, text, language):
    (tmp_path / "a.txt").write_text(text, encoding="utf-8")
    outcome = cli("redact", "a.txt", "--model", ruled)
    assert (outcome.exit_code, f'language "{language}"' in outcome.stderr) == ((2, True) if language else (0, False))
    assert cli("redact", "a.txt", "--model", ruled, "--any-language").exit_code == 0
