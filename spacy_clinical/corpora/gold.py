"""A site's own labelled notes, from any of their formats, for `evaluate` and `adapt`."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from ..batch.columns import Columns
from ..batch.errors import Failure, RunError, Unreadable
from ..batch.note import Note
from ..batch.reading.inputs import read_inputs, read_sources
from ..batch.reading.markup import plain_text
from ..batch.reading.optional_columns import patient_in, with_optional
from ..batch.sources import Inputs
from ..text.decoding import open_text
from ..text.spans import Identifier, merge_overlaps
from .corrections import CODES, IDENTIFIERS, TASKS, Corrections, Event, ReviewedNote, is_corrections, read_corrections
from .notes import LabelledNote, read_notes
from .standoff import patient_of, read_annotated

_CODE_NAMES = (
    *("codes", "icd_codes", "icd10_codes", "icd10", "icd", "icd_code", "icd10_code", "code"),
    *("diagnosis_codes", "diagnosis_code", "dx_codes", "dx_code"),
)
# A column of our own results.
_DETAILS = "code_details"
_CODE = re.compile(r"(?=.*\d)[A-Z0-9]{2,7}(?:\.[A-Z0-9]{1,4})?")
_BETWEEN_CODES = re.compile(r"""[\s,;|/\[\]{}'"]+""")
_NO_CODE = frozenset({"", "NULL", "NAN", "NONE", "NA", "\\N", "-"})
_ARCHIVES = (".zip", ".tar.gz", ".tgz")


class GoldNote(NamedTuple):
    where: str
    text: str
    patient: str | None
    context: Mapping[str, Any]
    # None where nobody labelled them.
    identifiers: tuple[Identifier, ...] | None
    codes: tuple[str, ...] | None
    reviewed: ReviewedNote | None = None
    # The tasks for which it is part of a random sample.
    sampled: frozenset[str] = frozenset()

    def has(self, task: str) -> bool:
        return (self.identifiers if task == IDENTIFIERS else self.codes) is not None


class Gold(NamedTuple):
    notes: list[GoldNote]
    # What a user should know of how it was read. They name no note and no file.
    remarks: Sequence[str] = ()
    # Of the pipelines that reviewers were shown.
    pipelines: Sequence[Event] = ()
    # The tasks for which a review got through only some of its notes, and not a random part.
    skewed: frozenset[str] = frozenset()
    # The number of notes from which each sample was drawn.
    drawn_from: frozenset[int] = frozenset()


def _sampled(corrections: Corrections, task: str, remarks: list[str]) -> set[str | int]:
    """The first notes of a random draw are a random sample too, unless a reviewer passed over some."""
    checked = {id for id, note in corrections.notes.items() if task in note.state.checked}
    draws = {tuple(start["sample"]["ids"]) for start in corrections.starts if start["sample"]}
    sampled = {id for draw in draws for id in takewhile(checked.__contains__, draw)}
    if any(id in checked and id not in sampled for draw in draws for id in draw):
        remarks.append(f"The review skipped the {task} of some sampled notes. Finish those to get intervals.")
        return set()
    if 0 < len(sampled) < (size := len(set().union(*draws))):
        remarks.append(f"The sample is unfinished: the {task} are done in {len(sampled):,} of its {size:,} notes.")
    return sampled


def _from_corrections(path: Path) -> Gold:
    corrections, remarks = read_corrections(path), list[str]()
    sampled = {task: _sampled(corrections, task, remarks) for task in TASKS}
    notes = [
        GoldNote(
            f"{path}, note {number}",
            note.text,
            note.patient,
            note.context,
            note.state.spans if IDENTIFIERS in checked else None,
            tuple(each["code"] for each in note.state.accepted) if CODES in checked else None,
            note,
            frozenset(task for task in TASKS if note.id in sampled[task]),
        )
        for number, note in enumerate(corrections.notes.values(), start=1)
        if (checked := note.state.checked)
    ]
    if not notes:
        raise RunError(f"{path}: no note in it is marked as done yet. In the review, press Done on each.")
    if unfinished := len(corrections.notes) - len(notes):
        remarks.append(f"Left out, since they are not marked as done: {unfinished:,} of the corrected notes.")
    wanted = max(
        (len(start["sample"]["ids"]) if start["sample"] else start["notes"] for start in corrections.starts), default=0
    )
    skewed = frozenset(
        task for task in TASKS if 0 < sum(note.has(task) for note in notes) < wanted and not sampled[task]
    )
    drawn_from = frozenset(start["notes"] for start in corrections.starts if start["sample"])
    return Gold(notes, remarks, [start["pipeline"] for start in corrections.starts], skewed, drawn_from)


def _from_standoff(path: Path) -> Iterator[GoldNote]:
    for number, note in enumerate(read_annotated(path, "all"), start=1):
        spans = tuple(merge_overlaps(note.identifiers))
        yield GoldNote(f"{path}, note {number}", note.text, patient_of(note.id), {}, spans, None)


def from_labelled(notes: Sequence[LabelledNote], source: object) -> Iterator[GoldNote]:
    has_codes = any(note.codes for note in notes)
    for number, note in enumerate(notes, start=1):
        context = {"setting": "inpatient"} if note.genre.startswith("inpatient") else {}
        labels = tuple(note.identifiers), note.codes if has_codes else None
        yield GoldNote(f"{source}, note {number}", note.text, patient_of(note.id), context, *labels)


def _codes_in(cell: Any, name: str, where: str) -> Iterator[str]:
    if isinstance(cell, list | dict):
        for each in cell if isinstance(cell, list) else [cell.get("code", "?")]:
            yield from _codes_in(each, name, where)
    elif (text := str(cell).strip().upper()) not in ("N/A", *_NO_CODE):
        for code in (each for each in _BETWEEN_CODES.split(text) if each not in _NO_CODE):
            if not _CODE.fullmatch(code):
                raise RunError(f'{where}: its "{name}" holds something other than codes, such as "I10; E11.9".')
            yield code


def _is_our_result(record: Note) -> bool:
    codes = record.kept.get("codes")
    return _DETAILS in record.kept or (
        isinstance(codes, list) and any(isinstance(each, dict) and "evidence" in each for each in codes)
    )


def _from_table(path: Path, columns: Columns, named: Sequence[str]) -> Gold:
    """A note may have its codes in one cell, in several columns, or in several rows."""
    inputs, columns = Inputs([path]), with_optional(columns._replace(keep=named), *_CODE_NAMES, _DETAILS)
    notes: dict[str | int, GoldNote] = {}
    is_ours = False
    for record in read_inputs(inputs, columns) if columns.line else read_sources(inputs, columns):
        if isinstance(record, Failure):
            raise RunError(f"{record.where}: {record.cause}.")
        if not (names := named or [name for name in _CODE_NAMES if name in record.kept][:1]):
            raise RunError(
                f"{record.where}: it has no labels. If a column holds its codes, name that with --codes-column. "
                "Otherwise label the notes with review, and give the corrections here."
            )
        is_ours |= _is_our_result(record)
        codes = [code for name in names for code in _codes_in(record.kept[name], name, record.where)]
        text = record.text if columns.line else plain_text(record.text)
        note = notes.get(record.id) or GoldNote(record.where, text, patient_in(record), record.context, None, ())
        if note.text != text:
            raise RunError(f"{record.where}: an earlier row has the same id and another text. Use --id-column.")
        notes[record.id] = note._replace(codes=tuple(dict.fromkeys([*(note.codes or ()), *codes])))
    if not (coded := [note for note in notes.values() if note.codes and note.text.strip()]):
        raise RunError(f"{path}: no note in it has both text and a code.")
    left_out = len(notes) - len(coded)
    remarks = [f"Left out, since they have no codes or no text: {left_out:,} of the notes."] * bool(left_out)
    if is_ours:
        remarks.append(
            "Warning: the gold is an output of run or export. Its text is redacted, and its codes may be the "
            "pipeline's own, so the figures mislead. Give the corrections instead."
        )
    return Gold(coded, remarks)


def _is_marked(path: Path) -> bool:
    if path.suffix.lower() != ".txt" or not path.is_file():
        return False
    with path.open("rb") as stream:
        lines = (line for line in open_text(stream) if line.strip() and not line.startswith("#"))
        return next(lines, "").startswith("=== ")


def _is_standoff(path: Path) -> bool:
    if path.is_dir():
        return any(file.name.lower().removesuffix(".gz").endswith((".ann", ".xml")) for file in path.rglob("*"))
    return path.name.lower().endswith((*_ARCHIVES, ".ann", ".xml"))


def _read(path: Path, columns: Columns, codes: Sequence[str]) -> Gold:
    if not (path.is_file() or path.is_dir()):
        raise RunError(f"{path}: no such file or folder.")
    if is_corrections(path):
        return _from_corrections(path)
    if _is_standoff(path):
        return Gold([*_from_standoff(path)])
    if _is_marked(path):
        return Gold([*from_labelled(read_notes(path), path)])
    return _from_table(path, columns, codes)


def _joined(earlier: GoldNote, later: GoldNote) -> GoldNote:
    """Each task's labels are from the later one that has any."""
    sources = {task: later if later.has(task) else earlier for task in TASKS}
    return sources[IDENTIFIERS]._replace(
        patient=later.patient or earlier.patient,
        codes=sources[CODES].codes,
        sampled=frozenset(task for task, source in sources.items() if task in source.sampled),
    )


def _merged(parts: Sequence[Gold]) -> tuple[list[GoldNote], int]:
    """Two reviewers may have had the same note. Within a file, equal texts are different notes."""
    notes: dict[tuple[str, int], GoldNote] = {}
    for part in parts:
        copies: Counter[str] = Counter()
        for note in part.notes:
            copies[note.text] += 1
            key = note.text, copies[note.text]
            notes[key] = _joined(notes[key], note) if key in notes else note
    return [*notes.values()], sum(len(part.notes) for part in parts) - len(notes)


def read_gold(paths: Sequence[Path], columns: Columns, codes: Sequence[str] = ()) -> Gold:
    """columns, codes: of the tables among the paths. Any fault stops it: a lost note would bend the figures."""
    parts = []
    for path in dict.fromkeys(paths):
        try:
            parts.append(_read(path, columns, codes))
        except (ValueError, Unreadable) as error:
            raise RunError(str(error) if str(path) in str(error) else f"{path}: {error}.") from None
    notes, repeated = _merged(parts)
    remarks = [remark for part in parts for remark in part.remarks]
    remarks += [f"Labelled in several files, of which the last counts: {repeated:,} of the notes."] * bool(repeated)
    pipelines = [pipeline for part in parts for pipeline in part.pipelines]
    skewed = frozenset(task for part in parts for task in part.skewed)
    return Gold(notes, remarks, pipelines, skewed, frozenset(size for part in parts for size in part.drawn_from))
