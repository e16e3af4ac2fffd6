"""Our labels for open clinical text. They are kept as offsets, since the text is not ours to keep."""

import zlib
from collections.abc import Callable
from pathlib import Path

from ..text.decoding import read_text
from ..text.spans import Identifier
from .notes import LabelledNote
from .open_notes import read_aci_bench, read_mts_dialog, read_primock
from .optional import is_present

# By the name of its file of labels: each text's place among the corpora, and its reader.
_TEXTS: dict[str, tuple[str, Callable[[Path], dict[str, str]]]] = {
    "aci-bench-train": ("aci-bench/train.csv", read_aci_bench),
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


def _apply(labels: Path, corpus: Path, texts: dict[str, str]) -> list[LabelledNote]:
    notes = []
    for number, line in enumerate(read_text(labels).splitlines(), start=1):
        if not line.strip() or line.startswith("#"):
            continue
        try:
            note_id, checksum, *marks = line.split()
            spans = [Identifier(int(start), int(end), label) for start, end, label in (m.split(":") for m in marks)]
        except ValueError:
            raise ValueError(f"{labels}, line {number}: it must read 'id checksum start:end:LABEL ...'.") from None
        text = texts.get(note_id, "")
        if f"{zlib.crc32(text.encode()):08x}" != checksum:
            raise ValueError(f"{labels}, line {number}: {corpus} lacks the text that was labelled as {note_id}.")
        notes.append(LabelledNote.from_spans(f"{labels.stem}-{note_id}", labels.stem, text, spans))
    return notes


def read_labelled_open_notes(labels: Path, corpora: Path, split: str) -> list[LabelledNote]:
    """The notes of the corpora that are present. labels: the folder of our labels."""
    notes = []
    for name in SPLITS[split]:
        place, read = _TEXTS[name]
        if is_present(corpora / place):
            notes += _apply(labels / f"{name}.txt", corpora / place, read(corpora / place))
    return notes
