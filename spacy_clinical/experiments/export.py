"""Writes a corpus as i2b2 XML or brat, with its own spans or with those that a pipeline finds."""

from pathlib import Path

import spacy

from ..corpora.brat import write_brat
from ..corpora.i2b2 import write_i2b2
from ..corpora.standoff import read_annotated
from ..text.spans import get_identifiers

_WRITERS = {"i2b2": write_i2b2, "brat": write_brat}


def export_spans(corpus: Path, split: str, output: Path, *, format: str, pipeline: str) -> int:
    """pipeline: a name or folder, or "" for the corpus's own spans. RETURNS: the number of notes."""
    if format not in _WRITERS:
        raise ValueError(f"Unknown format {format!r}. Choose from: {', '.join(_WRITERS)}.")
    if output.exists() and any(output.iterdir()):
        raise ValueError(f"{output} is not empty. Its files could be overwritten, so choose another folder.")
    notes = read_annotated(corpus, split)
    if pipeline:
        nlp = spacy.load(pipeline, exclude=["redactor", "icd_coder"])
        if "deid_tagger" not in nlp.pipe_factories.values():
            raise ValueError(f"The pipeline {pipeline} has no deid_tagger.")
        docs = nlp.pipe(note.text for note in notes)
        notes = [note._replace(identifiers=tuple(get_identifiers(doc))) for note, doc in zip(notes, docs, strict=True)]
    _WRITERS[format](notes, output)
    return len(notes)
