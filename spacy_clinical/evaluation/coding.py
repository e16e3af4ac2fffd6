"""The coder's figures: on notes in billing mode, and on CodiEsp's ranking task."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy
from spacy.language import Language
from spacy.scorer import PRFScore
from spacy.training import Example

from ..corpora.coded import CodedNote
from ..corpora.notes import LabelledNote
from ..icd.codes import is_procedure
from ..icd.scorer import gold_codes, score_codes

_BINS = 10
_DEEPEST_RANK = 1000


class Coded(NamedTuple):
    example: Example
    main: str | None


def code_notes(nlp: Language, notes: Iterable[LabelledNote]) -> list[Coded]:
    examples = [(note.to_example(nlp), note) for note in notes]
    return [
        Coded(Example(nlp(each.predicted), each.reference), next(iter(note.codes), None)) for each, note in examples
    ]


def calibration_error(scores: numpy.ndarray, is_right: numpy.ndarray) -> float:
    """The mean gap between a tenth of the range's scores and its share of right codes, weighted by its size."""
    bins = (scores * _BINS).astype(int).clip(max=_BINS - 1)
    return float(numpy.abs(numpy.bincount(bins, scores - is_right, _BINS)).sum() / max(1, len(scores)))


def billing_scores(coded: list[Coded]) -> dict[str, Any]:
    """Calibration is over scores of 0.1 or more, since the many near 0 would hide any error."""
    firsts = PRFScore()
    scored = []
    for example, main in coded:
        gold, assigned = gold_codes(example.reference), [each["code"] for each in example.predicted._.icd_codes]
        scored += [(score, code in gold) for code, score in example.predicted.cats.items() if score >= 0.1]
        if main in assigned and len(assigned) > 1:
            firsts.score_set({assigned[0]}, {main})
    return {
        "notes": len(coded),
        **score_codes(example for example, _ in coded),
        "main_first": firsts.recall,
        "calibration_error": calibration_error(*numpy.array(scored).reshape(-1, 2).T),
    }


def average_precision(ranked: list[str], gold: set[str]) -> float:
    ranks = [rank for rank, code in enumerate(ranked[:_DEEPEST_RANK], start=1) if code in gold]
    return sum(hits / rank for hits, rank in enumerate(ranks, start=1)) / len(gold)


def ranking_scores(
    nlp: Language, cases: list[CodedNote], seen: set[str], *, procedures: bool = False
) -> dict[str, Any]:
    """CodiEsp's MAP, over the cases with a gold code of that kind. seen: the codes of the training notes."""
    precisions = []
    assigned, candidates, unseen, unseen_candidates = PRFScore(), PRFScore(), PRFScore(), PRFScore()
    for case in cases:
        if gold := {code for code in case.codes if is_procedure(code) == procedures}:
            doc = nlp(case.text)
            cats = {code: score for code, score in doc.cats.items() if is_procedure(code) == procedures}
            chosen = {each["code"] for each in doc._.icd_codes} & cats.keys()
            precisions.append(average_precision(sorted(cats, key=lambda code: -cats[code]), gold))
            for score, found, wanted in (
                (assigned, chosen, gold),
                (candidates, set(cats), gold),
                (unseen, chosen, gold - seen),
                (unseen_candidates, set(cats), gold - seen),
            ):
                score.score_set(found, wanted)
    return {
        "notes": len(precisions),
        "map": float(numpy.mean(precisions)),
        "micro_f": assigned.fscore,
        "candidate_r": candidates.recall,
        "unseen_r": unseen.recall,
        "unseen_candidate_r": unseen_candidates.recall,
    }
