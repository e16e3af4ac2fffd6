"""Runs that are interrupted by real signals and real write errors."""

import json
import os
import resource
import shutil
import signal
import subprocess
import time

import pytest
from conftest import COMMAND, records
from sample_files import as_csv, as_lines

from spacy_clinical.batch.writing import staging

COUNT = 3000
KEY = "a key for the tests alone"
JOURNAL = ".out.csv.unfinished/entries.jsonl"


@pytest.fixture
def arguments(ruled, tmp_path, monkeypatch):
    monkeypatch.setenv("SPACY_CLINICAL_KEY", KEY)
    rows = [(f"n{number}", f"p{number % 7}", f"Zelda was seen for visit {number}.") for number in range(COUNT)]
    rows[5] = ("n5", "a row cut short")
    (tmp_path / "in.csv").write_text(as_csv([("id", "mrn", "text"), *rows]), newline="")
    return ["redact", "in.csv", "--model", ruled, *"--policy surrogate --patient-column mrn -o out.csv".split()]


def start(arguments, folder, **options):
    """The process, once it has done some notes."""
    (folder / "scratch").mkdir()
    environment = os.environ | {"TMPDIR": str(folder / "scratch")}
    process = subprocess.Popen([*COMMAND, *arguments], cwd=folder, env=environment, stderr=subprocess.PIPE, **options)
    while process.poll() is None and not ((folder / JOURNAL).exists() and (folder / JOURNAL).stat().st_size > 5000):
        time.sleep(0.002)
    return process


def outputs(folder):
    return {path.name: path.read_bytes() for path in folder.glob("out.csv*")}


def fill_the_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))


@pytest.mark.parametrize(("fault", "status"), [("Ctrl-C", 130), ("kill -9", -9), ("full disk", 2)])
def test_a_resumed_run_gives_what_an_unbroken_one_does(cli, arguments, tmp_path, fault, status):
    # A shell's background job would inherit an ignored SIGINT.
    prepare = fill_the_disk if fault == "full disk" else lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    process = start(arguments, tmp_path, preexec_fn=prepare)
    if fault == "kill -9":
        process.send_signal(signal.SIGSTOP)
        second = cli(*arguments, "--resume")
        assert (second.exit_code, "another run is writing it" in second.stderr) == (2, True)
    if fault != "full disk":
        process.send_signal(signal.SIGINT if fault == "Ctrl-C" else signal.SIGKILL)
    message = process.communicate()[1].decode()
    assert (process.returncode, outputs(tmp_path)) == (status, {})
    assert fault == "kill -9" or ("--resume will finish" in message and "Traceback" not in message)
    left = [path for path in tmp_path.rglob("*") if path.is_file() and path.name != "in.csv"]
    assert not [path for path in left if b"Zelda" in path.read_bytes() or KEY.encode() in path.read_bytes()]
    assert (tmp_path / JOURNAL).parent.stat().st_mode & 0o077 == 0

    resumed = cli(*arguments, "--resume")
    assert (resumed.exit_code, "Resuming after" in resumed.stderr) == (1, True)
    finished = outputs(tmp_path)
    assert finished["out.csv"].count(b"\n") == COUNT
    assert not list(tmp_path.glob(".*"))
    assert "already complete" in cli(*arguments, "--resume").stderr
    assert cli(*arguments).exit_code == 1
    assert outputs(tmp_path) == finished


@pytest.fixture
def stopped(cli, ruled, tmp_path, monkeypatch):
    """Stops a short run as it moves its nth file into place."""
    (tmp_path / "in.jsonl").write_text(as_lines({"id": number, "text": "Zelda is well."} for number in range(5)))
    (tmp_path / "site.key").write_text(KEY)
    shutil.copytree(ruled, tmp_path / "model")

    def stop(command, moves=0):
        replace = os.replace

        def interrupted(source, target):
            nonlocal moves
            if str(source).endswith(".partial") and "run.json" not in str(target) and (moves := moves - 1) < 0:
                raise KeyboardInterrupt
            replace(source, target)

        with monkeypatch.context() as patch:
            patch.setattr(staging.os, "replace", interrupted)
            assert cli(*command.split()).exit_code == 130

    return stop


@pytest.mark.parametrize("moves", [0, 1, 2])
def test_a_run_that_stops_while_it_publishes_keeps_its_random_ids(cli, stopped, tmp_path, moves):
    stopped(command := "redact in.jsonl --model model --ids random -o out", moves)
    assert cli(*command.split(), "--resume").exit_code == 0
    crosswalk = records((tmp_path / "out.crosswalk.jsonl").read_text())
    assert {path.stem for path in (tmp_path / "out").iterdir()} == {each["id"] for each in crosswalk}
    assert json.loads((tmp_path / "out.manifest.json").read_text())["notes"]["done"] == 5


@pytest.mark.parametrize(
    ("file", "flags", "name"),
    [("in.jsonl", "", "input"), ("site.key", "", "key"), ("model/x", "", "model"), ("x", "--ids keep", "settings")],
)
def test_a_changed_run_is_not_resumed(cli, stopped, tmp_path, file, flags, name):
    stopped(command := "redact in.jsonl --model model --policy surrogate --key-file site.key -o out.jsonl")
    with (tmp_path / file).open("a") as changed:
        changed.write('{"text": "Well."}')
    outcome = cli(*command.split(), *flags.split(), "--resume")
    assert (outcome.exit_code, f"The {name} changed" in outcome.stderr) == (2, True)
    assert "unfinished run of this output is dropped" in cli(*command.split()).stderr
    assert not list(tmp_path.glob(".*"))


def test_lost_files_are_written_again_and_never_called_complete(cli, stopped, tmp_path):
    stopped(command := "redact in.jsonl --model model -o out.jsonl")
    for staged in tmp_path.glob(".*.partial"):
        staged.unlink()
    assert (
        "as it was named before: in.jsonl" in cli(*command.replace(" in", f" {tmp_path}/in").split(), "--resume").stderr
    )
    for _ in range(2):
        assert cli(*command.split(), "--resume").exit_code == 0
        assert len(records((tmp_path / "out.jsonl").read_text())) == 5
        (tmp_path / "out.jsonl").write_text("")


def test_a_run_of_a_later_release_is_not_resumed(cli, stopped, tmp_path):
    stopped(command := "redact in.jsonl --model model -o out.jsonl")
    (tmp_path / ".out.jsonl.unfinished/run.json").write_text('{"format_version": 2}')
    assert "Upgrade" in cli(*command.split(), "--resume").stderr


def test_a_run_stops_early_if_nearly_all_fail(cli, ruled, tmp_path):
    (tmp_path / "in.jsonl").write_text('{"text": "Well."}\n' + "{\n" * 300)
    command = ("redact", "in.jsonl", "--model", ruled, "-o", "out.jsonl")
    outcome = cli(*command)
    assert (outcome.exit_code, "99 of the first 100 records failed" in outcome.stderr) == (2, True)
    assert not (tmp_path / "out.jsonl").exists()
    assert "301 read: 1 done, 300 failed" in cli(*command, "--resume", "--keep-going").stderr
