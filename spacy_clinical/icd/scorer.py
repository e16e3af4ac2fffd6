"""Scores assigned codes against the gold."""

from collections.abc import Iterable
from typing import Any

import numpy
from spacy.scorer import PRFScore
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import registry

from ..base.pipe import Scorer
from ..base.scores import report
from .codes import category, is_procedure
from .metrics import measure, tune_threshold


def normalise_code(code: str, *, add_dot: bool = True) -> str:
    """Upper case and, with `add_dot`, dotted as ICD-10-CM is: "I50.9"."""
    code = code.strip().upper()
    return f"{code[:3]}.{code[3:]}" if add_dot and "." not in code and len(code) > 3 else code


def gold_codes(doc: Doc, *, add_dots: bool = True) -> set[str]:
    """Any other code is a negative, whether `doc.cats` lists it with 0 or not at all."""
    return {normalise_code(code, add_dot=add_dots) for code, value in doc.cats.items() if value >= 0.5}


def score_codes(examples: Iterable[Example], *, add_dots: bool = True, **_: Any) -> dict[str, Any]:
    """Micro-averaged over exact codes and over three-character categories.

    `icd_candidate_r` is the share of gold codes that were scored at all.
    """
    exact, categories, candidates = PRFScore(), PRFScore(), PRFScore()
    for example in examples:
        gold = gold_codes(example.reference, add_dots=add_dots)
        assigned = {each["code"] for each in example.predicted._.icd_codes or ()}
        exact.score_set(assigned, gold)
        categories.score_set(set(map(category, assigned)), set(map(category, gold)))
        candidates.score_set(set(example.predicted.cats), gold)
    return {**report("icd_micro", exact), **report("icd_category", categories), "icd_candidate_r": candidates.recall}


@registry.scorers("spacy_clinical.icd_scorer.v1")
def make_icd_scorer() -> Scorer:
    return score_codes


def score_like_mimic(
    examples: Iterable[Example], *, add_dots: bool = True, threshold: float = 0.5, **_: Any
) -> dict[str, Any]:
    """Adds to `score_codes` the measures of the MIMIC benchmarks, over all codes in `doc.cats` or the gold.

    `icd_best_threshold` is the one that these examples would choose. It is not used for the other figures.
    """
    examples = list(examples)
    golds = [gold_codes(example.reference, add_dots=add_dots) for example in examples]
    codes = sorted(set().union(*golds, *(example.predicted.cats for example in examples)))
    columns = {code: column for column, code in enumerate(codes)}
    gold, scores = (numpy.zeros((len(examples), len(codes)), dtype) for dtype in (bool, "float32"))
    for row, example in enumerate(examples):
        gold[row, [columns[code] for code in golds[row]]] = True
        scores[row, [columns[code] for code in example.predicted.cats]] = list(example.predicted.cats.values())
    measures = measure(gold, scores, threshold, procedures=numpy.array([is_procedure(code) for code in codes]))
    return {
        **score_codes(examples, add_dots=add_dots),
        **{f"icd_{name}": value for name, value in measures.items()},
        "icd_best_threshold": tune_threshold(gold, scores),
    }


@registry.scorers("spacy_clinical.mimic_scorer.v1")
def make_mimic_scorer() -> Scorer:
    return score_like_mimic
