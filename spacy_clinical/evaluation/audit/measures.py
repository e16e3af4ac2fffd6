"""What a pipeline found in labelled notes, and the figures that follow."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import mean
from typing import Any, NamedTuple

from tqdm import tqdm

from ...batch.errors import RunError
from ...batch.pipeline import Pipeline
from ...corpora.gold import GoldNote
from ...deid.scorer import caught_words, deserved_words
from ...icd.codes import category
from ...icd.scorer import gold_codes, normalise_code
from ...text.spans import UNSURE, Identifier, coverage, get_gold_identifiers
from .intervals import Shares

MOST_LEAKS_SHOWN = 5
_CODES_LISTED = 6

Tally = Counter[tuple[str, str]]


class Outcome(NamedTuple):
    note: GoldNote
    spans: Sequence[Identifier]
    # None if the pipeline assigns none.
    codes: set[str] | None


def run_on(pipeline: Pipeline, notes: Iterable[GoldNote], title: str = "Scoring") -> list[Outcome]:
    """Another maker's pipeline may give its identifiers in `doc.ents`, and its codes in `doc.cats`."""
    outcomes = []
    for note in tqdm(notes, title, unit=" notes", disable=None, leave=False):
        try:
            with pipeline.nlp.memory_zone():
                doc = pipeline.nlp(pipeline.make_doc(note.text, note.context))
                others = gold_codes(doc, add_dots=False) if doc.cats else None
                codes = others if doc._.icd_codes is None else {each["code"] for each in doc._.icd_codes}
                outcomes.append(Outcome(note, get_gold_identifiers(doc), codes))
        except Exception as error:
            # The message is left out because it may quote the note.
            raise RunError(f"{note.where}: the pipeline failed with {type(error).__name__}.") from None
    return outcomes


def as_shown(note: GoldNote) -> Outcome:
    """What its reviewer was shown."""
    if not note.reviewed:
        raise RunError(f"{note.where}: --as-shown needs corrections, since only they record what a pipeline found.")
    shown = note.reviewed.shown
    return Outcome(note, shown.spans, set(shown.codes) if note.reviewed.has_coder else None)


def _count(tally: Tally, name: str, hits: Sequence[bool], units: int) -> None:
    tally.update({(name, "hits"): sum(hits), (name, "all"): len(hits), (name, "units"): units})


def _count_f1(tally: Tally, name: str, found: set[Any], gold: set[Any]) -> None:
    _count(tally, name, [*(each in gold for each in found), *(each in found for each in gold)], len(found | gold))


def _patient(note: GoldNote) -> tuple[bool, str]:
    return note.patient is None, note.patient or note.where


def identifier_figures(outcomes: Sequence[Outcome], *, is_random: bool = False) -> dict[str, Any]:
    patients: dict[object, Tally] = defaultdict(Counter)
    labels: Counter[str] = Counter()
    leaks = [0] * (MOST_LEAKS_SHOWN + 1)
    for note, found, _ in outcomes:
        tally, gold = patients[_patient(note)], [span for span in note.identifiers or () if span.label != UNSURE]
        unsure = coverage((span for span in note.identifiers or () if span.label == UNSURE), len(note.text))
        found = [span for span in found if not all(unsure[span.start : span.end])]
        caught = caught_words(note.text, gold, found)
        for span, hits in zip(gold, caught, strict=True):
            labels[span.label] += len(hits)
            for name in ("recall", f"label {span.label}"):
                _count(tally, name, hits, 1)
        leaked = sum(hits.count(False) for hits in caught)
        leaks[min(leaked, MOST_LEAKS_SHOWN)] += 1
        _count(tally, "notes_with_no_leak", [not leaked], 1)
        _count(tally, "precision", deserved_words(note.text, gold, found), len(found))
        _count_f1(tally, "strict_f1", {span[:3] for span in found}, {span[:3] for span in gold})
    shares = Shares(list(patients.values()), is_random=is_random)
    return {
        "notes": len(outcomes),
        "patients": len(patients),
        "random_sample": is_random,
        **{name: shares.of(name) for name in ("recall", "precision", "strict_f1", "notes_with_no_leak")},
        "recall_by_label": {label: shares.of(f"label {label}") for label, words in labels.most_common() if words},
        "notes_by_leaked_words": leaks,
    }


def code_figures(outcomes: Sequence[Outcome], *, add_dots: bool, is_random: bool = False) -> dict[str, Any]:
    patients: dict[object, Tally] = defaultdict(Counter)
    right, missed, wrong = Counter[str](), Counter[str](), Counter[str]()
    for note, _, codes in outcomes:
        found, gold = ({normalise_code(code, add_dot=add_dots) for code in each or ()} for each in (codes, note.codes))
        tally = patients[_patient(note)]
        _count(tally, "precision", [code in gold for code in found], len(found))
        _count(tally, "recall", [code in found for code in gold], len(gold))
        _count_f1(tally, "micro_f1", found, gold)
        _count_f1(tally, "category_f1", set(map(category, found)), set(map(category, gold)))
        _count(tally, "notes_all_right", [found == gold], 1)
        for counts, these in ((right, found & gold), (missed, gold - found), (wrong, found - gold)):
            counts.update(sorted(these))
    shares = Shares(list(patients.values()), is_random=is_random)
    by_code = [2 * right[code] / (2 * right[code] + missed[code] + wrong[code]) for code in right + missed]
    return {
        "notes": len(outcomes),
        "patients": len(patients),
        "random_sample": is_random,
        **{name: shares.of(name) for name in ("precision", "recall", "micro_f1", "category_f1", "notes_all_right")},
        "macro_f1": {"value": mean(by_code) if by_code else None, "interval": None},
        "most_missed": dict(missed.most_common(_CODES_LISTED)),
        "most_wrongly_assigned": dict(wrong.most_common(_CODES_LISTED)),
    }
