"""The classification's rules, on findings that no network chose."""

import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_clinical.icd.assignment import reconcile
from spacy_clinical.icd.concepts import Concepts, group_sides
from spacy_clinical.icd.editions import built_in_edition
from spacy_clinical.icd.encounters import Encounters
from spacy_clinical.icd.finding import Finding, is_within
from spacy_clinical.icd.note import MaskedNote
from spacy_clinical.icd.proposals import Mention
from spacy_clinical.icd.rules import combinations, patient, redundancy
from spacy_clinical.icd.sides import Sides
from spacy_clinical.icd.stems import lower_words, stem_words
from spacy_clinical.icd.terminology import Icd10Cm
from spacy_clinical.icd.terms import Source
from spacy_clinical.icd.visit import Visit, read_visit
from spacy_clinical.text.context import ContextError

EDITION = built_in_edition()


@pytest.fixture(scope="module")
def concepts():
    return Concepts(Icd10Cm(), group_sides(Icd10Cm()))


def mentions_of(phrase, note):
    words = lower_words(phrase)
    places = [(number, at) for number, sentence in enumerate(note.sentences) for at in sentence]
    found = [
        Mention(number, tuple(range(at, at + len(words))), at, Source.PHRASING, 5.0, 1.0, 1.0, (), False, 1.0)
        for number, at in places
        if note.words[at : at + len(words)] == words
    ]
    assert found
    return found


def reconciled(text, phrases, **visit):
    """phrases: by code, likeliest first."""
    note = MaskedNote(text, [])
    note.visit = Visit(**visit)
    findings = []
    for rank, (code, phrase) in enumerate(phrases.items()):
        mentions = mentions_of(phrase, note)
        findings.append(Finding(code, 0.9 - rank / 100, mentions, mentions[:1], [mentions[0].extent]))
    return {finding.code: finding.flags for finding in reconcile(findings, note, EDITION)}


@pytest.mark.parametrize(
    "text",
    [
        "No pneumonia.",
        "Denies fever, chills or pneumonia.",
        "The film is negative for effusion/pneumonia.",
        "Pneumonia: no",
        "Pneumonia was ruled out.",
        "Return if she develops pneumonia.",
        "This can lead to pneumonia.",
        "Her father had pneumonia.",
        "Remote history of pneumonia.",
        "Possible pneumonia.",
        "Bronchitis versus pneumonia.",
        "Pneumonia cannot be excluded.",
    ],
)
def test_what_is_not_established_is_refused(text):
    assert reconciled(text, {"J18.9": "pneumonia"}) == {}


@pytest.mark.parametrize(
    "text",
    [
        "No fever, but has pneumonia.",
        "No improvement in pneumonia.",
        "Possible pneumonia at first. The film shows pneumonia.",
        "Pneumonia, likely viral.",
        "Her father brought her in with pneumonia.",
    ],
)
def test_a_cue_about_something_else_refuses_nothing(text):
    assert list(reconciled(text, {"J18.9": "pneumonia"})) == ["J18.9"]


@pytest.mark.parametrize(
    ("text", "code", "phrase", "counts"),
    [
        ("Probable pneumonia.", "J18.9", "pneumonia", True),
        ("Probable pneumonia. Pneumonia was ruled out.", "J18.9", "pneumonia", False),
        ("Suspected COVID.", "U07.1", "COVID", False),
        ("Possible HIV disease.", "B20", "HIV disease", False),
    ],
)
def test_in_a_stay_the_uncertain_counts_but_for_the_exceptions(text, code, phrase, counts):
    assert (code in reconciled(text, {code: phrase}, is_inpatient=True)) == counts


HTN, CHF, CKD, DM = {"I10": "HTN"}, {"I50.9": "CHF"}, {"N18.4": "CKD 4"}, {"E11.9": "T2DM"}


