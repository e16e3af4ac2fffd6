import json
import os
import pty
import subprocess
import sys
import termios
from contextlib import suppress

import pytest
import spacy
from conftest import COMMAND, records
from typer.testing import CliRunner

from spacy_clinical.cli.app import app

TEXT = "Mrs. Núñez has gout.\nIt\u2019s her left knee.\n"
REDACTED = "Mrs. [PATIENT] has gout.\nIt\u2019s her left knee.\n"


@pytest.fixture(autouse=True)
def one_note(tmp_path):
    (tmp_path / "a.txt").write_text(TEXT, encoding="utf-8")


def test_each_command_gives_its_own_fields(cli):
    (run,), (redact,), (code,) = (records(cli(command, "a.txt").stdout) for command in ("run", "redact", "code"))
    assert redact == {"id": "a.txt", "text": REDACTED}
    assert (list(run), list(code)) == (["id", "text", "codes"], ["id", "codes"])
    where = run["codes"][0]["evidence"][0]
    assert run["text"][where["start"] : where["end"]] == code["codes"][0]["evidence"][0]["text"] == "gout"


def test_a_folder_goes_on_past_a_bad_file(cli, tmp_path):
    (tmp_path / "notes/ward").mkdir(parents=True)
    for name, content in {"b.txt": b"gout", "c.txt": b"", "ward/b.txt": b"asthma", ".DS_Store": b"\0"}.items():
        (tmp_path / "notes" / name).write_bytes(content)
    outcome = cli("redact", "notes", "-o", "out/results.jsonl")
    assert outcome.exit_code == 1
    assert "c.txt: it is empty" in outcome.stderr
    assert "2 done, 1 failed" in outcome.stderr
    assert [each["id"] for each in records((tmp_path / "out/results.jsonl").read_text())] == ["b.txt", "ward/b.txt"]


