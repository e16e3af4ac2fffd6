"""Words a second, start-up time and peak memory, beside Presidio and Philter, on ACI-Bench's validation notes.

Each system runs in a process of its own, in turns, and is timed after loading. docs/speed.md has the set-up.
"""

import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import time
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Callable
from itertools import chain, repeat
from pathlib import Path
from typing import Any

from rivals import PEERS

# The command and the profile.
OURS = {"redact-fast": ("redact", "fast"), "redact": ("redact", "accurate"), "run": ("run", "accurate")}
_FIRST_NOTE = "Seen for a sore throat."
_PASSES_WITH_WORKERS = 6


def _processor(system: str) -> Any:
    from spacy_clinical.batch.pipeline import Options, Recipe, Task
    from spacy_clinical.batch.results import Processor

    return Processor(Recipe(Task(OURS[system][0]), options=Options(profile=OURS[system][1])))


def _notes(texts: list[str]) -> list[Any]:
    from spacy_clinical.batch.note import Note

    return [Note(number, text, "") for number, text in enumerate(texts)]


def _words(texts: list[str]) -> int:
    return sum(len(text.split()) for text in texts)


def _rate_with_workers(processor: Any, texts: list[str]) -> float:
    """The first half of the passes is not timed, since the workers load meanwhile."""
    from spacy_clinical.batch.workers import count_cores, process_records

    passes = _PASSES_WITH_WORKERS * count_cores()
    notes = chain.from_iterable(repeat(_notes(texts), 2 * passes))
    ends = [time.perf_counter() for _ in process_records(notes, processor, count_cores())]
    return passes * _words(texts) / (ends[-1] - ends[len(ends) // 2 - 1])


def measure(system: str, texts: list[str], launched: float) -> dict[str, float]:
    processor = _processor(system) if system in OURS else None
    process = (lambda texts: [*map(processor, _notes(texts))]) if processor else PEERS[system]()
    process([_FIRST_NOTE])
    first, started = time.time() - launched, time.perf_counter()
    process(texts)
    rate = _words(texts) / (time.perf_counter() - started)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    spread = _rate_with_workers(processor, texts) if processor else 0
    return {"rate": rate, "workers": spread, "first": first, "gigabytes": peak / 1e9}


def split_by_stage(texts: list[str]) -> None:
    """Each stage's own time, without that of the stages that it calls."""
    import spacy

    from spacy_clinical.icd import pretrained
    from spacy_clinical.nn.fast_tagger import FastTaggerNetwork
    from spacy_clinical.nn.grounded import PretrainedGroundedHan

    nlp, seconds, inner = spacy.load("en_clinical_icd_deid"), Counter[str](), [0.0]
    nlp(_FIRST_NOTE)

    def timed(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **named: Any) -> Any:
            inner.append(0.0)
            started = time.perf_counter()
            result = function(*arguments, **named)
            taken = time.perf_counter() - started
            seconds[name] += round(1e6 * (taken - inner.pop()))
            inner[-1] += taken
            return result

        return call

    tagger: Any = nlp.get_pipe("deid_tagger")
    for name, (owner, attribute) in {
        "Tagger: fast network": (FastTaggerNetwork, "forward"),
        "Tagger: encoder and its network": (tagger.model, "_func"),
        "Coder: matching": (pretrained, "match_terms"),
        "Coder: retrieval": (pretrained, "retrieve"),
        "Coder: network": (PretrainedGroundedHan, "forward"),
    }.items():
        setattr(owner, attribute, timed(name, getattr(owner, attribute)))
    titles = ("Tagger: tokens, CRF and patterns", "Redactor", "Coder: features and rules")
    for text in texts:
        doc = timed("Tokenizer", nlp.make_doc)(text)
        for title, (_, component) in zip(titles, nlp.pipeline, strict=True):
            doc = timed(title, component)(doc)
    print("\n| Stage | Share of the time |\n|---|--:|")
    for name, taken in sorted(seconds.items(), reverse=True):
        print(f"| {name} | {taken / seconds.total():.0%} |")


def compare(peers_python: str, notes: Path, rounds: int) -> None:
    if not (shutil.which(peers_python) and notes.is_file()):
        print(f"Going on without the speed benchmark, which needs both {peers_python} and {notes}")
        return
    from spacy_clinical.corpora.open_notes import read_aci_bench

    texts = json.dumps(list(read_aci_bench(notes).values()))
    has_philter = not subprocess.run([peers_python, "-c", "import philter_lite"], capture_output=True).returncode
    runs: dict[str, list[dict[str, float]]] = {each: [] for each in ("presidio", *["philter"] * has_philter, *OURS)}
    for system in [*runs] * rounds:
        command = [sys.executable if system in OURS else peers_python, __file__, "--measure", system]
        output = subprocess.check_output([*command, "--launched", str(time.time())], input=texts, text=True)
        runs[system].append(json.loads(output))
    medians = {s: {key: statistics.median(run[key] for run in its) for key in its[0]} for s, its in runs.items()}
    peer = medians["presidio"]
    print("| System | Words/s | Ratio | With workers | Ratio | First result | Ratio | Peak GB |\n|---|" + "--:|" * 7)
    for system, each in medians.items():
        spread = f"{each['workers']:,.0f} | {each['workers'] / peer['rate']:.1f}" if each["workers"] else " | "
        first = f"{each['first']:.1f} s | {each['first'] / peer['first']:.2f}"
        rate = f"{each['rate']:,.0f} | {each['rate'] / peer['rate']:.1f}"
        print(f"| {system} | {rate} | {spread} | {first} | {each['gigabytes']:.2f} |", flush=True)
    one_thread = os.environ | {"OMP_NUM_THREADS": "1"}
    subprocess.run([sys.executable, __file__, "--stages"], input=texts, text=True, check=True, env=one_thread)


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    mode = parser.add_mutually_exclusive_group(required=True)
    mode.add_argument("--presidio-python", help="a Python that has Presidio, and perhaps Philter")
    mode.add_argument("--measure", choices=[*PEERS, *OURS], help="time one system on a JSON list from standard input")
    mode.add_argument("--stages", action="store_true", help="split our time on such a list by stage")
    parser.add_argument("--launched", type=float, default=time.time(), help="when the process was started")
    parser.add_argument("--notes", type=Path, default=Path("assets/corpora/aci-bench/valid.csv"))
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    if arguments.measure:
        print(json.dumps(measure(arguments.measure, json.load(sys.stdin), arguments.launched)))
    elif arguments.stages:
        split_by_stage(json.load(sys.stdin))
    else:
        compare(arguments.presidio_python, arguments.notes, arguments.rounds)
