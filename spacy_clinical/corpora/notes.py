"""Notes with identifiers marked inline and codes in a header. docs/labelling.md has the format."""

import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from spacy.language import Language
from spacy.training import Example
from spacy.util import registry

from ..base.pipe import Corpus
from ..text.decoding import read_text
from ..text.extensions import set_context
from ..text.spans import Identifier, set_gold_identifiers

_HEADER = re.compile(r"^=== (.*\|.*)\n?", re.MULTILINE)
_MARK = re.compile(r"⟦([A-Z][A-Z_-]*)\|([^⟦⟧]+)⟧")
_SPLITS = ("all", "train", "dev")

# A stretch of text and its label, which is None outside identifiers.
Segment = tuple[str, str | None]


@dataclass(frozen=True)
class LabelledNote:
    id: str
    genre: str
    codes: tuple[str, ...]
    segments: tuple[Segment, ...]

    @classmethod
    def from_spans(cls, id: str, genre: str, text: str, identifiers: Iterable[Identifier]) -> Self:
        """identifiers: in order, and not overlapping."""
        segments: list[Segment] = []
        position = 0
        for start, end, label, _ in identifiers:
            segments += [(text[position:start], None), (text[start:end], label)]
            position = end
        return cls(id, genre, (), (*segments, (text[position:], None)))

    @property
    def text(self) -> str:
        return "".join(text for text, _ in self.segments)

    @property
    def identifiers(self) -> list[Identifier]:
        identifiers = []
        position = 0
        for text, label in self.segments:
            if label:
                identifiers.append(Identifier(position, position + len(text), label))
            position += len(text)
        return identifiers

    @property
    def split(self) -> str:
        """A tenth of the notes are "dev". The id alone decides, so adding notes moves none."""
        return "dev" if zlib.crc32(self.id.encode()) % 10 == 0 else "train"

    def to_example(self, nlp: Language) -> Example:
        predicted = nlp.make_doc(self.text)
        if self.genre.startswith("inpatient"):
            set_context(predicted, {"setting": "inpatient"})
        reference = predicted.copy()
        set_gold_identifiers(reference, self.identifiers)
        reference.cats = dict.fromkeys(self.codes, 1.0)
        return Example(predicted, reference)


def _parse(header: str, body: str, where: str) -> LabelledNote:
    fields = [field.strip() for field in header.split("|")]
    if len(fields) != 3 or not fields[0]:
        raise ValueError(f"{where}: a header must read '=== id | genre | codes'.")
    parts = _MARK.split(body.rstrip("\n"))
    if any("⟦" in part or "⟧" in part for part in parts[::3]):
        raise ValueError(f"{where}: the note has a mark that is not of the form ⟦LABEL|text⟧.")
    segments: list[Segment] = [(parts[0], None)]
    for label, value, after in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        segments += [(value, label), (after, None)]
    codes = tuple(dict.fromkeys(fields[2].upper().replace(",", " ").split()))
    return LabelledNote(fields[0], fields[1], codes, tuple(segments))


def _read_file(path: Path) -> Iterator[LabelledNote]:
    preamble, *parts = _HEADER.split(read_text(path))
    if not parts or any(line.strip() and not line.startswith("#") for line in preamble.splitlines()):
        raise ValueError(f"{path}: the file must start with a header, '=== id | genre | codes'.")
    line = preamble.count("\n") + 1
    for header, body in zip(parts[::2], parts[1::2], strict=True):
        yield _parse(header, body, f"{path}, line {line}")
        line += 1 + body.count("\n")


def read_notes(path: Path, split: str = "all") -> list[LabelledNote]:
    """Read a file, or the `.txt` files of a folder."""
    if split not in _SPLITS:
        raise ValueError(f"Unknown split {split!r}. Choose from: {', '.join(_SPLITS)}.")
    notes: dict[str, LabelledNote] = {}
    for file in sorted(path.glob("*.txt")) if path.is_dir() else [path]:
        for note in _read_file(file):
            if notes.setdefault(note.id, note) is not note:
                raise ValueError(f"{file}: the id {note.id!r} is used twice.")
    chosen = [note for note in notes.values() if split in ("all", note.split)]
    if not chosen:
        raise ValueError(f"{path}: no labelled notes in the split {split!r}.")
    return chosen


def write_notes(notes: Iterable[LabelledNote], path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        for note in notes:
            body = "".join(f"⟦{label}|{text}⟧" if label else text for text, label in note.segments)
            file.write(f"=== {note.id} | {note.genre} | {' '.join(note.codes)}\n{body}\n")


@registry.readers("spacy_clinical.Notes.v1")
def make_notes_reader(path: Path, split: str = "all", limit: int = 0) -> Corpus:
    """split: "train", "dev" or "all". limit: the most notes to read, or 0 for all."""
    return lambda nlp: (note.to_example(nlp) for note in read_notes(Path(path), split)[: limit or None])
