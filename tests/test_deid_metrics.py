"""Every name in these notes is fictional."""

import re
import unicodedata

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.training import Example

from spacy_clinical.deid.labels import HIPAA_LABELS, I2B2_LABELS
from spacy_clinical.deid.metrics import MODES, Counts, Mode, count_by_label
from spacy_clinical.deid.scorer import score_identifiers
from spacy_clinical.evaluation.disagreement import Disagreement, compare_groups
from spacy_clinical.text.spans import Identifier, set_identifiers

TEXT = "Ines Marsh saw Dr Okonda Bell on 3 May 2091 in Tarnow ."


def span(words, label):
    return Identifier(TEXT.index(words), TEXT.index(words) + len(words), label)


GOLD = [
    span("Ines Marsh", "PATIENT"),
    span("Okonda Bell", "DOCTOR"),
    span("3 May 2091", "DATE"),
    span("Tarnow", "CITY"),
]
FOUND = [GOLD[0], span("Bell", "DOCTOR"), span("3 May 20", "DATE"), span("Tarnow", "STATE")]
BY_HAND = {
    Mode("strict", "entity", "all"): (1, 3, 3),
    Mode("strict", "entity", "hipaa"): (1, 1, 2),
    Mode("strict", "token", "all"): (5, 2, 3),
    Mode("strict", "token", "hipaa"): (4, 1, 2),
    Mode("relaxed", "entity", "all"): (2, 2, 2),
    Mode("relaxed", "entity", "hipaa"): (2, 0, 1),
    Mode("relaxed", "token", "all"): (6, 1, 2),
    Mode("relaxed", "token", "hipaa"): (5, 0, 1),
    Mode("overlap", "entity", "all"): (3, 1, 1),
    Mode("overlap", "entity", "hipaa"): (2, 0, 1),
    Mode("overlap", "token", "all"): (6, 1, 2),
    Mode("overlap", "token", "hipaa"): (5, 0, 1),
}
MATCHES = {
    "strict": lambda one, other: one == other,
    "relaxed": lambda one, other: one[0] == other[0] and abs(one[1] - other[1]) <= 2,
    "overlap": lambda one, other: one[0] < other[1] and other[0] < one[1],
}
OFFSETS = st.lists(
    st.builds(lambda start, size: (start, start + size), st.integers(0, 8), st.integers(1, 6)), max_size=6
)


def total(text, gold, found, mode):
    return sum(count_by_label(text, gold, found, mode).values(), Counts())


def dates(offsets):
    return [Identifier(start, end, "DATE") for start, end in offsets]


def most_pairs(gold, found, matches):
    """Tries every pairing."""
    if not gold:
        return 0
    first, *rest = gold
    paired = [1 + most_pairs(rest, found - {each}, matches) for each in found if matches(first, each)]
    return max([most_pairs(rest, found, matches), *paired])


def test_every_mode_on_a_note_worked_by_hand():
    assert {mode: total(TEXT, GOLD, FOUND, mode) for mode in MODES} == BY_HAND


def test_a_wrong_label_is_an_error_under_both_labels():
    assert count_by_label(TEXT, GOLD[3:], FOUND[3:], Mode()) == {"CITY": (0, 0, 1), "STATE": (0, 1, 0)}


def test_counts_add_and_give_shares():
    counts = Counts(1, 1, 2) + Counts(2, 0, 1)
    assert (counts.precision, counts.recall, counts.f1) == (0.75, 0.5, 0.6)
    assert (Counts().precision, Counts().recall, Counts().f1) == (0, 0, 0)


@pytest.mark.parametrize("match", MATCHES)
@given(OFFSETS, OFFSETS)
def test_matching_makes_as_many_pairs_as_possible(match, gold, found):
    pairs = most_pairs(set(gold), set(found), MATCHES[match])
    expected = (pairs, len(set(found)) - pairs, len(set(gold)) - pairs)
    assert total("x" * 14, dates(gold), dates(found), Mode(match)) == expected


