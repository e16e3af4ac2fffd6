"""A note with its ICD codes, as every coded corpus is read."""

from typing import NamedTuple

from spacy.language import Language
from spacy.training import Example

SPLITS = ("train", "dev", "test")


class CodedNote(NamedTuple):
    id: str
    text: str
    codes: tuple[str, ...]  # dotted, upper case, each once


def to_example(nlp: Language, note: CodedNote) -> Example:
    predicted = nlp.make_doc(note.text)
    reference = predicted.copy()
    reference.cats = dict.fromkeys(note.codes, 1.0)
    return Example(predicted, reference)
