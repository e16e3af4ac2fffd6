"""Several processes, and the shortcuts that make one quick."""

import os
import signal
import subprocess
import time

import numpy
import pytest
import spacy
import torch
from conftest import COMMAND, ROOT, children_running
from hypothesis import given
from hypothesis import strategies as st
from sample_files import as_lines

from spacy_clinical.batch.errors import Failure
from spacy_clinical.batch.note import Note
from spacy_clinical.batch.pipeline import Recipe, Task
from spacy_clinical.batch.results import Processor
from spacy_clinical.corpora.notes import read_notes
from spacy_clinical.deid.doubts import find_doubts, judged
from spacy_clinical.nn import neighbours


def test_results_do_not_depend_on_the_workers_or_the_threads(cli, tmp_path):
    notes = [{"text": note.text} for note in read_notes(ROOT / "assets/notes", "dev")[::12]]
    (tmp_path / "in.jsonl").write_text(as_lines([*notes[:3], {"text": None}, *notes[3:]]))
    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        alone = cli("run", "in.jsonl")
    finally:
        torch.set_num_threads(threads)
    spread = cli("run", "in.jsonl", "--workers", "2")
    assert alone.stdout.count("\n") == len(notes)
    assert (spread.exit_code, spread.stdout, spread.stderr) == (1, alone.stdout, alone.stderr)


def test_a_bad_note_does_not_fail_its_batch(ruled):
    notes = [Note(1, "Zelda", "a"), Note(2, "Zelda", "b", {"date": "soon"}), Note(3, "Well", "c")]
    first, failure, last = Processor(Recipe(Task.REDACT, ruled)).process(notes)
    assert (first["result"]["text"], type(failure), last["result"]["text"]) == ("[PATIENT]", Failure, "Well")


@pytest.mark.parametrize("victim", ["worker", "parent"])
def test_a_kill_leaves_no_worker_and_a_run_that_resumes(cli, ruled, tmp_path, victim):
    (tmp_path / "in.jsonl").write_text(as_lines({"id": n, "text": "Zelda is well."} for n in range(6000)))
    arguments = ["redact", "in.jsonl", "--model", ruled, "-o", "out.jsonl"]
    process = subprocess.Popen([*COMMAND, *arguments, "--workers", "2"], stderr=subprocess.PIPE)
    while process.poll() is None and not (tmp_path / ".out.jsonl.unfinished/entries.jsonl").exists():
        time.sleep(0.002)
    workers = children_running(process.pid, "spawn_main")
    os.kill(workers[0].pid if victim == "worker" else process.pid, signal.SIGKILL)
    # The workers share the pipe, so it closes only when they have all gone.
    message = process.communicate(timeout=60)[1]
    assert victim == "parent" or (process.returncode, b"A worker was killed" in message) == (2, True)
    assert "6,000 done" in cli(*arguments, "--resume").stderr


@given(st.lists(st.sampled_from([0.0] * 60 + [1e-5, 0.001, 0.5, 1.0]), max_size=400), st.sampled_from([0.125, 0.001]))
def test_the_encoder_judges_every_word_in_doubt(chances, threshold):
    fast = numpy.array([[1 - chance, chance, 0] for chance in chances]).reshape(-1, 3)
    doubts = find_doubts(fast, threshold)
    read = [at for doubt in doubts for at in range(len(fast))[judged(doubt, len(fast))]]
    assert read == sorted(set(read))
    assert {at for at, chance in enumerate(chances) if threshold / 150 < chance < 0.9} <= set(read)


def test_the_cascade_skips_plain_prose_and_finds_the_same(nlp, monkeypatch):
    plain = "The dressing was changed and the wound is clean and dry.\n" * 40
    text = f"{plain}He was driven home by Will, his neighbor, who works at Tall Pines.\n{plain}"
    whole = spacy.load("en_clinical_icd_deid", exclude=["icd_coder"], config={"components.deid_tagger.cascade": False})
    contextual, read = nlp.get_pipe("deid_tagger").model.contextual, []
    encode = contextual.encode
    monkeypatch.setattr(contextual, "encode", lambda window: read.append(len(window)) or encode(window))
    assert nlp(text)._.redacted == whole(text)._.redacted != text
    assert 0 < sum(read) < 100


@pytest.mark.parametrize("count", [3, 100, 2001])
@pytest.mark.parametrize("may_round", [True, False])
def test_the_nearest_vectors_are_those_of_a_full_search(monkeypatch, count, may_round):
    if not may_round:
        monkeypatch.setattr(neighbours, "has_int8", lambda: False)
    generator = torch.Generator().manual_seed(0)
    vectors, queries = (torch.nn.functional.normalize(torch.randn(n, 64, generator=generator)) for n in (count, 200))
    similarities, rows = neighbours.Neighbours(vectors).nearest(queries, 5)
    torch.testing.assert_close(similarities, (queries @ vectors.T).gather(1, rows))
    assert (rows == (queries @ vectors.T).topk(min(5, count)).indices).float().mean() > 0.99
