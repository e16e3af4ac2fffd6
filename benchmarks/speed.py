"""Words a second and peak memory, beside Presidio, on ACI-Bench's validation notes.

Each system runs in a process of its own, in turns, and is timed after loading. docs/deid-results.md has the set-up.
"""

import json
import resource
import shutil
import statistics
import subprocess
import sys
import time
from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path

from rivals import load_presidio

SYSTEMS = ("presidio", "redact-fast", "redact", "run")


def load(system: str) -> Callable[[list[str]], object]:
    if system == "presidio":
        return load_presidio()
    import spacy

    config = {"components.deid_tagger.profile": "fast" if system == "redact-fast" else "accurate"}
    nlp = spacy.load("en_clinical_icd_deid", exclude=[] if system == "run" else ["icd_coder"], config=config)
    return lambda texts: [doc._.redacted for doc in nlp.pipe(texts)]


def measure(system: str, texts: list[str]) -> dict[str, float]:
    process = load(system)
    process(["Seen for a sore throat."])
    started = time.perf_counter()
    process(texts)
    seconds = time.perf_counter() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {"rate": sum(len(text.split()) for text in texts) / seconds, "gigabytes": peak / 1e9}


def compare(presidio_python: str, notes: Path, rounds: int) -> None:
    if not (shutil.which(presidio_python) and notes.is_file()):
        print(f"Going on without the speed benchmark, which needs both {presidio_python} and {notes}")
        return
    from spacy_clinical.corpora.open_notes import read_aci_bench

    texts = json.dumps(list(read_aci_bench(notes).values()))
    runs: dict[str, list[dict[str, float]]] = {system: [] for system in SYSTEMS}
    for system in SYSTEMS * rounds:
        command = [presidio_python if system == "presidio" else sys.executable, __file__, "--measure", system]
        runs[system].append(json.loads(subprocess.check_output(command, input=texts, text=True)))
    rates = {system: statistics.median(run["rate"] for run in runs[system]) for system in SYSTEMS}
    print("| System | Words/s | Ratio to Presidio | Peak GB |\n|---|---|---|---|")
    for system, rate in rates.items():
        peak = max(run["gigabytes"] for run in runs[system])
        print(f"| {system} | {rate:,.0f} | {rate / rates['presidio']:.2f} | {peak:.2f} |")


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    mode = parser.add_mutually_exclusive_group(required=True)
    mode.add_argument("--presidio-python", help="a Python that has presidio-analyzer and en_core_web_lg")
    mode.add_argument("--measure", choices=SYSTEMS, help="time one system on a JSON list of texts from standard input")
    parser.add_argument("--notes", type=Path, default=Path("assets/corpora/aci-bench/valid.csv"))
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    if arguments.measure:
        print(json.dumps(measure(arguments.measure, json.load(sys.stdin))))
    else:
        compare(arguments.presidio_python, arguments.notes, arguments.rounds)
