"""Runs the pipeline on one note, and keeps its doubts and its attention beside its results."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from ..batch.note import Note
from ..batch.results import Processor
from ..corpora.corrections import CODES, IDENTIFIERS
from ..deid.exemptions import get_exempt
from ..deid.tagger import DeidTagger
from ..icd.attention import attention_to
from ..icd.coder import IcdCoder
from ..icd.terminology import Terminology
from ..text.spans import get_identifiers, get_mixed_starts

# A word or a code that was left out with this chance is worth a reviewer's glance.
_DOUBTFUL = 0.03


class Inspection(NamedTuple):
    spans: list[dict[str, Any]]
    doubts: list[tuple[int, int]]
    # By task: how many words or codes the pipeline expects to have got wrong.
    uncertainty: dict[str, float]
    # None, like the terminology, if there is no coder.
    codes: list[dict[str, Any]] | None
    terminology: Terminology | None
    attention: dict[str, dict[str, Any]]
    runners_up: list[str]


def _expected_errors(chances: list[float]) -> float:
    return sum(min(chance, 1 - chance) for chance in chances)


class Inspector:
    """One note at a time, and the reviewer's before any that is being ranked."""

    def __init__(self, processor: Processor) -> None:
        self._processor = processor
        self._entrance, self._room = threading.Lock(), threading.Lock()

    @contextmanager
    def _turn(self) -> Iterator[None]:
        # Whoever waits holds the entrance, so a thread that has just left cannot slip in again first.
        with self._entrance:
            self._room.acquire()
        try:
            yield
        finally:
            self._room.release()

    def __call__(self, note: Note, *, with_codes: bool = True) -> Inspection:
        with self._turn(), self._processor.nlp.memory_zone():
            return self._inspect(self._processor.make_doc(note.text, note.context), with_codes)

    def _inspect(self, doc: Any, with_codes: bool) -> Inspection:
        words, scored, terminology = [], None, None
        for _, component in self._processor.nlp.pipeline:
            if isinstance(component, DeidTagger):
                found, note, chances = component.read(doc)
                component.set_annotations([doc], [found])
                words = [pair for pair in zip(note.tokens, chances.tolist(), strict=True) if pair[0].text[0].isalnum()]
            elif not isinstance(component, IcdCoder):
                doc = component(doc)
            elif with_codes:
                (scored,) = component.predict([doc])
                component.set_annotations([doc], [scored])
                terminology = (scored.concepts if scored and scored.concepts else component.model).terminology
        exempt, codes = get_exempt(doc) or (), doc._.icd_codes
        cats = {code: score for code, score in doc.cats.items() if score >= _DOUBTFUL} if scored else {}
        mixed = get_mixed_starts(doc)
        return Inspection(
            [
                span._asdict() | {"exempt": span[:2] in exempt, "mixed": span.start in mixed}
                for span in get_identifiers(doc)
            ],
            [(token.start, token.end) for token, chance in words if chance >= _DOUBTFUL],
            {IDENTIFIERS: _expected_errors([chance for _, chance in words]), CODES: _expected_errors([*cats.values()])},
            codes,
            terminology,
            {code["code"]: attention_to(code, scored) for code in codes} if scored else {},
            sorted(cats, key=lambda code: -cats[code]),
        )
