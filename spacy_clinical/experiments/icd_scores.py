"""A coder's scores for a whole split, as the arrays that the measures take."""

from collections.abc import Iterator
from typing import Any, NamedTuple, cast

import numpy
from spacy.language import Language
from spacy.training import Example
from spacy.util import minibatch

from ..corpora.coded import CodedNote, to_example
from ..icd.coder import IcdCoder
from ..icd.codes import is_procedure
from ..icd.scored import ScoredNote

_NOTES_AT_ONCE = 32
# A grounded model also scores codes that the corpus never uses. All are wrong, so their names do not matter: a
# note's likeliest fill these columns, for diagnoses and then for procedures. MAP looks no deeper.
_STRAY_COLUMNS = 1000


class ScoreTable(NamedTuple):
    gold: numpy.ndarray  # (notes, columns)
    scores: numpy.ndarray  # (notes, columns)
    procedures: numpy.ndarray  # (columns,)
    in_corpus: numpy.ndarray  # (columns,)


def _coder(nlp: Language) -> IcdCoder:
    return cast(IcdCoder, nlp.get_pipe("icd_coder"))


def _score(nlp: Language, notes: list[CodedNote]) -> Iterator[tuple[list[Example], list[ScoredNote | None]]]:
    for batch in minibatch(notes, _NOTES_AT_ONCE):
        examples = [to_example(nlp, note) for note in batch]
        yield examples, _coder(nlp).model.predict([_coder(nlp).read(example.predicted) for example in examples])


def mean_loss(nlp: Language, notes: list[CodedNote]) -> float:
    return sum(_coder(nlp).get_loss(*batch)[0] * len(batch[0]) for batch in _score(nlp, notes)) / len(notes)


def _place(scored: ScoredNote, columns: dict[str, int], row: Any) -> None:
    # A score of 0 would mean "not scored".
    chances = scored.outputs.logits.sigmoid().clamp(min=1e-30).cpu().numpy()
    places = numpy.array([columns.get(code, -1) for code in scored.codes])
    row[places[places >= 0]] = chances[places >= 0]
    strays = sorted(numpy.flatnonzero(places < 0), key=lambda index: -chances[index])
    for kind, slots in enumerate(numpy.split(row[len(columns) :], 2)):
        of_kind = [index for index in strays if is_procedure(scored.codes[index]) == kind][: len(slots)]
        slots[: len(of_kind)] = chances[of_kind]


def score_table(nlp: Language, notes: list[CodedNote], codes: list[str], *, counts_strays: bool) -> ScoreTable:
    """codes: all of the corpus's, sorted. Those that a model cannot predict still count as missed."""
    columns = {code: column for column, code in enumerate(codes)}
    strays = _STRAY_COLUMNS * counts_strays
    procedures = numpy.array([*map(is_procedure, codes), *[False] * strays, *[True] * strays])
    gold, scores = (numpy.zeros((len(notes), len(procedures)), dtype) for dtype in (bool, "float32"))
    for number, scored in enumerate(each for _, batch in _score(nlp, notes) for each in batch):
        gold[number, [columns[code] for code in notes[number].codes]] = True
        if scored:
            _place(scored, columns, scores[number])
    return ScoreTable(gold, scores, procedures, numpy.arange(len(procedures)) < len(codes))
