"""Our labels for open clinical text. They are kept as offsets, since the text is not ours to keep."""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from ..text.decoding import read_text
from ..text.spans import Identifier
from .notes import LabelledNote
from .open_notes import read_aci_bench, read_mts_dialog, read_primock
from .optional import is_present

# By the name of its file of labels: each text's place among the corpora, and its reader.
_TEXTS: dict[str, tuple[str, Callable[[Path], dict[str, str]]]] = {
    "aci-bench-train": ("aci-bench/train.csv", read_aci_bench),
    "aci-bench-valid": ("aci-bench/valid.csv", read_aci_bench),
    "primock57": ("primock57/notes", read_primock),
    "mts-dialog-train": ("mts-dialog/MTS-Dialog-TrainingSet.csv", read_mts_dialog),
    "mts-dialog-valid": ("mts-dialog/MTS-Dialog-ValidationSet.csv", read_mts_dialog),
    "mts-dialog-test-1": ("mts-dialog/MTS-Dialog-TestSet-1-MEDIQA-Chat-2023.csv", read_mts_dialog),
    "mts-dialog-test-2": ("mts-dialog/MTS-Dialog-TestSet-2-MEDIQA-Sum-2023.csv", read_mts_dialog),
}
SPLITS = {
    "train": ("aci-bench-train", "primock57", "mts-dialog-train"),
    "dev": ("mts-dialog-valid",),
    "test": ("mts-dialog-test-1", "mts-dialog-test-2"),
}
_CODED_SPLITS = {"train": ("aci-bench-train", "primock57"), "dev": ("aci-bench-valid",)}


def _lines(labels: Path, corpus: Path, texts: dict[str, str]) -> Iterator[tuple[str, str, list[str]]]:
    """For each line: where it is, the id of its text, and its labels."""
    for number, line in enumerate(read_text(labels).splitlines(), start=1):
        if line.strip() and not line.startswith("#"):
            where, (note_id, *fields) = f"{labels}, line {number}", line.split()
            if [f"{zlib.crc32(texts.get(note_id, '').encode()):08x}"] != fields[:1]:
                raise ValueError(f"{where}: {corpus} lacks the text that was labelled as {note_id}.")
            yield where, note_id, fields[1:]


def _apply(labels: Path, corpus: Path, texts: dict[str, str]) -> list[LabelledNote]:
    notes = []
    for where, note_id, marks in _lines(labels, corpus, texts):
        try:
            spans = [Identifier(int(start), int(end), label) for start, end, label in (m.split(":") for m in marks)]
        except ValueError:
            raise ValueError(f"{where}: it must read 'id checksum start:end:LABEL ...'.") from None
        notes.append(LabelledNote.from_spans(f"{labels.stem}-{note_id}", labels.stem, texts[note_id], spans))
    return notes


def read_labelled_open_notes(labels: Path, corpora: Path, split: str) -> list[LabelledNote]:
    """The notes of the corpora that are present. labels: the folder of our labels."""
    notes = []
    for name in SPLITS[split]:
        place, read = _TEXTS[name]
        if is_present(corpora / place):
            notes += _apply(labels / f"{name}.txt", corpora / place, read(corpora / place))
    return notes


def read_coded_open_notes(labels: Path, corpora: Path, split: str) -> list[LabelledNote]:
    """The visit notes that are present, with our codes, and with our identifiers where we marked them."""
    notes = []
    for name in _CODED_SPLITS[split]:
        place, read = _TEXTS[name]
        if is_present(corpus := corpora / place):
            texts, marks = read(corpus), labels / f"{name}.txt"
            marked = {note.id: note for note in _apply(marks, corpus, texts)} if marks.exists() else {}
            for _, note_id, codes in _lines(labels / "codes" / f"{name}.txt", corpus, texts):
                unmarked = LabelledNote.from_spans(f"{name}-{note_id}", name, texts[note_id], [])
                notes.append(replace(marked.get(unmarked.id, unmarked), codes=tuple(codes)))
    return notes
