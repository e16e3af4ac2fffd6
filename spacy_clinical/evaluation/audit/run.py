"""`spacy-clinical evaluate`."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from datetime import date
from pathlib import Path
from typing import Any

from ...batch.errors import RunError
from ...batch.pipeline import Pipeline, Recipe, Task
from ...batch.provenance import describe_pipeline
from ...batch.sources import Source, is_among
from ...batch.writing.delivery import keep_corrections
from ...batch.writing.staging import publishing
from ...corpora.corrections import CODES, IDENTIFIERS, TASKS
from ...corpora.gold import Gold, GoldNote
from ...icd.scorer import normalise_code
from .measures import Outcome, as_shown, code_figures, identifier_figures, run_on
from .report import as_html

REPORT_VERSION = 1
# The key in an adapted pipeline's meta under which it lists the notes that it learned from.
LEARNED_FROM = "learned_from"
_WRITERS = {".html": as_html, ".json": lambda report: json.dumps(report, indent=2) + "\n"}


def digest(note: GoldNote) -> str:
    return hashlib.sha256(" ".join(note.text.split()).encode(errors="replace")).hexdigest()[:16]


def check_outputs(outputs: Sequence[Path], inputs: Sequence[Path]) -> None:
    for path in outputs:
        if path.suffix.lower() not in _WRITERS or path.is_dir():
            raise RunError(f"{path}: name the report .html, or .json for its figures.")
        if is_among((Source(each, "") for each in inputs), path):
            raise RunError(f"{path} is also an input, and an input is never overwritten.")
        keep_corrections(path)


def write_reports(report: dict[str, Any], outputs: Sequence[Path]) -> None:
    with publishing() as staging:
        for path in dict.fromkeys(outputs):
            with staging.open(path) as file:
                file.write(_WRITERS[path.suffix.lower()](report).encode(errors="replace"))


def unknown_codes(pipeline: Pipeline, notes: Sequence[GoldNote]) -> Iterator[str]:
    """A remark, if there are any. They are most often of another code system."""
    if (coder := pipeline.component("icd_coder")) and (terminology := coder.model.terminology).descriptions:
        codes = [normalise_code(code, add_dot=coder.adds_dots) for note in notes for code in note.codes or ()]
        if unknown := sum(code not in terminology.descriptions for code in codes):
            system = f"{terminology.system} {terminology.edition}"
            yield f"Not billable in {system}, so they count as missed: {unknown:,} of {len(codes):,} gold codes."


def _chosen(notes: list[GoldNote], task: str, remarks: list[str]) -> list[GoldNote]:
    """Notes that were picked for being hard would bend a random sample's figures."""
    labelled = [note for note in notes if note.has(task)]
    sampled = [note for note in labelled if task in note.sampled]
    if sampled and (others := len(labelled) - len(sampled)):
        remarks.append(f"The {task} are scored on the random sample alone, which leaves out {others:,} of the notes.")
    return sampled or labelled


def _differs_from_shown(outcome: Outcome) -> bool:
    shown = outcome.note.reviewed and outcome.note.reviewed.shown
    return bool(shown and [span[:3] for span in shown.spans] != [span[:3] for span in outcome.spans])


def _run(recipe: Recipe, notes: list[GoldNote], remarks: list[str]) -> tuple[Pipeline, list[Outcome]]:
    pipeline = Pipeline(recipe._replace(task=Task.RUN if any(note.has(CODES) for note in notes) else Task.REDACT))
    outcomes = run_on(pipeline, notes)
    remarks += unknown_codes(pipeline, notes)
    if differing := sum(map(_differs_from_shown, outcomes)):
        remarks.append(
            f"This pipeline's identifiers differ from those shown to the reviewer in {differing:,} of the notes, so "
            "these are not the figures of the run that was reviewed. --as-shown gives those."
        )
    return pipeline, outcomes


def evaluate(gold: Gold, recipe: Recipe | None, *, is_random: bool) -> dict[str, Any]:
    """recipe: None scores what the reviewers were shown. is_random: the user's word for how the notes were chosen."""
    remarks = list(gold.remarks)
    if skewed := [
        task for task in TASKS if task in gold.skewed and not any(task in note.sampled for note in gold.notes)
    ]:
        cause = (
            f"The {' and '.join(skewed)} of only some notes were reviewed, the least certain or the reviewer's choice"
        )
        if is_random:
            raise RunError(f"{cause}, so --random-sample does not hold.")
        remarks.append(f"{cause}, so these figures do not stand for the rest.")
    chosen = {task: {id(note): note for note in _chosen(gold.notes, task, remarks)} for task in TASKS}
    notes = list((chosen[IDENTIFIERS] | chosen[CODES]).values())
    if recipe:
        pipeline, outcomes = _run(recipe, notes, remarks)
        pipelines, coder = [describe_pipeline(pipeline)], pipeline.component("icd_coder")
        add_dots, learned = bool(coder and coder.adds_dots), set(pipeline.nlp.meta.get(LEARNED_FROM, ()))
    else:
        outcomes, add_dots, learned = [*map(as_shown, notes)], False, set()
        pipelines = [dict(each) for at, each in enumerate(gold.pipelines) if each not in gold.pipelines[:at]]
    if seen := sum(digest(note) in learned for note in notes):
        remarks.append(
            f"This pipeline learned from {seen:,} of these notes, so the figures are too good. Score others."
        )
    report: dict[str, Any] = {"format_version": REPORT_VERSION, "date": str(date.today()), "pipelines": pipelines}
    for task in TASKS:
        scored = [each for each in outcomes if id(each.note) in chosen[task]]
        is_fair = not seen and all(is_random or task in each.note.sampled for each in scored)
        if task == IDENTIFIERS and scored:
            report[task] = identifier_figures(scored, is_random=is_fair)
        elif any(each.codes is not None for each in scored):
            report[task] = code_figures(scored, add_dots=add_dots, is_random=is_fair)
        elif scored:
            remarks.append("The pipeline assigns no codes, so none were scored.")
    if not report.keys() & set(TASKS):
        raise RunError("These notes are labelled with codes alone, and the pipeline assigns none.")
    report["drawn_from"] = min(gold.drawn_from) if len(gold.drawn_from) == 1 else None
    if not (seen or gold.drawn_from or any(report[task]["random_sample"] for task in TASKS if task in report)):
        remarks.append(
            "There are no confidence intervals, since these notes are not known to be a random sample. "
            f"Draw one with review --sample N{'' if skewed else ', or vouch for them with --random-sample'}."
        )
    if unknown := sum(note.patient is None for note in notes):
        remarks.append(f"Counted as separate patients, since theirs are not known: {unknown:,} of the notes.")
    return report | {"remarks": remarks}