@given(st.text(st.characters(codec="ascii"), min_size=1))
def test_ascii_tokens_are_the_official_ones(text):
    tokens = dates(each.span() for each in re.finditer("[a-zA-Z0-9]+", text))
    assert total(text, dates([(0, len(text))]), tokens, Mode(unit="token")) == (len(tokens), 0, 0)


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_accented_words_stay_whole(form):
    text = unicodedata.normalize(form, "Begoña Ibáñez_Güell")
    assert total(text, dates([(0, len(text))]), [], Mode(unit="token")) == (0, 0, 3)


@pytest.mark.parametrize(("match", "pairs"), [("strict", 0), ("relaxed", 2), ("overlap", 20_000)])
def test_a_pile_of_nested_spans_is_matched_quickly(match, pairs):
    gold, found = (dates((0, first + index) for index in range(20_000)) for first in (1, 20_001))
    assert total("x" * 40_000, gold, found, Mode(match)).tp == pairs


@pytest.mark.parametrize("offsets", [(-1, 4), (4, 4), (5, 4), (0, 99)])
def test_an_impossible_span_is_refused_without_quoting_the_note(offsets):
    with pytest.raises(ValueError, match=r"^the span [-\d]+ is empty or outside its note of 55 characters$"):
        count_by_label(TEXT, GOLD, dates([offsets]), Mode())


def test_an_unknown_mode_is_refused():
    with pytest.raises(ValueError, match="HIPAA"):
        count_by_label(TEXT, GOLD, FOUND, Mode(types="HIPAA"))


def test_the_hipaa_subset_is_the_official_scorers():
    outside = "DOCTOR USERNAME PROFESSION HOSPITAL STATE COUNTRY LOCATION-OTHER URL IPADDR IDNUM"
    assert set(I2B2_LABELS) - HIPAA_LABELS == set(outside.split())
    assert {"NOMBRE_SUJETO_ASISTENCIA", "NOMBRE_PERSONAL_SANITARIO"} & HIPAA_LABELS == {"NOMBRE_SUJETO_ASISTENCIA"}


def test_the_registered_scorer_sums_annotated_notes():
    nlp = spacy.blank("en")

    def example(gold, found):
        made = Example(nlp(TEXT), nlp(TEXT))
        set_identifiers(made.predicted, found)
        if gold is not None:
            set_identifiers(made.reference, gold)
        return made

    examples = [example(GOLD, FOUND[:2]), example([], GOLD[:1]), example(None, GOLD)]
    scores = spacy.registry.scorers.get("spacy_clinical.i2b2_scorer.v1")()(iter(examples))
    assert scores.items() >= score_identifiers(examples).items()
    assert len(scores) == len(score_identifiers(examples)) + 13
    assert scores["phi_strict_entity_all_f"] == pytest.approx(scores["phi_strict_f"]) == 2 / 7
    assert scores["phi_overlap_entity_all_f"] == 4 / 7
    assert scores["phi_strict_token_hipaa_f"] == 4 / 10
    assert scores["phi_strict_per_type"]["PATIENT"] == {"p": 0.5, "r": 1, "f": 2 / 3}


def test_groups_are_compared_on_strict_matches_within_each_note():
    patient, doctor, date, city = GOLD
    first = [[[patient, doctor, date], []], [[patient._replace(score=0.5), doctor], [FOUND[2]]]]
    second = [[[patient, FOUND[1], FOUND[3]], [city]]]
    assert compare_groups([GOLD, [date, city]], first, second) == {
        "PATIENT": Disagreement(both=1),
        "DOCTOR": Disagreement(only_first=1),
        "DATE": Disagreement(mixed=1, neither=1),
        "CITY": Disagreement(neither=1, only_second=1),
    }


GROUPS = st.lists(st.lists(st.sampled_from(GOLD + FOUND)).map(lambda spans: [spans]), min_size=1, max_size=3)


@given(GROUPS, GROUPS)
def test_each_gold_span_has_one_outcome_whichever_group_is_first(first, second):
    swapped = compare_groups([GOLD], second, first)
    for label, counts in compare_groups([GOLD], first, second).items():
        assert sum(counts) == 1
        assert swapped[label] == (counts.only_second, counts.only_first, *counts[2:])


@pytest.mark.parametrize(("second", "message"), [([], "second group has no systems"), ([[[], []]], "has 2 notes")])
def test_a_group_must_cover_the_gold(second, message):
    with pytest.raises(ValueError, match=message):
        compare_groups([GOLD], [[FOUND]], second)
