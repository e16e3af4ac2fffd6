"""Turns open text into training notes. A trained tagger labels what nobody has, and marks what it is unsure of."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy
import spacy
from wasabi import msg

from ..corpora.entities import read_entities
from ..corpora.notes import LabelledNote, write_notes
from ..corpora.open_labels import read_labelled_open_notes
from ..corpora.open_notes import read_aci_bench, read_cardioccc, read_codiesp_english, read_mts_dialog
from ..corpora.optional import is_present
from ..deid.tagger import DeidTagger
from ..deid.tags import decode
from ..deid.windows import TokenizedNote
from ..text.spans import UNSURE, Identifier, coverage, merge_overlaps

_CLINICAL: list[tuple[str, Callable[[Path], dict[str, str]]]] = [
    ("aci-bench/train.csv", partial(read_aci_bench, column="dialogue")),
    ("mts-dialog/MTS-Dialog-TrainingSet.csv", partial(read_mts_dialog, column="dialogue")),
    ("codiesp/codiesp.zip", partial(read_codiesp_english, split="train")),
    ("cardioccc-en/all_dev.json.gz", read_cardioccc),
]
_ENTITIES = [
    "uner-english-ewt/en_ewt-ud-train.iob2.gz",
    "wikigold/wikigold.conll.txt",
    "wnut17/wnut17train.conll",
    *(f"broad-twitter-corpus/{part}.conll" for part in "abg"),
]
# The labels among which the teacher chooses for each kind of entity.
_CHOICES = {
    "PER": ("PATIENT", "DOCTOR", "USERNAME"),
    "LOC": ("CITY", "STATE", "COUNTRY", "STREET", "LOCATION-OTHER", "HOSPITAL", "ORGANIZATION"),
    "ORG": ("ORGANIZATION", "HOSPITAL"),
}
_ENTITY_LABELS = frozenset(label for labels in _CHOICES.values() for label in labels) - {"USERNAME", "STREET"}
_DOUBTFUL, _SURE = 0.1, 0.9
_SENTENCES_A_NOTE = 8
_STAND_IN = re.compile(r"[A-Z]|X+|ABCD?|XYZ")


def _label(tagger: DeidTagger, note: LabelledNote, *, has_entities: bool) -> LabelledNote:
    """With `has_entities`, people marked the names, places and organisations, and are trusted over the teacher."""
    tokenized = TokenizedNote(note.text)
    (chances,) = tagger.tag_chances([tokenized])
    starts = [token.start for token in tokenized.tokens]
    spans = []
    for entity in note.identifiers:
        totals = chances[slice(*numpy.searchsorted(starts, entity[:2]))].sum(axis=0)
        by_label = dict(zip(tagger.labels, totals[1::2] + totals[2::2], strict=True))
        spans.append(
            entity._replace(label=max(_CHOICES.get(entity.label, ()), key=by_label.__getitem__, default=UNSURE))
        )
    marked = coverage(spans, len(note.text))
    for found in decode(tokenized, chances, tagger.labels, _DOUBTFUL):
        is_overruled = has_entities and found.label in _ENTITY_LABELS
        if not any(marked[found.start : found.end]) and (found.score >= _SURE or not is_overruled):
            spans.append(found if found.score >= _SURE and not is_overruled else found._replace(label=UNSURE))
    return LabelledNote.from_spans(note.id, note.genre, note.text, merge_overlaps(spans))


def _clinical_notes(corpora: Path) -> Iterator[LabelledNote]:
    for place, read in _CLINICAL:
        if is_present(corpora / place):
            for name, text in read(corpora / place).items():
                yield LabelledNote.from_spans(f"{place}-{name}", "taught", text, list[Identifier]())


def _entity_notes(corpora: Path) -> Iterator[LabelledNote]:
    for path in filter(is_present, (corpora / place for place in _ENTITIES)):
        for sentences in spacy.util.minibatch(read_entities(path), _SENTENCES_A_NOTE):
            segments = [segment for each in sentences for segment in (*each.segments, (" ", None))]
            yield replace(sentences[0], segments=tuple(segments))


def _with_names(note: LabelledNote) -> LabelledNote:
    """Stand-ins such as Dr. X get a name, for the synthesiser to vary."""
    segments = [
        ("Doe" if label in ("PATIENT", "DOCTOR") and _STAND_IN.fullmatch(text) else text, label)
        for text, label in note.segments
    ]
    return replace(note, segments=tuple(segments))


def label_open_text(teacher: str, labels: Path, corpora: Path, output: Path) -> None:
    """Write labelled.txt, clinical.txt and entities.txt to `output`, each only if one of its corpora is present."""
    tagger = spacy.load(teacher, exclude=["icd_coder"]).get_pipe("deid_tagger")
    assert isinstance(tagger, DeidTagger)
    output.mkdir(parents=True, exist_ok=True)
    for name, notes in {
        "labelled": map(_with_names, read_labelled_open_notes(labels, corpora, "train")),
        "entities": (_label(tagger, note, has_entities=True) for note in _entity_notes(corpora)),
        "clinical": (_label(tagger, note, has_entities=False) for note in _clinical_notes(corpora)),
    }.items():
        path = output / f"{name}.txt"
        path.unlink(missing_ok=True)
        if done := list(notes):
            write_notes(done, path)
            msg.good(f"Saved {len(done):,} notes to {path}")
