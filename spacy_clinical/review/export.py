"""`spacy-clinical export`: the reviewed notes, redacted as corrected or with their spans."""

import re
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..batch.entries import report
from ..batch.errors import RunError
from ..batch.job import Ids, Job
from ..batch.note import Note
from ..batch.pipeline import Task
from ..batch.pseudonyms import Pseudonyms, is_distinctive
from ..batch.results import derive_secret, make_entry
from ..batch.writing.delivery import check_writable, deliver
from ..batch.writing.staging import publishing, require_new_folder
from ..batch.writing.text import safe_name
from ..corpora.annotated import AnnotatedNote
from ..corpora.brat import write_brat
from ..corpora.corrections import CODES, IDENTIFIERS, Corrections, ReviewedNote, is_corrections, read_corrections
from ..corpora.i2b2 import NOT_XML, write_i2b2
from ..deid.redactor import Redactor
from ..text.spans import coverage
from .redaction import redact

_STANDOFF = {"brat": write_brat, "i2b2": write_i2b2}


def _read(path: Path) -> tuple[Corrections, list[ReviewedNote]]:
    """Only a note whose identifiers a person has checked may go out as reviewed."""
    if not is_corrections(path):
        raise RunError(f"{path}: it is not a file of corrections, as `review` writes.")
    try:
        corrections = read_corrections(path)
    except ValueError as error:
        raise RunError(str(error)) from None
    if not (notes := [note for note in corrections.notes.values() if IDENTIFIERS in note.state.checked]):
        raise RunError(f"{path}: no note in it has its identifiers marked as done yet.")
    if left_out := len(corrections.notes) - len(notes):
        report(f"Left out, since their identifiers are not marked as done: {left_out:,} of the corrected notes.")
    return corrections, notes


def _annotated(notes: list[ReviewedNote], format: str) -> Iterator[AnnotatedNote]:
    taken: set[str] = set()
    for note in notes:
        name = "".join(each if each.isprintable() else "_" for each in safe_name(str(note.id).removesuffix(".txt")))
        while name.casefold() in taken:
            name += "_"
        taken.add(name.casefold())
        yield AnnotatedNote(name, NOT_XML.sub(" ", note.text) if format == "i2b2" else note.text, note.state.spans)


def export_spans(path: Path, folder: Path, format: str) -> None:
    require_new_folder(folder)
    _, notes = _read(path)
    with publishing() as staging:
        (staged := staging.folder(folder)).chmod(0o700)
        try:
            _STANDOFF[format](_annotated(notes, format), staged)
        except ValueError as error:
            raise RunError(f"{path}: {error}") from None
    if changed := sum(format == "i2b2" and bool(NOT_XML.search(note.text)) for note in notes):
        report(f"XML cannot hold control characters, so they became spaces in {changed:,} of the notes.")
    report(f"Notes written to {folder}: {len(notes):,}. They are NOT redacted, so only you can open the folder.")


def _mark_ids(note: ReviewedNote) -> None:
    """An id that is replaced must not stay where the note quotes it."""
    covered = coverage((span for span in note.state.spans if span not in note.state.exempt), len(note.text))
    for id in filter(is_distinctive, (note.id, note.patient)):
        quoted = (
            found.span() for found in re.finditer(rf"(?<!\d){re.escape(str(id))}(?!\d)", note.text, re.IGNORECASE)
        )
        spans = [{"start": start, "end": end, "label": "IDNUM"} for start, end in quoted if not all(covered[start:end])]
        note.apply({"event": "mark", "spans": spans})


def _entries(notes: list[ReviewedNote], redactor: Redactor, policy: str) -> Iterator[tuple[Note, dict[str, Any]]]:
    task = Task.RUN if any(CODES in note.state.checked for note in notes) else Task.REDACT
    for reviewed in notes:
        note = Note(reviewed.id, reviewed.text, "", reviewed.context, is_file=str(reviewed.id).endswith(".txt"))
        codes = [dict(each) for each in reviewed.state.accepted if CODES in reviewed.state.checked]
        yield note, make_entry(task, note, redact(reviewed, redactor, policy), codes)


def export_redacted(job: Job) -> None:
    """job: its one input is the corrections. Its policy is by default that of the latest review."""
    job.check()
    check_writable(job)
    if job.is_folder:
        require_new_folder(job.files["output"])
    corrections, notes = _read(job.inputs.paths[0])
    for path in filter(Path.is_file, job.files.values()):
        if not corrections.inputs.isdisjoint((place := path.resolve(), *place.parents)):
            raise RunError(f"{path} is among the notes that were reviewed, and those are never overwritten.")
    shown = corrections.starts[-1]["pipeline"]["settings"]["redactor"] if corrections.starts else {}
    options = job.recipe.options
    policy, key_file = (
        options.policy or shown.get("policy", "tags"),
        str(options.key_file) if options.key_file else None,
    )
    try:
        redactor = Redactor(policy=policy, key_file=key_file, as_of=options.as_of or shown.get("as_of"))
    except ValueError as error:
        raise RunError(str(error)) from None
    is_random = job.ids_under(policy) == Ids.RANDOM
    if job.crosswalk and not is_random:
        raise RunError("--crosswalk needs --ids random.")
    for note in notes if is_random else ():
        _mark_ids(note)
    pseudonyms = Pseudonyms(derive_secret(policy, key_file, "ids") or secrets.token_hex(32), job.columns)

    def finished(note: Note, entry: dict[str, Any]) -> dict[str, Any]:
        del entry["replacements"]
        if is_random:
            pseudonyms.replace(entry, note)
        return entry

    with publishing() as staging:
        deliver(
            job, (finished(*each) for each in _entries(notes, redactor, policy)), staging, is_single=len(notes) == 1
        )
    if 0 < (uncoded := sum(CODES not in note.state.checked for note in notes)) < len(notes):
        report(f"Notes written without codes, since their codes were not judged: {uncoded:,}.")
    crosswalk = f" Keep {job.files['crosswalk']} private." if is_random and "crosswalk" in job.files else ""
    ids = f"Ids were replaced.{crosswalk}" if is_random else "Ids were kept."
    report(f"Notes written to {job.output or 'standard output'} under the policy {policy}: {len(notes):,}. {ids}")
