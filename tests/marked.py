"""Runs the redactor alone, on text whose identifiers are marked as in our notes."""

import os
import re
from functools import cache
from unittest import mock

import spacy

from spacy_clinical.text.spans import Identifier, set_identifiers

KEY = "a key for the tests alone"
TOKENIZER = {"nlp": {"tokenizer": {"@tokenizers": "spacy_clinical.Tokenizer.v1"}}}
POLICIES = ["tags", "numbered", "mask", "safe-harbor", "surrogate"]


@cache
def redactor(policy, key=KEY, as_of="2026-06-15"):
    nlp = spacy.blank("en", config=TOKENIZER)
    with mock.patch.dict(os.environ, {"SPACY_CLINICAL_KEY": key}):
        nlp.add_pipe("redactor", config={"policy": policy, "as_of": as_of})
    return nlp


def make_doc(nlp, marked, **context):
    text, identifiers = "", []
    for outside, label, value in re.findall(r"([^⟦]*)(?:⟦([A-Z-]+)\|([^⟧]+)⟧)?", marked):
        text += outside + value
        if label:
            identifiers.append(Identifier(len(text) - len(value), len(text), label))
    doc = nlp.make_doc(text)
    doc._.context = context
    set_identifiers(doc, identifiers)
    return doc


def redact(policy, marked, **context):
    return redactor(policy)(make_doc(redactor(policy), marked, **context))._.redacted
