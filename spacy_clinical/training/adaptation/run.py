"""`spacy-clinical adapt`."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from spacy.training import Example
from spacy.util import fix_random_seed

from ...batch.entries import report
from ...batch.errors import RunError
from ...batch.pipeline import Pipeline, Recipe
from ...batch.writing.staging import publishing
from ...corpora.corrections import CODES, IDENTIFIERS
from ...corpora.gold import Gold, GoldNote, from_labelled
from ...evaluation.audit.measures import Outcome, run_on
from ...evaluation.audit.run import LEARNED_FROM, digest, unknown_codes
from ...text.spans import set_identifiers
from .coder import adapt_coder
from .comparison import OURS, YOURS, compare
from .labels import for_training, nearest_labels
from .own_notes import own_notes
from .shorthand import learn_shorthand
from .tagger import adapt_tagger

_COMPONENTS = {IDENTIFIERS: "deid_tagger", CODES: "icd_coder"}
# The default number of steps would not get through more.
_MOST_NOTES_READ = 1500
_MOST_HELD_OUT = 300
_MOST_NOTES_MINED = 500
_OURS_SCORED_ONE_IN = 3
_FEW_HELD_OUT = 5


class Adaptation(NamedTuple):
    recipe: Recipe
    output: Path
    only: str | None = None
    holdout: float = 0.2
    steps: int | None = None
    seed: int = 0


def hold_out(notes: Sequence[GoldNote], share: float, seed: int) -> tuple[list[GoldNote], list[GoldNote]]:
    """RETURNS: the notes to train on, shuffled, and the others. A patient's notes, or else copies, stay together."""
    groups: dict[str, list[GoldNote]] = defaultdict(list)
    is_one_patient = len({note.patient for note in notes}) == 1
    for note in notes:
        groups[(not is_one_patient and note.patient) or digest(note)].append(note)
    kept: list[GoldNote] = []
    held: list[GoldNote] = []
    wanted = min(share * len(notes), _MOST_HELD_OUT)
    for name in sorted(groups, key=lambda name: hashlib.sha256(ascii((seed, name)).encode()).digest()):
        size = len(groups[name])
        fits = len(held) + size / 2 <= wanted and len(held) + size < len(notes)
        (held if fits else kept).extend(groups[name])
    return kept, held


def _tasks(notes: Sequence[GoldNote], pipeline: Pipeline, plan: Adaptation) -> list[str]:
    labelled = [task for task in _COMPONENTS if plan.only in (None, task) and any(note.has(task) for note in notes)]
    if not labelled:
        raise RunError(f"None of the notes to train on has its {plan.only or 'identifiers or codes'} labelled.")
    if not (tasks := [task for task in labelled if pipeline.component(_COMPONENTS[task])]):
        raise RunError(f"The pipeline {plan.recipe.model} has no {_COMPONENTS[labelled[0]]} to adapt.")
    return tasks


def _coding_example(pipeline: Pipeline, outcome: Outcome) -> Example:
    note = outcome.note
    predicted = pipeline.make_doc(note.text, note.context)
    reference = predicted.copy()
    set_identifiers(reference, outcome.spans if note.identifiers is None else note.identifiers)
    reference.cats = dict.fromkeys(note.codes or (), 1.0)
    return Example(predicted, reference)


def _train(pipeline: Pipeline, notes: list[GoldNote], tasks: list[str], plan: Adaptation) -> None:
    nlp, tagger, coder = pipeline.nlp, *map(pipeline.component, _COMPONENTS.values())
    with nlp.select_pipes(disable=[name for name, component in nlp.pipeline if component is coder]):
        outcomes = run_on(pipeline, notes, "Reading")
    if IDENTIFIERS in tasks:
        report("Training the tagger.")
        labelled = [each for each in outcomes if each.note.has(IDENTIFIERS)]
        for label, other in (renamed := nearest_labels(labelled, tagger.labels)).items():
            report(f"The tagger has no label {label}, so it learns those as {other}.")
        adapt_tagger(nlp, tagger, for_training(labelled, renamed), plan.steps, plan.seed)
    if CODES in tasks:
        report("Training the coder.")
        examples = [_coding_example(pipeline, each) for each in outcomes if each.note.has(CODES)]
        learn_shorthand(coder, examples[:_MOST_NOTES_MINED])
        adapt_coder(nlp, coder, examples, plan.steps, plan.seed)


def run_adaptation(gold: Gold, plan: Adaptation) -> Iterator[str]:
    """Trains and saves. RETURNS: the lines that compare the saved pipeline with the one that it started from."""
    fix_random_seed(plan.seed)
    pipeline = Pipeline(plan.recipe)
    tasks = _tasks(gold.notes, pipeline, plan)
    usable = [note for note in gold.notes if note.text.strip() and any(map(note.has, tasks))]
    notes, held = hold_out(usable, plan.holdout, plan.seed)
    notes = notes if plan.steps else notes[:_MOST_NOTES_READ]
    tasks = _tasks(notes, pipeline, plan)
    for remark in (*gold.remarks, *unknown_codes(pipeline, usable if CODES in tasks else [])):
        report(remark)
    by = "by patient" if len({note.patient for note in usable}) > 1 else "by note, since no patients are known"
    report(f"Notes to train on: {len(notes):,} of {len(usable):,}. Held out{f' {by}' * bool(held)}: {len(held):,}.")
    if plan.holdout and len(held) < _FEW_HELD_OUT:
        report("Warning: too few notes are held out to show a gain. Review about 50 before you rely on the result.")
    sets = {YOURS: held, OURS: [*from_labelled(own_notes("notes", "dev")[::_OURS_SCORED_ONE_IN], "ours")]}
    before = {title: run_on(pipeline, each) for title, each in sets.items()}
    with publishing() as staging:
        (staged := staging.folder(plan.output)).chmod(0o700)
        _train(pipeline, notes, tasks, plan)
        meta = pipeline.nlp.meta
        meta |= {"name": f"{meta['name'].removesuffix('_adapted')}_adapted"}
        meta[LEARNED_FROM] = sorted({*meta.get(LEARNED_FROM, ()), *map(digest, notes)})
        pipeline.nlp.to_disk(staged)
        # Saving rounds the weights, so it is the saved pipeline that is scored.
        saved = Pipeline(plan.recipe._replace(model=str(staged)))
        after = {title: run_on(saved, each) for title, each in sets.items()}
    coder = saved.component("icd_coder")
    yield from compare(before, after, tasks, add_dots=bool(coder and coder.adds_dots))
    if CODES in tasks and (shorthand := coder.cfg.get("shorthand")):
        yield f"Phrases learned as shorthand: {len(shorthand):,}. Check them in {plan.output / coder.name / 'cfg'}."
    yield f"Saved {plan.output}. Use it with --model or spacy.load. It is as sensitive as your notes."