@pytest.mark.parametrize(
    ("text", "phrases", "expected"),
    [
        ("CHF. HTN.", CHF | HTN, ["I11.0", "I50.9"]),
        ("CKD 4. HTN.", CKD | HTN, ["I12.9", "N18.4"]),
        ("HTN. CHF. CKD 4.", HTN | CHF | CKD, ["I13.0", "I50.9", "N18.4"]),
        ("CKD 4. T2DM.", CKD | DM, ["E11.22", "N18.4"]),
        ("HTN. CKD 4 due to lithium.", HTN | CKD, ["I10", "N18.4"]),
        ("T2DM. Peripheral neuropathy.", DM | {"G62.9": "peripheral neuropathy"}, ["E11.42"]),
        ("Hypertensive heart failure.", {"I11.0": "hypertensive heart failure"}, ["I11.0", "I50.9"]),
        ("Heart failure. No hypertension.", {"I11.0": "heart failure"}, ["I50.9"]),
        ("COVID pneumonia.", {"J12.82": "COVID pneumonia"}, ["U07.1", "J12.82"]),
        ("Suture removal. Cut.", {"Z48.02": "suture removal", "S61.210D": "cut"}, ["S61.210D"]),
        ("Physical without abnormal findings.", {"Z00.01": "physical"}, ["Z00.00"]),
        ("Acute cystitis, no hematuria.", {"N30.01": "acute cystitis"}, ["N30.00"]),
        ("Acute cystitis with hematuria.", {"N30.01": "acute cystitis"}, ["N30.01"]),
        ("Nausea. Vomiting.", {"R11.0": "nausea", "R11.10": "vomiting"}, ["R11.2"]),
        ("Cough. Pneumonia.", {"R05.9": "cough", "J18.9": "pneumonia"}, ["J18.9"]),
        ("Cough. Gout.", {"R05.9": "cough", "M10.9": "gout"}, ["R05.9", "M10.9"]),
        ("Anemia. Iron deficiency.", {"D64.9": "anemia", "D50.9": "iron deficiency"}, ["D50.9"]),
        ("On warfarin. AFib.", {"Z79.01": "warfarin", "I48.91": "AFib"}, ["I48.91", "Z79.01"]),
        ("HPI: Has HTN.\nAssessment: Gout. HTN.", HTN | {"M10.9": "gout"}, ["M10.9", "I10"]),
        ("Dementia. Alzheimer disease.", {"F02.80": "dementia", "G30.9": "Alzheimer disease"}, ["G30.9", "F02.80"]),
    ],
)
def test_codes_are_joined_dropped_and_ordered(text, phrases, expected):
    assert list(reconciled(text, phrases)) == expected


def test_a_symptom_on_the_other_side_stays():
    text, diagnosis = "Right knee OA. Left knee pain. Right knee pain.", {"M17.11": "right knee OA"}
    pains = {"M25.562": "left knee pain", "M25.561": "right knee pain"}
    assert list(reconciled(text, diagnosis | pains)) == ["M17.11", "M25.562"]


def test_an_excludes1_pair_is_settled_in_one_statement_and_flagged_in_two():
    phrases = {"J02.0": "strep", "J06.9": "upper respiratory infection"}
    assert reconciled("Strep upper respiratory infection.", phrases) == {"J02.0": []}
    assert reconciled("Strep. Upper respiratory infection.", phrases) == {
        "J02.0": ["excludes1:J06.9"],
        "J06.9": ["excludes1:J02.0"],
    }


@pytest.mark.parametrize(
    ("code", "visit", "flags"),
    [
        ("N40.0", {"sex": "female"}, ["sex-conflict"]),
        ("N40.0", {"sex": "male", "age": 4}, ["age-conflict"]),
        ("N40.0", {"sex": "male", "age": 70}, []),
        ("N40.0", {}, []),
        ("F02.80", {}, ["code-first"]),
    ],
)
def test_a_conflict_is_flagged_and_the_code_kept(code, visit, flags):
    assert reconciled("Condition.", {code: "condition"}, **visit) == {code: flags}


def test_every_code_in_the_rules_exists():
    codes = EDITION.tables["descriptions"]
    assert {code for each in combinations._COMBINATIONS for code in (each.base, each.code)} <= codes.keys()
    ranges = [each.partners for each in combinations._COMBINATIONS]
    ranges += [*patient._ONLY_FOR.values(), *patient._AGES.values(), *redundancy._KINDS.values()]
    ranges += [field for line in redundancy._symptoms() for field in line]
    prefixes = {code[:end] for code in codes for end in range(1, len(code) + 1)}
    assert set(" ".join(ranges).replace("-", " ").split()) - prefixes == set()


