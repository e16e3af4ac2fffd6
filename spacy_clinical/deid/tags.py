"""Between identifiers and the CRF's BIO tags."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence

import numpy
from spacy.tokens import Doc

from ..text.spans import Identifier, get_gold_identifiers, get_unannotated
from .windows import Gap, TokenizedNote


def allowed_tags(note: TokenizedNote, gold: Doc, labels: Sequence[str]) -> numpy.ndarray:
    """(tokens, tags): the tags that agree with the gold. A token left unannotated may take any."""
    starts = [token.start for token in note.tokens]
    ends = [token.end for token in note.tokens]
    allowed = numpy.zeros((len(starts), 1 + 2 * len(labels)), dtype=bool)
    allowed[:, 0] = True
    for start, end, *_ in get_unannotated(gold):
        allowed[bisect_right(ends, start) : bisect_left(starts, end)] = True
    for start, end, label, _ in get_gold_identifiers(gold):
        if label not in labels:
            raise ValueError(f"The gold label {label!r} is unknown. The tagger has: {', '.join(labels)}.")
        first, last = bisect_right(ends, start), bisect_left(starts, end)
        if first < last:
            begin = 1 + 2 * labels.index(label)
            allowed[first:last] = False
            allowed[first, begin] = True
            allowed[first + 1 : last, begin + 1] = True
    return allowed


def _group(note: TokenizedNote, flagged: numpy.ndarray, continues: numpy.ndarray) -> Iterator[list[int]]:
    group: list[int] = []
    for index in numpy.flatnonzero(flagged).tolist():
        if group and not (index == group[-1] + 1 and continues[index] and note.gaps[index] != Gap.PARAGRAPH):
            yield group
            group = []
        group.append(index)
    if group:
        yield group


def decode(note: TokenizedNote, marginals: numpy.ndarray, labels: Sequence[str], threshold: float) -> list[Identifier]:
    """Every token whose chance of being in any identifier reaches `threshold` is in one.

    The best single path would keep a word whose probability is split between PATIENT, DOCTOR and CITY.
    """
    begins, insides = marginals[:, 1::2], marginals[:, 2::2]
    chances = 1 - marginals[:, 0]
    identifiers = []
    for group in _group(note, chances >= threshold, insides.sum(axis=1) > begins.sum(axis=1)):
        # The low threshold is for words. Punctuation at an edge has to be likelier in than out.
        firm = [index for index in group if note.words[index][0].isalnum() or chances[index] >= 0.5]
        if any(note.words[index][0].isalnum() for index in firm):
            label = labels[int((begins[firm] + insides[firm]).sum(axis=0).argmax())]
            score = round(float(chances[firm].mean()), 3)
            identifiers.append(Identifier(note.tokens[firm[0]].start, note.tokens[firm[-1]].end, label, score))
    return identifiers
