"""What each profile removes, by label, beside Presidio and Philter on the same notes.

A peer runs in its own Python, through this file. docs/deid-results.md has the set-up.
"""

import json
import re
import shutil
import subprocess
import sys
from argparse import ArgumentParser
from pathlib import Path

from rivals import PEERS

Spans = list[tuple[int, int, str]]


def run_peer(python: str, peer: str, texts: list[str]) -> list[Spans]:
    return json.loads(subprocess.check_output([python, __file__, "--peer", peer], input=json.dumps(texts), text=True))


def run_profile(profile: str, texts: list[str]) -> list[Spans]:
    import spacy

    nlp = spacy.load("en_clinical_icd_deid", exclude=["icd_coder"], config={"components.deid_tagger.profile": profile})
    return [[(each["start"], each["end"], each["label"]) for each in doc._.replacements] for doc in nlp.pipe(texts)]


def print_table(header: list[str], rows: list[list[str]]) -> None:
    lines = [header, ["---", *["--:"] * (len(header) - 1)], *rows]
    print("\n".join(f"| {' | '.join(line)} |" for line in lines), end="\n\n")


def compare(python: str, notes: Path, assets: Path) -> None:
    if not shutil.which(python):
        print(f"Going on without the benchmark of leaks, which needs {python}")
        return
    from spacy_clinical.deid.scorer import score_spans
    from spacy_clinical.evaluation.deid_report import read_scored_sets
    from spacy_clinical.text.spans import Identifier, merge_overlaps

    sets = read_scored_sets(notes, assets, assets / "corpora")
    named = [(name, note) for name, each in sets.items() for note in each]
    texts = [note.text for _, note in named]
    found = {profile: run_profile(profile, texts) for profile in ("accurate", "fast")}
    found |= {peer.title(): run_peer(python, peer, texts) for peer in PEERS}

    def score(system: str, wanted: str) -> dict:
        return score_spans(
            (note.text, note.identifiers, merge_overlaps(Identifier(*span) for span in spans))
            for (name, note), spans in zip(named, found[system], strict=True)
            if re.fullmatch(wanted, name)
        )

    rows = []
    for name in sets:
        scores = [score(system, name) for system in found]
        rows.append([name, *(f"{each['phi_word_r']:.3f} / {each['phi_word_p']:.3f}" for each in scores)])
    print_table(["Recall / precision", *found], rows)
    by_label = [score(system, ".*")["phi_word_per_type"] for system in found]
    rows = [
        [label, f"{counted['words']:,}", *(f"{each[label]['r']:.3f}" for each in by_label)]
        for label, counted in by_label[0].items()
    ]
    print_table(["Recall, all sets", "Words", *found], rows)


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    mode = parser.add_mutually_exclusive_group(required=True)
    mode.add_argument("--peers-python", help="a Python that has presidio-analyzer, en_core_web_lg and philter-lite")
    mode.add_argument("--peer", choices=PEERS, help="tag a JSON list of texts from standard input")
    parser.add_argument("--notes", type=Path, default=Path("assets/notes"))
    parser.add_argument("--assets", type=Path, default=Path("assets"))
    arguments = parser.parse_args()
    if arguments.peer:
        print(json.dumps(PEERS[arguments.peer]()(json.load(sys.stdin))))
    else:
        compare(arguments.peers_python, arguments.notes, arguments.assets)
