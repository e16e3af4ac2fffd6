"""What 50 corrected notes do for each invented site, and what that costs on the development notes."""

import argparse
import time
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

from spacy_clinical.batch.columns import Columns
from spacy_clinical.batch.pipeline import DEFAULT_MODEL, Recipe, Task
from spacy_clinical.corpora.gold import Gold, read_gold
from spacy_clinical.corpora.optional import is_present
from spacy_clinical.evaluation.audit.run import evaluate
from spacy_clinical.training.adaptation.run import Adaptation, hold_out, run_adaptation

_CORRECTED = 50


def _figures(gold: Gold, model: str) -> dict[str, Any]:
    report = evaluate(gold, Recipe(Task.RUN, model), is_random=False)
    found = report["identifiers"]
    shares = {name: found[name] for name in ("recall", "precision", "strict_f1")} | {
        "code_f1": report["codes"]["micro_f1"]
    }
    leaked = found["recall"]["of"] - found["recall"]["count"]
    return {"notes": found["notes"], "leaked": leaked} | {
        name: round(each["value"], 4) for name, each in shares.items()
    }


def _measure(site: Path, dev_notes: Path, seed: int) -> dict[str, Any]:
    notes = read_gold([site], Columns()).notes
    # Not the seed of the adaptation, whose own held-out part would then not be drawn afresh.
    others, corrected = hold_out(notes, _CORRECTED / len(notes), seed + 100)
    sets = {"site": Gold(others)} | ({"dev-notes": read_gold([dev_notes], Columns())} if is_present(dev_notes) else {})
    with TemporaryDirectory() as folder:
        start, adapted = time.perf_counter(), Path(folder, "adapted")
        print(*run_adaptation(Gold(corrected), Adaptation(Recipe(Task.RUN), adapted, seed=seed)), sep="\n")
        seconds = round(time.perf_counter() - start)
        models = {"before": DEFAULT_MODEL, "after": str(adapted)}
        scores = {
            f"{name}, {when}": _figures(gold, model) for name, gold in sets.items() for when, model in models.items()
        }
    return {"adapting": {"notes": len(corrected), "seconds": seconds}} | scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sites", nargs="*", type=Path, default=sorted(Path("assets/sites").glob("*.txt")))
    parser.add_argument("--dev-notes", type=Path, default=Path("assets/corpora/dev-notes/notes.txt"))
    parser.add_argument("--seeds", type=int, default=3, help="each draws other notes to correct")
    arguments = parser.parse_args()
    for site in arguments.sites:
        runs = [_measure(site, arguments.dev_notes, seed) for seed in range(arguments.seeds)]
        for name, figures in runs[0].items():
            for figure in figures:
                values = [run[name][figure] for run in runs]
                print(f"{site.stem}, {name}, {figure}: {fmean(values):.4f}, the mean of {values}", flush=True)


if __name__ == "__main__":
    main()
