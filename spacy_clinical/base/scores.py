"""Precision, recall and F1 as both scorers report them."""

from spacy.scorer import PRFScore


def report(prefix: str, score: PRFScore) -> dict[str, float]:
    return {f"{prefix}_p": score.precision, f"{prefix}_r": score.recall, f"{prefix}_f": score.fscore}
