import json
import subprocess
import sys

import spacy


def test_the_whole_workflow_runs_tiny_with_no_outside_corpus(checkout, tiny_encoder, note):
    variables = {"notes": "assets/notes/short.txt", "coding": "assets/coding/acute-visits.txt", "encoder": tiny_encoder}
    variables |= dict.fromkeys(("deid_steps", "fast_steps", "pretrain_steps", "icd_steps"), "4")
    # Scoring on these takes a minute, and has tests of its own.
    (checkout / "assets/names.tsv").write_text("Irish\tgiven\tNiamh\nIrish\tfamily\tKeane\n")
    (checkout / "assets/held-out/dictations.txt").unlink()
    overrides = [part for name, value in variables.items() for part in (f"--vars.{name}", value)]
    command = [sys.executable, "-m", "spacy", "project", "run", "all", ".", *overrides]
    run = subprocess.run(command, cwd=checkout, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr

    for named in (
        "gazetteers/surnames.tsv.gz",
        "dev-notes/notes.txt",
        "codiesp/codiesp.zip",
        "PHI_WORD_R",
        "ICD_MICRO",
    ):
        assert named in run.stdout
    assert list(json.loads((checkout / "metrics/scores.json").read_text())["scores"]) == ["held-out"]
    profiles = json.loads((checkout / "metrics/deid.json").read_text())
    assert list(profiles["accurate"]["scores"]) == list(profiles["fast"]["scores"]) == ["held-out", "one-line"]
    assert list(json.loads((checkout / "metrics/icd.json").read_text())["billing"]) == ["held-out", "visits"]
    assert (checkout / "metrics/sensitivity.png").exists()
    (wheel,) = (checkout / "dist").glob("en_clinical_icd_deid-*.whl")
    assert wheel.stat().st_size < 20_000_000, "it must hold the tiny weights, not the shipped ones"
    trained = spacy.load(checkout / "en_clinical_icd_deid/pipeline")
    assert trained.pipe_names == ["deid_tagger", "redactor", "icd_coder"]
    assert trained.config["components"]["icd_coder"]["model"]["encoders"] is None
    assert "I10" in trained.get_pipe("icd_coder")(trained.make_doc(note)).cats
