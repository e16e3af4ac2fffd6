"""Times training steps of the coding paper's network at MIMIC-III's shape, and measures their memory.

The notes are random words, since time and memory depend on their shape alone. The peer is the same network written
in the plain way: torch's bidirectional GRU over notes padded to a common size, with no text to read.
"""

import argparse
import json
import resource
import statistics
import string
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from itertools import accumulate, islice
from pathlib import Path
from random import Random

import torch
from spacy.training import Example
from spacy.util import load_config, load_model_from_config, minibatch, registry
from torch import Tensor, nn

from spacy_clinical.base.device import current_device, use_gpu
from spacy_clinical.corpora.coded import CodedNote, to_example

CONFIG = Path(__file__).parent.parent / "configs/icd-paper.cfg"
N_CODES, N_WORDS, NOTE_WORDS, BATCH, TRAINING_NOTES = 8921, 139_000, 1500, 32, 47_723
MAX_SENTENCES, MAX_WORDS, WIDTH = 211, 27, 175
WARM_UP_STEPS = 2

_chance = Random(0)
CODES = [f"{100 + number // 10}.{number % 10}" for number in range(N_CODES)]
WORDS = ["".join(_chance.choices(string.ascii_lowercase, k=8)) for _ in range(N_WORDS)]
_ZIPF = list(accumulate(1 / rank for rank in range(1, N_WORDS + 1)))


def sentences_of(words: list[str]) -> Iterator[list[str]]:
    """Mostly short, with a long tail, as in discharge summaries."""
    remaining = iter(words)
    while sentence := list(islice(remaining, min(MAX_WORDS, 2 + int(_chance.expovariate(1 / 10))))):
        yield sentence


def write_note(words: list[str], codes: list[str]) -> CodedNote:
    return CodedNote("", "\n\n".join(map(" ".join, sentences_of(words))), tuple(codes))


def draw_words() -> list[str]:
    return _chance.choices(WORDS, cum_weights=_ZIPF, k=NOTE_WORDS)


def ours() -> Callable[[], Callable[[], object]]:
    config = load_config(CONFIG, overrides={"components.icd_coder.model.truncation": 1.0})
    config["corpora"], config["initialize"]["components"] = {}, {}
    nlp = load_model_from_config(config, auto_fill=True)
    # These bring every word and code into the model.
    first = [write_note(words, CODES) for words in minibatch(WORDS, 2 * NOTE_WORDS)]
    examples: list[Example] = [to_example(nlp, note) for note in first]
    nlp.initialize(lambda: examples)
    optimizer = registry.resolve({"it": config["training"]["optimizer"]})["it"]

    def prepare() -> Callable[[], object]:
        notes = [write_note(draw_words(), _chance.sample(CODES, 16)) for _ in range(BATCH)]
        return lambda: nlp.update([to_example(nlp, note) for note in notes], sgd=optimizer)

    return prepare


class PlainLevel(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.rnn = nn.GRU(width, WIDTH, batch_first=True, bidirectional=True)
        self.score = nn.Sequential(nn.Linear(2 * WIDTH, 2 * WIDTH), nn.Tanh(), nn.Linear(2 * WIDTH, 1))

    def forward(self, inputs: Tensor) -> Tensor:
        states = self.rnn(inputs)[0]
        return (self.score(states).softmax(dim=1) * states).sum(dim=1)


def plain() -> Callable[[], Callable[[], object]]:
    device = current_device()
    parts = nn.Embedding(N_WORDS, WIDTH), PlainLevel(WIDTH), PlainLevel(2 * WIDTH), nn.Linear(3 * WIDTH, N_CODES)
    embed, words, sentences, output = parts
    optimizer = torch.optim.Adam(nn.ModuleList(parts).to(device).parameters())

    def prepare() -> Callable[[], object]:
        longest = max(len(list(sentences_of(draw_words()))) for _ in range(BATCH))
        ids = torch.randint(N_WORDS, (BATCH, min(longest, MAX_SENTENCES), MAX_WORDS + 2), device=device)

        def step() -> None:
            embedded = embed(ids)
            notes = sentences(words(embedded.flatten(0, 1)).unflatten(0, ids.shape[:2]))
            logits = output(torch.cat([notes, embedded.mean(dim=(1, 2))], dim=-1))
            nn.functional.binary_cross_entropy_with_logits(logits, torch.zeros_like(logits)).backward()
            optimizer.step()
            optimizer.zero_grad()

        return step

    return prepare


SYSTEMS = {"spacy_clinical": ours, "plain torch": plain}


def measure(system: str, steps: int) -> dict[str, float]:
    prepare, on_gpu = SYSTEMS[system](), current_device().type == "cuda"
    seconds = []
    for _ in range(WARM_UP_STEPS + steps):
        step, started = prepare(), time.perf_counter()
        step()
        if on_gpu:
            torch.cuda.synchronize()
        seconds.append(time.perf_counter() - started)
    # macOS counts bytes, and Linux kilobytes.
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {
        "seconds": statistics.median(seconds[WARM_UP_STEPS:]),
        "gigabytes": peak / 1e9,
        "gpu_gigabytes": torch.cuda.max_memory_reserved() / 1e9 if on_gpu else 0.0,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=5)
    parser.add_argument("--gpu-id", type=int, default=-1)
    parser.add_argument("--only", choices=SYSTEMS, help="measure one system in this process, and print JSON")
    arguments = parser.parse_args()
    try:
        use_gpu(arguments.gpu_id)
    except ValueError as error:
        parser.error(str(error))
    if arguments.only:
        print(json.dumps(measure(arguments.only, arguments.steps)))
        return
    # A process each, so that each has its own peak of memory.
    results = {
        system: json.loads(subprocess.check_output([sys.executable, *sys.argv, "--only", system])) for system in SYSTEMS
    }
    print(f"{N_CODES:,} codes, {BATCH} notes of {NOTE_WORDS:,} words, {torch.get_num_threads()} threads")
    peer = results["plain torch"]
    for system, each in results.items():
        seconds, memory = each["seconds"], each["gigabytes"]
        print(
            f"{system}: {seconds:.3f} s a step ({seconds / peer['seconds']:.2f} of the peer's), "
            f"{seconds * TRAINING_NOTES / BATCH / 3600:.2f} hours an epoch, "
            f"{memory:.1f} GB ({memory / peer['gigabytes']:.2f} of the peer's), "
            f"{each['gpu_gigabytes']:.1f} GB of GPU memory"
        )


if __name__ == "__main__":
    main()
