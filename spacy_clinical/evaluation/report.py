"""The whole pipeline: its scores, and a trial of the command line on the open corpora."""

import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import spacy
import srsly
from spacy.language import Language
from wasabi import msg

from ..corpora.codiesp import CODIESP
from ..corpora.notes import read_notes
from ..corpora.open_notes import read_aci_bench, read_codiesp_english
from ..corpora.optional import is_present
from .coding_report import show

_ROWS = {"Word recall": "phi_word_r", "Word precision": "phi_word_p", "Code micro-F1": "icd_micro_f"}


def _score(nlp: Language, path: Path, split: str) -> dict[str, Any]:
    notes = read_notes(path, split)
    return {"notes": len(notes), **nlp.evaluate([note.to_example(nlp) for note in notes])}


def _run_command(pipeline: Path, texts: dict[str, str], output: Path) -> dict[str, int]:
    """Put the notes through `spacy-clinical run`, as a user would."""
    output.unlink(missing_ok=True)
    lines = "".join(srsly.json_dumps({"id": name, "text": text}) + "\n" for name, text in texts.items())
    command = [sys.executable, "-m", "spacy_clinical", "run", "-", "--model", str(pipeline), "-o", str(output)]
    subprocess.run(command, input=lines.encode(), check=False)
    written = {result["id"] for result in srsly.read_jsonl(output)} if output.exists() else set()
    return {"notes": len(texts), "failed": len(texts.keys() - written)}


def evaluate(pipeline: Path, notes: Path, corpora: Path, output: Path) -> bool:
    """Print the scores, and write them and the command's results to `output`. RETURNS: whether no note failed."""
    nlp = spacy.load(pipeline)
    scores = {"held-out": _score(nlp, notes, "dev")}
    if is_present(path := corpora / "dev-notes/notes.txt"):
        scores["dev-notes"] = _score(nlp, path, "all")
    show(scores, _ROWS)

    readers: dict[str, tuple[Path, Callable[[Path], dict[str, str]]]] = {
        "aci-bench-train": (corpora / "aci-bench/train.csv", read_aci_bench),
        "aci-bench-valid": (corpora / "aci-bench/valid.csv", read_aci_bench),
        "codiesp-test": (corpora / CODIESP, partial(read_codiesp_english, split="test")),
    }
    output.mkdir(parents=True, exist_ok=True)
    runs = {
        name: _run_command(pipeline, read(path), output / f"{name}.jsonl")
        for name, (path, read) in readers.items()
        if is_present(path)
    }
    if runs:
        rows = [[name, str(run["notes"]), str(run["failed"])] for name, run in runs.items()]
        msg.table(rows, header=["spacy-clinical run", "Notes", "Failed"], divider=True)
    srsly.write_json(output / "scores.json", {"scores": scores, "runs": runs})
    return not any(run["failed"] for run in runs.values())
