"""Whether a run's memory stays level as notes are added, and its time grows in step with a note's length."""

import csv
import os
import re
import subprocess
import sys
import time
from argparse import ArgumentParser
from itertools import cycle, islice
from pathlib import Path
from random import Random
from string import ascii_lowercase
from tempfile import TemporaryDirectory

from spacy_clinical.batch.note import Note
from spacy_clinical.batch.pipeline import Recipe, Task
from spacy_clinical.batch.results import Processor
from spacy_clinical.corpora.notes import read_notes

COUNTS = (2000, 20_000)
LENGTHS = (100_000, 1_000_000)
_WORDS_A_NOTE = 20


def peak_megabytes(texts: list[str], count: int, folder: Path) -> float:
    """Each note has a name and a number that no other has, so that any cache without a bound would show."""
    rng = Random(0)
    with (folder / "notes.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "text"])
        for number in range(count):
            words = re.findall(r"\S+\s*", rng.choice(texts))
            start, name = rng.randrange(max(1, len(words) - _WORDS_A_NOTE)), "".join(rng.choices(ascii_lowercase, k=8))
            text = "".join(words[start : start + _WORDS_A_NOTE])
            writer.writerow([number, f"Mr. {name.title()}, MRN {rng.randrange(10**8)}. {text}"])
    command = [sys.executable, "-m", "spacy_clinical", "run", "notes.csv", "-o", "out.parquet", "--any-language"]
    with subprocess.Popen(command, cwd=folder) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("The run failed.")
    return usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def seconds(processor: Processor, texts: list[str], length: int) -> float:
    text = "\n\n".join(islice(cycle(texts), length // 50))[:length]
    started = time.perf_counter()
    if not isinstance(processor(Note("long", text, "the long note")), dict):
        raise SystemExit("The long note failed.")
    return time.perf_counter() - started


def main(notes: Path) -> None:
    texts = [note.text for note in read_notes(notes)]
    Random(0).shuffle(texts)
    processor = Processor(Recipe(Task.RUN))
    # This also fills the terminology's cache, whose making would count as memory of the first run.
    seconds(processor, texts, 2000)
    with TemporaryDirectory() as folder:
        few, many = (peak_megabytes(texts, count, Path(folder)) for count in COUNTS)
    print(f"Peak memory: {few:,.0f} MB at {COUNTS[0]:,} notes, {many:,.0f} MB at {COUNTS[1]:,}: {many / few:.2f} times")
    short, long = (seconds(processor, texts, length) for length in LENGTHS)
    print(f"Time: {short:.1f} s at {LENGTHS[0]:,} characters, {long:.1f} s at {LENGTHS[1]:,}: {long / short:.1f} times")


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--notes", type=Path, default=Path("assets/notes"))
    main(parser.parse_args().notes)
