"""Corpora of fictional notes that a small network learns in seconds."""

from random import Random

from spacy_clinical.corpora.annotated import AnnotatedNote
from spacy_clinical.corpora.coded import CodedNote
from spacy_clinical.corpora.coded_files import write_coded
from spacy_clinical.text.spans import Identifier

SIZES = {"train": 24, "dev": 8, "test": 8}
CONDITIONS = {
    "M10.9": "gout",
    "J45.909": "asthma",
    "R05.9": "cough",
    "0DTJ4ZZ": "appendectomy",
    "BW03ZZZ": "radiograph",
}
_NAMES = ["Zebulon", "Quilla", "Ottokar", "Marisol", "Thandeka", "Bartek"]


def coded_notes(split):
    chance = Random(split)
    for number in range(SIZES[split]):
        codes = chance.sample(sorted(CONDITIONS), 2)
        text = "Seen today, 120/80.\n" + " ".join(f"We note the {CONDITIONS[code]}." for code in codes)
        yield CodedNote(f"{split}{number}", text, tuple(codes))


def write_coded_corpus(folder):
    write_coded(((split, note) for split in SIZES for note in coded_notes(split)), folder)
    return folder


def annotated_notes(split):
    chance = Random(split)
    for number in range(SIZES[split]):
        name, day = chance.choice(_NAMES), f"{chance.randint(1, 28)}/{chance.randint(1, 12)}"
        text = f"Nombre: {name}\nIngresó el {day} por tos."
        parts = {"NOMBRE": name, "DATE": day}
        spans = (Identifier(text.index(part), text.index(part) + len(part), label) for label, part in parts.items())
        yield AnnotatedNote(f"{split}{number}", text, tuple(spans))


def write_annotated_corpus(folder, write):
    for split in SIZES:
        write(list(annotated_notes(split)), folder / split)
    return folder