def test_bad_records_are_named_by_line_and_never_quoted(cli, tmp_path):
    lines = [
        '{"id": "007", "text": "gout", "name": "Zelda"}',
        "",
        '{"text": "Zelda',
        '["Zelda"]',
        '{"note": "Zelda"}',
        '{"text": null}',
        '{"id": ["Zelda"], "text": "gout"}',
        "[" * 100_000,
        json.dumps({"text": "Zelda " * 200_000}),
        '{"ID": 8, "Text": "gout \\ud800"}',
        '{"text": ""}',
    ]
    (tmp_path / "in.jsonl").write_text("\n".join(lines))
    outcome = cli("run", "in.jsonl")
    assert outcome.exit_code == 1
    assert [each["id"] for each in records(outcome.stdout)] == ["007", 8, "in.jsonl:11"]
    assert [number for number in range(12) if f"in.jsonl, line {number}:" in outcome.stderr] == [3, 4, 5, 6, 7, 8, 9]
    assert "Zelda" not in outcome.output


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_files_as_people_save_them(cli, tmp_path, encoding, line_end):
    record = json.dumps({"text": TEXT}, ensure_ascii=False) + "\n\n"
    for name, content in {"saved.txt": TEXT, "saved.JSONL": record, "records.txt": record}.items():
        (tmp_path / name).write_text(content, encoding=encoding, newline=line_end)
        assert [each["text"] for each in records(cli("redact", name).stdout)] == [REDACTED]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("gone.txt", None, "no such file"),
        ("empty.txt", b" \n", "empty"),
        ("empty.jsonl", b"", "empty"),
        ("noise.txt", bytes(range(256)) * 8, "binary"),
        ("zeros.txt", bytes(500), "binary"),
        ("scan.txt", b"%PDF-1.7", "a PDF"),
        ("array", b'[\n {"text": "go', "cut short"),
        ("table.csv", b"id,text", "holds no notes"),
        ("broken.jsonl", b"{", "line 1: it is not valid JSON"),
        pytest.param("long.txt", b"a " * 500_001, "1,000,000", id="long"),
    ],
)
def test_bad_input_is_refused_and_leaves_the_output(cli, tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    (tmp_path / "out.jsonl").write_text("earlier")
    before = set(tmp_path.iterdir())
    outcome = cli("run", name, "-o", "out.jsonl")
    assert outcome.exit_code == 2
    assert name in outcome.stderr
    assert cause in outcome.stderr.replace(name, "")
    assert (tmp_path / "out.jsonl").read_text() == "earlier"
    assert set(tmp_path.iterdir()) == before


@pytest.mark.parametrize("arguments", ["a.txt -o a.txt", ". -o a.txt", "a.txt -o link.txt", "a.txt --details ./a.txt"])
def test_an_input_is_never_overwritten(cli, tmp_path, arguments):
    (tmp_path / "link.txt").symlink_to("a.txt")
    outcome = cli("redact", *arguments.split())
    assert (outcome.exit_code, "never overwritten" in outcome.stderr) == (2, True)
    assert (tmp_path / "a.txt").read_text(encoding="utf-8") == TEXT


def test_a_redirection_into_an_input_is_refused(tmp_path):
    (tmp_path / "a.txt").write_text("gout")
    with (tmp_path / "a.txt").open("a") as appended:
        assert subprocess.run([*COMMAND, "redact", tmp_path], stdout=appended).returncode == 2
    assert (tmp_path / "a.txt").read_text() == "gout"


def test_text_output_and_private_details(cli, tmp_path):
    assert cli("redact", "a.txt", "-o", "out.txt", "--details", "details.jsonl").exit_code == 0
    assert (tmp_path / "out.txt").read_text(encoding="utf-8") == REDACTED
    (details,) = records((tmp_path / "details.jsonl").read_text())
    assert [TEXT[each["start"] : each["end"]] for each in details["replacements"]] == ["Núñez"]
    assert (tmp_path / "details.jsonl").stat().st_mode & 0o077 == 0


def test_a_pipeline_that_cannot_redact_is_refused(cli, tmp_path):
    spacy.blank("en").to_disk(tmp_path / "blank")
    for model, cause in {"blank": "needs a pipeline with redactor", "absent": "cannot be loaded"}.items():
        outcome = cli("redact", "a.txt", "--model", model)
        assert (outcome.exit_code, outcome.stdout, cause in outcome.stderr) == (2, "", True)


def test_a_failure_inside_the_pipeline_shows_no_text(cli, nlp, monkeypatch):
    monkeypatch.setattr(nlp, "make_doc", int)
    outcome = cli("run", "a.txt")
    assert (outcome.exit_code, outcome.stdout) == (2, "")
    assert outcome.stderr == "Error: a.txt: the pipeline failed with ValueError.\n"


def test_jsonl_on_standard_input():
    lines = b'{"id": 1, "text": "Mr. Ito has gout."}\n{"id": 2, "text": "asthma"}\n'
    output = subprocess.check_output([*COMMAND, "redact", "-"], input=lines)
    assert records(output) == [{"id": 1, "text": "Mr. [PATIENT] has gout."}, {"id": 2, "text": "asthma"}]


def at_terminal(*arguments, piped=b""):
    screen, device = pty.openpty()
    termios.tcsetwinsize(device, (24, 100))
    with subprocess.Popen([*COMMAND, *arguments], stdin=subprocess.PIPE, stdout=device, stderr=device) as process:
        os.close(device)
        process.stdin.write(piped)
        process.stdin.close()
        shown = b""
        with suppress(OSError):
            while part := os.read(screen, 4096):
                shown += part
    os.close(screen)
    assert process.returncode == 0
    return shown.decode()


def test_one_note_at_a_terminal_is_text_and_a_table():
    shown = at_terminal("run", "-", piped=b"Mr. Ito has gout. [bold] \x1b[2J")
    assert shown.startswith("Mr. [PATIENT] has gout.")
    assert "M10.9" in shown
    assert "Gout, unspecified" in shown
    assert "\x1b" not in shown


def test_many_notes_at_a_terminal_show_progress(tmp_path):
    (tmp_path / "in.jsonl").write_text('{"text": "gout"}\n' * 3)
    assert "3/3" in at_terminal("redact", tmp_path / "in.jsonl", "-o", tmp_path / "out.jsonl")


def test_help_does_not_import_spacy():
    imports = subprocess.run([sys.executable, "-X", "importtime", *COMMAND[1:], "run", "--help"], capture_output=True)
    assert b"INPUT" in imports.stdout
    assert not {b"spacy", b"torch"} & set(imports.stderr.split())


@pytest.fixture
def real_cli(monkeypatch, tmp_path):
    """Loads the pipeline with the settings that the command asks for."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SPACY_CLINICAL_KEY", raising=False)
    rows = [
        {"text": "Mr. Ito started Lasix on 3/4/2021.", "Who": patient, "name": name}
        for patient, name in [("p1", "LASIX"), ("p1", "NULL"), ("p2", None)]
    ]
    (tmp_path / "notes.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    (tmp_path / "site$1.key").write_text("a key for the tests alone")
    return lambda *arguments: CliRunner().invoke(app, ["redact", *arguments], catch_exceptions=False)


def test_surrogates_follow_the_patient_column_and_known_columns_go(real_cli):
    flags = "--policy surrogate --key-file site$1.key --patient-column who --known-column name --profile fast"
    result = real_cli("notes.jsonl", *flags.split())
    first, second, third = (record["text"].split() for record in records(result.stdout))
    assert [words[3] == "Lasix" for words in (first, second, third)] == [False, True, True]
    assert first[1::4] == second[1::4] != third[1::4]
    assert not {"Ito", "3/4/2021."} & {*first, *third}
    assert "tests alone" not in result.output


def test_safe_harbor_as_of_a_day_with_a_settings_file(real_cli, tmp_path):
    (tmp_path / "site.toml").write_text('known = ["Lasix"]')
    flags = "--policy safe-harbor --as-of 2112-01-01 --settings site.toml --sensitivity 0.9"
    texts = {record["text"] for record in records(real_cli("notes.jsonl", *flags.split()).stdout)}
    assert texts == {"Mr. [PATIENT] started [PATIENT] on [90 or older]."}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("notes.jsonl --policy surrogate", "key is missing"),
        ("notes.jsonl --profile quick", "Choose from: accurate, fast"),
        ("notes.jsonl --as-of 3/4/21", "as_of must be a date"),
        ("notes.jsonl --known-column nmae", 'line 1: it has no "nmae" field'),
        ("notes.jsonl --date-column who", 'its "who" must be a date'),
        ("notes.jsonl --key-file secret", "does not take the key"),
        ("site$1.key --known-column name", "no header row"),
        (". --key-file site$1.key", "is among the notes"),
        ("notes.jsonl --key-file site$1.key --format text -o site$1.key", "never overwritten"),
    ],
)
def test_bad_settings_give_no_output(real_cli, arguments, message):
    result = real_cli(*arguments.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_a_record_with_no_patient_id_fails(real_cli):
    result = real_cli("notes.jsonl", "--patient-column", "name", "--profile", "fast")
    assert (result.exit_code, len(records(result.stdout))) == (1, 1)
    assert 'line 2: its "name" names no patient' in result.stderr


def test_help_says_that_shifted_dates_are_not_safe_harbor(real_cli):
    assert "do not meet Safe Harbor" in " ".join(real_cli("--help").stdout.replace("│", " ").split())
