"""Invisible characters, typographic forms, decomposed accents and line wraps hide nothing."""

import unicodedata

import numpy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_clinical.deid.findings import with_safety_net
from spacy_clinical.deid.windows import TokenizedNote
from spacy_clinical.text.spans import Identifier, merge_overlaps
from spacy_clinical.text.visible import unwrapped, visible

TEXT = "Inés Muñoz-O'Hare, SSN 000-41-7359, rang 617-555-0148 on 03/14/2022 from i.m@example.org about gout."
INVISIBLE = "\u200b\u200c\u200d\u2060\ufeff\u00ad\u200e\u202c\ufe0f\u034f\0"
LOOK_ALIKES = {"-": "\u2010\u2011\u2013\u2212", " ": "\xa0\u2009\u202f", "'": "\u2019", "/": "\u2044", "@": "\uff20"}


@st.composite
def disguises(draw):
    rng = draw(st.randoms(use_true_random=False))
    characters = []
    for character in unicodedata.normalize(rng.choice(["NFC", "NFD"]), TEXT):
        wide = chr(ord(character) + 0xFEE0) if character.isdigit() else character
        characters.append(rng.choice([character, rng.choice(LOOK_ALIKES.get(character, wide))]))
        characters.append(rng.choice(INVISIBLE) * (rng.random() < 0.15))
    return "".join(characters)


@pytest.mark.parametrize("profile", ["nlp", "fast"])
def test_a_disguised_note_loses_what_the_plain_one_does(profile, request):
    nlp = request.getfixturevalue(profile)
    expected = nlp(TEXT, disable=["icd_coder"])._.redacted
    assert expected.endswith("], SSN [SSN], rang [PHONE] on [DATE] from [EMAIL] about gout.")

    @settings(max_examples=30)
    @given(disguises())
    def check(text):
        assert visible(nlp(text, disable=["icd_coder"])._.redacted).text == expected

    check()


@given(st.text("a1é-/ \n\u200b\u0301\ufb01\uff21½\u1100\u1161", max_size=30))
def test_each_seen_character_maps_back_into_the_note_in_order(text):
    for view in (visible(text), unwrapped(visible(text))):
        spans = [view.to_source(index, index + 1) for index in range(len(view.text))]
        assert spans == sorted(spans)
        for character, (start, end) in zip(view.text, spans, strict=True):
            assert unicodedata.normalize("NFKD", character) in unicodedata.normalize(
                "NFKD", visible(text[start:end]).text
            )


def net(text, *found):
    note = TokenizedNote(text)
    spans = with_safety_net(note, [Identifier(*each) for each in found], numpy.zeros(len(note.tokens)))
    return [text[start:end] for start, end, *_ in merge_overlaps(spans)]


@pytest.mark.parametrize(
    "value",
    ["617-555-\n0148", "(617)\r\n555-0148", "000-41\n-7359", "03/14/\n  2022", "i.m@\nexample.org", "i@example.\norg"],
)
def test_patterns_match_across_a_line_wrap(value):
    assert net(f"at {value} today") == [value]


@pytest.mark.parametrize("half", [(4, 7), (4, 8), (9, 13)])
def test_half_of_a_split_name_brings_the_other(half):
    assert net("saw Oko-\nnkwo today", (*half, "PATIENT")) == ["Oko-\nnkwo"]


def test_a_dash_at_the_end_of_a_line_joins_no_ordinary_word():
    assert net("saw Okafor-\nstable now", (4, 10, "PATIENT")) == ["Okafor"]
