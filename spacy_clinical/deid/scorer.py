"""Scores de-identification by words removed and by exact spans."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from spacy.scorer import PRFScore
from spacy.training import Example
from spacy.util import registry

from ..base.pipe import Scorer
from ..base.scores import report
from ..text.extensions import PHI
from ..text.spans import Identifier, coverage, get_gold_identifiers, get_identifiers

_WORD = re.compile(r"[^\W_]+")


def _words(text: str, identifier: Identifier) -> list[slice]:
    return [slice(*word.span()) for word in _WORD.finditer(text, identifier.start, identifier.end)]


def caught_words(text: str, gold: Sequence[Identifier], found: Sequence[Identifier]) -> list[list[bool]]:
    """For each gold identifier, whether each of its words was wholly removed."""
    removed = coverage(found, len(text))
    return [[all(removed[word]) for word in _words(text, span)] for span in gold]


def deserved_words(text: str, gold: Sequence[Identifier], found: Sequence[Identifier]) -> list[bool]:
    """For each removed word, whether it is in an identifier."""
    identifying = coverage(gold, len(text))
    return [any(identifying[word]) for span in found for word in _words(text, span)]


def score_identifiers(examples: Iterable[Example], **_: Any) -> dict[str, Any]:
    """A word is a run of letters and digits.

    `phi_word_r` is the share of identifier words wholly removed, whatever the label, and `phi_word_p` the share
    of removed words that are identifiers. `phi_strict_*` need the span and the label.
    """
    return score_spans(
        (example.reference.text, get_gold_identifiers(example.reference), get_identifiers(example.predicted))
        for example in examples
        if PHI in example.reference.spans or example.reference.has_annotation("ENT_IOB")
    )


def score_spans(notes: Iterable[tuple[str, list[Identifier], list[Identifier]]]) -> dict[str, Any]:
    """notes: each one's text, gold identifiers and found identifiers."""
    strict = PRFScore()
    caught: dict[str, list[bool]] = defaultdict(list)
    deserved: list[bool] = []
    for text, gold, found in notes:
        strict.score_set({span[:3] for span in found}, {span[:3] for span in gold})
        for span, hits in zip(gold, caught_words(text, gold, found), strict=True):
            caught[span.label] += hits
        deserved += deserved_words(text, gold, found)
    recall = _share([hit for hits in caught.values() for hit in hits])
    precision = _share(deserved)
    return {
        "phi_word_p": precision,
        "phi_word_r": recall,
        "phi_word_f": 2 * precision * recall / (precision + recall) if precision + recall else 0.0,
        **report("phi_strict", strict),
        "phi_word_per_type": {label: {"r": _share(hits), "words": len(hits)} for label, hits in sorted(caught.items())},
    }


def _share(hits: list[bool]) -> float:
    return sum(hits) / len(hits) if hits else 0.0


@registry.scorers("spacy_clinical.deid_scorer.v1")
def make_deid_scorer() -> Scorer:
    return score_identifiers