IN_RULES = (
    "I10 I50.9 I50.22 I51.7 I11.0 I12.9 N18.4 N18.6 E11.9 E10.9 E11.22 G62.9 R73.9 R05.9 J18.9 J44.9 I20.9 I25.10"
)


@given(st.lists(st.sampled_from(IN_RULES.split()), unique=True, min_size=1), st.booleans())
def test_the_rules_give_billable_codes_and_never_a_part_beside_its_whole(codes, is_inpatient):
    phrases = {code: f"item{letter}" for code, letter in zip(codes, "abcdefghijklmnopqr", strict=False)}
    kept = reconciled(". ".join([*phrases.values(), "HTN"]).title(), phrases, is_inpatient=is_inpatient).keys()
    assert kept
    assert kept <= EDITION.tables["descriptions"].keys()
    assert kept.isdisjoint(set().union(*map(combinations.parts_of, kept)))
    assert not ("I10" in kept and any(is_within(code, "I50 N18") for code in kept))


@pytest.mark.parametrize(
    ("text", "sides"),
    [
        ("Left knee sprain.", ["left"]),
        ("Sprain of the R knee.", ["right"]),
        ("Knee sprain, left.", ["left"]),
        ("Sprain of both knees.", ["bilateral"]),
        ("Left knee is swollen. Right knee is normal. Assessment: knee sprain.", ["left"]),
        ("Right-handed woman who left work with a knee sprain.", []),
    ],
)
def test_the_side(text, sides):
    note = MaskedNote(text, [])
    mentions = mentions_of("sprain", note)
    assert Sides(note, stem_words(note.words)).of(mentions, mentions, stem_words(["knee"]), guesses=True) == sides


@pytest.mark.parametrize(
    ("text", "character"),
    [
        ("Radius fracture.", "A"),
        ("Radius fracture. Cast removal in 6 weeks.", "A"),
        ("Open radius fracture.", "B"),
        ("Radius fracture, for open reduction.", "A"),
        ("Radius fracture, healing.", "D"),
        ("Here for removal of her cast. Radius fracture.", "D"),
        ("Radius fracture. The films show a nonunion.", "K"),
        ("Radius fracture, healing. No nonunion.", "D"),
        ("Stiffness from an old radius fracture.", "S"),
    ],
)
def test_the_seventh_character(text, character):
    note = MaskedNote(text, [])
    encounters = Encounters(note, EDITION.tables["descriptions"])
    assert encounters.extend("S52.501A", mentions_of("radius fracture", note)) == f"S52.501{character}"


def test_sides_and_encounters_fold_into_one_concept(concepts):
    assert {concepts.concept_of(code) for code in ("S52.501A", "S52.502D", "S52.509K")} == {"S52.509A"}
    assert concepts.concept_of("I50.810") != concepts.concept_of("I50.1"), "right and left heart failure differ"
    assert [concepts.code_for("M17.10", side) for side in ("right", "left")] == ["M17.11", "M17.12"]
    assert [concepts.concept_of(heading) for heading in ("R05", "E11", "Q00.5")] == ["R05.9", "E11.9", None]


def test_every_concept_has_a_billable_code_for_each_side(concepts):
    codes = {concepts.code_for(concept, side) for concept in concepts.sides for side in ("left", "unspecified")}
    assert codes <= EDITION.tables["descriptions"].keys()


@pytest.mark.parametrize(
    ("context", "text", "is_inpatient"),
    [
        ({}, "Seen for a cough.", False),
        ({}, "DISCHARGE SUMMARY\nHospital course: quiet.", True),
        ({}, "Office visit. Her hospital course was quiet.", False),
        ({"setting": " Inpatient"}, "Seen for a cough.", True),
        ({"setting": "ED"}, "DISCHARGE SUMMARY", False),
        ({"setting": "NULL"}, "DISCHARGE SUMMARY", True),
    ],
)
def test_the_setting(context, text, is_inpatient):
    assert read_visit(context, text, "billing").is_inpatient == is_inpatient


def test_the_context_gives_the_age_and_refuses_an_unknown_setting():
    context = {"date": "2026-03-01", "birth_date": "2000-03-02", "sex": "F"}
    assert read_visit(context, "", "billing") == Visit("billing", False, datetime.date(2026, 3, 1), 25, "female")
    with pytest.raises(ContextError, match="outpatient, emergency or inpatient"):
        read_visit({"setting": "ward"}, "", "billing")
