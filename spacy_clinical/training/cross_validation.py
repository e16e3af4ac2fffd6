"""Tags each genre of our notes with a network that never saw it. Where they disagree is a leak or a wrong label."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import spacy
import srsly
from spacy.cli.train import train
from spacy.training import Example
from wasabi import msg

from ..corpora.notes import LabelledNote, read_notes, write_notes
from ..deid.scorer import score_identifiers
from ..text.spans import Identifier, coverage, get_identifiers

_CONTEXT = 60
# A short training is unsure of much, and at the default most disagreements would be its idle doubts.
_SENSITIVITY = 0.8


def _disagreements(note: LabelledNote, found: list[Identifier]) -> Iterator[dict[str, Any]]:
    text = note.text
    for kind, spans, others in (("missed", note.identifiers, found), ("extra", found, note.identifiers)):
        covered = coverage(others, len(text))
        for start, end, label, score in spans:
            shared = [covered[index] for index in range(start, end) if text[index].isalnum()]
            if not (all(shared) if kind == "missed" else any(shared)):
                shown = f"{text[max(0, start - _CONTEXT) : start]}⟦{text[start:end]}⟧{text[end : end + _CONTEXT]}"
                yield {"id": note.id, "kind": kind, "label": label, "score": score, "text": shown}


def cross_validate(
    config: Path, notes: Path, output: Path, *, folds: int, overrides: dict[str, Any], gpu_id: int = -1
) -> None:
    """A genre is a file of the folder `notes`. The held-out tenth plays no part but in each training's own log."""
    genres = {path.stem: read_notes(path) for path in sorted(notes.glob("*.txt"))}
    if not 2 <= folds <= len(genres):
        raise ValueError(f"{notes}: {folds} folds need from 2 to as many as it has .txt files, which is {len(genres)}.")
    scores, disagreements = {}, []
    for fold in range(folds):
        unseen = list(genres)[fold::folds]
        with TemporaryDirectory() as scratch:
            seen = Path(scratch, "notes.txt")
            write_notes((note for genre in genres if genre not in unseen for note in genres[genre]), seen)
            train(config, scratch, use_gpu=gpu_id, overrides={**overrides, "paths.notes": str(seen)})
            nlp = spacy.load(Path(scratch, "model-last"), config={"components.deid_tagger.sensitivity": _SENSITIVITY})
        for genre in unseen:
            examples = []
            for note in (note for note in genres[genre] if note.split == "train"):
                examples.append(Example(nlp(note.text), note.to_example(nlp).reference))
                found = get_identifiers(examples[-1].predicted)
                disagreements += [{"genre": genre, **each} for each in _disagreements(note, found)]
            scores[genre] = score_identifiers(examples)
    output.mkdir(parents=True, exist_ok=True)
    srsly.write_json(output / "scores.json", scores)
    srsly.write_jsonl(output / "disagreements.jsonl", disagreements)
    rows = [[genre, f"{each['phi_word_r']:.3f}", f"{each['phi_word_p']:.3f}"] for genre, each in sorted(scores.items())]
    msg.table(rows, header=["Genre", "Word recall", "Word precision"], divider=True)
    msg.good(f"Saved {len(disagreements):,} disagreements to {output}")
