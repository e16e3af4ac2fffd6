"""Corpora in i2b2 XML or brat, and their splits."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePosixPath

from spacy.language import Language
from spacy.training import Example
from spacy.util import registry
from wasabi import msg

from ..base.pipe import Corpus
from .annotated import AnnotatedNote, Repairs, to_example
from .brat import parse_brat
from .i2b2 import parse_i2b2
from .note_files import read_files

# The first suffix is that of the file with the spans.
_SUFFIXES = {"i2b2": (".xml",), "brat": (".ann", ".txt")}
_SPLITS = ("train", "dev", "test", "all")
_SPLIT_FOLDER = re.compile(
    r"(?P<train>train)|(?P<test>test)|(?P<dev>(?:dev|devel|development|val|valid|validation)(?![a-z]))", re.IGNORECASE
)
# The patient ends in a digit, so that "note-1" and "note-2" are not one patient's.
_PATIENT_RECORD = re.compile(r"(.*\d)-\d+")


def _check_choice(kind: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise ValueError(f"Unknown {kind} {value!r}. Choose from: {', '.join(choices)}.")


def _folder_split(name: PurePosixPath) -> str | None:
    """The innermost folder that is named for a split decides."""
    return next((match.lastgroup for part in name.parts[-2::-1] if (match := _SPLIT_FOLDER.match(part))), None)


def patient_of(note_id: str) -> str | None:
    return match[1] if (match := _PATIENT_RECORD.fullmatch(note_id)) else None


def _patient(name: PurePosixPath) -> str:
    return patient_of(name.stem) or name.stem


def _hold_out_a_third(names: list[PurePosixPath]) -> list[PurePosixPath]:
    """Whole patients, in an order that depends on their ids alone."""
    sizes = Counter(map(_patient, names))
    held_out = set()
    room = len(names) / 3
    for patient in sorted(sizes, key=lambda patient: hashlib.sha256(patient.encode(errors="replace")).digest()):
        if sizes[patient] / 2 <= room:
            held_out.add(patient)
            room -= sizes[patient]
    return [name for name in names if _patient(name) in held_out]


def _choose(names: list[PurePosixPath], split: str, path: Path) -> list[PurePosixPath]:
    if split == "all":
        return names
    splits = {name: _folder_split(name) for name in names}
    unplaced = [name for name in names if splits[name] is None]
    if len(unplaced) == len(names):
        raise ValueError(f"{path}: it holds no train, dev or test folder, so the only split is 'all', not {split!r}.")
    if unplaced:
        msg.warn(f"{path}: left out {len(unplaced)} notes in no train, dev or test folder, such as {unplaced[0]}")
    if "dev" not in splits.values():
        splits |= dict.fromkeys(_hold_out_a_third([name for name in names if splits[name] == "train"]), "dev")
    return [name for name in names if splits[name] == split]


def _check_ids(names: list[PurePosixPath], path: Path) -> None:
    seen: dict[str, PurePosixPath] = {}
    for name in names:
        if seen.setdefault(name.stem, name) != name:
            raise ValueError(f"{path}: the id {name.stem!r} is used twice, by {seen[name.stem]} and {name}.")


def _check_pairs(files: dict[PurePosixPath, bytes], path: Path) -> None:
    annotated_folders = {name.parent for name in files if name.suffix == ".ann"}
    for name in files:
        if name.suffix == ".ann" and name.with_suffix(".txt") not in files:
            raise ValueError(f"{path / name}: its .txt is missing.")
        if name.suffix == ".txt" and name.parent in annotated_folders and name.with_suffix(".ann") not in files:
            raise ValueError(f"{path / name}: its .ann is missing. Add an empty one if it has no spans, or move it.")


def read_annotated(path: Path, split: str, format: str | None = None) -> list[AnnotatedNote]:
    """The notes of a folder, .zip or .tar.gz, in order of id.

    split: "train", "dev", "test" or "all". format: "i2b2" or "brat"; by default XML if there is any, else brat.
    """
    path = Path(path)
    _check_choice("split", split, _SPLITS)
    if format is not None:
        _check_choice("format", format, tuple(_SUFFIXES))
    formats = [format] if format else list(_SUFFIXES)
    files = read_files(path, [suffix for each in formats for suffix in _SUFFIXES[each]])
    wanted = [_SUFFIXES[each][0] for each in formats]
    suffix = next((suffix for suffix in wanted if any(name.suffix == suffix for name in files)), None)
    if suffix is None:
        raise ValueError(f"{path}: it holds no {' or '.join(wanted)} files. Archives inside it are not opened.")
    if suffix == ".ann":
        _check_pairs(files, path)
    names = sorted((name for name in files if name.suffix == suffix), key=lambda name: (name.stem, name))
    # A corpus's repository may repeat notes in a folder of samples.
    _check_ids([name for name in names if split == "all" or _folder_split(name)], path)
    if not (chosen := _choose(names, split, path)):
        raise ValueError(f"{path}: no notes in the split {split!r}.")
    if suffix == ".xml":
        return [parse_i2b2(name.stem, files[name], str(path / name)) for name in chosen]
    return [
        parse_brat(name.stem, files[name.with_suffix(".txt")], files[name], str(path / name.with_suffix("")))
        for name in chosen
    ]


def _make_reader(path: Path, split: str, format: str | None) -> Corpus:
    # Not before the first use: a config also names corpora that a command never reads.
    read_once = cache(lambda: read_annotated(path, split, format))
    reported = False

    def read_examples(nlp: Language) -> Iterator[Example]:
        nonlocal reported
        notes = read_once()
        repairs = None if reported else Repairs()
        yield from (to_example(nlp, note, repairs) for note in notes)
        if not reported:
            reported = True
            spans = sum(len(note.identifiers) for note in notes)
            msg.info(f"{path}, {split}: {len(notes)} notes and {spans} spans: {repairs}")

    return read_examples


@registry.readers("spacy_clinical.I2b2.v1")
def make_i2b2_reader(path: Path, split: str) -> Corpus:
    """path: a folder, .zip or .tar.gz of i2b2 XML. split: "train", "dev", "test" or "all"."""
    return _make_reader(path, split, "i2b2")


@registry.readers("spacy_clinical.Brat.v1")
def make_brat_reader(path: Path, split: str) -> Corpus:
    """path: a folder, .zip or .tar.gz of brat files. split: "train", "dev", "test" or "all"."""
    return _make_reader(path, split, "brat")


@registry.readers("spacy_clinical.AnnotatedNotes.v1")
def make_annotated_reader(path: Path, split: str) -> Corpus:
    """Reads i2b2 XML if `path` holds any, and otherwise brat."""
    return _make_reader(path, split, None)
