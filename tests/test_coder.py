"""The shipped coder's judgement, from the words of a note to its codes."""

import json

import pytest
import spacy
from conftest import ROOT
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from spacy_clinical.cli.app import app
from spacy_clinical.corpora.phrasings import read_phrasings
from spacy_clinical.icd.editions import built_in_edition

PHRASES = sorted(phrase for phrases in read_phrasings(ROOT / "assets/phrasings").values() for phrase in phrases)
LIST = "Assessment:\n1. Acute gout of the left foot.\n2. Hypothyroidism.\n3. GERD.\nNo asthma."


def load(**settings):
    config = {f"components.icd_coder.{name}": value for name, value in settings.items()}
    return spacy.load("en_clinical_icd_deid", exclude=["deid_tagger", "redactor"], config=config)


@pytest.fixture(scope="module")
def mentions():
    return load(mode="mentions")


def assigned(nlp, text, **context):
    doc = nlp.make_doc(text)
    doc._.context = context
    return {each["code"]: each for each in nlp(doc)._.icd_codes}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Assessment: HTN, CKD stage 4.", ["I12.9", "N18.4"]),
        ("Assessment: acute on chronic systolic heart failure. Hypertension.", ["I11.0", "I50.23"]),
        ("Assessment: type 2 diabetes. Gastroparesis.", ["E11.43", "K31.84"]),
        ("Assessment: heart failure.", ["I50.9"]),
        ("Assessment: carpal tunnel syndrome, both hands.", ["G56.03"]),
        ("Fell today. Impression: displaced fracture of the shaft of the left clavicle.", ["S42.022A"]),
        ("Assessment: displaced fracture of the shaft of the left clavicle, healing well.", ["S42.022D"]),
        ("Cough and fever for three days. Assessment: community-acquired pneumonia.", ["J18.9"]),
        ("Assessment: chest pain, possible GERD.", ["R07.9"]),
        ("Assessment: migraine. Labs: sodium 129, TSH 8.2. Medications: metformin, lisinopril.", ["G43.909"]),
        ("Assessment: eczema. Her brother has epilepsy.", ["L30.9"]),
        ("Assessment: acute cellulitis of the left foot.", ["L03.116"]),
        ("He does not smoke, but he does have hypertension.", ["I10"]),
        ("Sleep is fine, though her migraines are worse.", ["G43.909"]),
        ("Assessment: gout, asthma, hypothyroidism and psoriasis.", ["M10.9", "J45.909", "E03.9", "L40.9"]),
        ("Assessment: COPD EXAC", ["J44.1"]),
        ("Assessment: Kawasaki disease.", ["M30.3"]),
        ("Assessment: pulmonary alveolar microlithiasis.", ["J84.02"]),
    ],
)
def test_codes_in_coding_order(nlp, text, expected):
    assert [code for code in assigned(nlp, text) if code[0] not in "WZ"] == expected


def test_the_setting_decides_on_an_uncertain_diagnosis(nlp):
    text = "Assessment: probable pneumonia. Suspected COVID-19."
    assert list(assigned(nlp, text, setting="inpatient")) == ["J18.9"]
    assert assigned(nlp, text, setting="outpatient").keys().isdisjoint({"J18.9", "U07.1"})


def test_conflicts_with_the_context_are_flagged(nlp):
    context = {"sex": "F", "birth_date": "2020-05-01", "date": "2026-05-01"}
    assert assigned(nlp, "Assessment: BPH.", **context)["N40.0"]["flags"] == ["sex-conflict", "age-conflict"]


@pytest.mark.parametrize(
    ("day", "flags"), [("2026-09-30", []), ("2026-10-01", ["date-outside-edition"]), ("2025-10-01", [])]
)
def test_a_date_that_no_edition_covers_is_flagged(nlp, day, flags):
    (code,) = assigned(nlp, "Assessment: gout.", date=day).values()
    assert (code["edition"], code["flags"]) == ("2026-04", flags)


def test_mentions_mode_codes_what_billing_leaves_out(nlp, mentions):
    text = "He presented with cough and fever. Tuberculosis was suspected. The final diagnosis was pneumonia."
    assert list(assigned(nlp, text)) == ["J18.9"]
    assert {code[:3] for code in assigned(mentions, text)} >= {"J18", "R05", "R50", "A15"}


def test_top_k_keeps_the_likeliest_in_their_order(nlp):
    every = assigned(nlp, LIST)
    least = min(every, key=lambda code: every[code]["score"])
    assert len(every) == 3
    assert list(assigned(load(top_k=2), LIST)) == [code for code in every if code != least]


@pytest.mark.parametrize(
    ("setting", "value", "message"),
    [("mode", "claims", "billing, mentions"), ("top_k", 0, "at least 1"), ("threshold", 35, "from 0 to 1")],
)
def test_a_bad_setting_says_what_is_allowed(setting, value, message):
    with pytest.raises(ValueError, match=message):
        load(**{setting: value})


def test_the_command_takes_the_settings_and_the_columns(tmp_path):
    records = [{"text": "Assessment: probable BPH. Gout.", "s": each, "g": "F"} for each in ("inpatient", "OP", "ward")]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, records)))
    options = "--setting-column s --sex-column g --top-k 2 --threshold 0.3 --mode billing".split()
    outcome = CliRunner().invoke(app, ["code", str(tmp_path / "in.jsonl"), *options])
    flags = [
        {each["code"]: each["flags"] for each in json.loads(line)["codes"]} for line in outcome.stdout.splitlines()
    ]
    assert flags == [{"N40.0": ["sex-conflict"], "M10.9": []}, {"M10.9": []}]
    assert outcome.exit_code == 1
    assert "line 3" in outcome.stderr


PIECES = st.sampled_from(PHRASES) | st.sampled_from(
    "left|right|bilateral|no|possible|healing|nonunion|open|sequela|with|due to|,|.|\n|Assessment:".split("|")
)


@settings(max_examples=150)
@given(st.lists(PIECES, max_size=14).map(" ".join), st.sampled_from(["inpatient", "outpatient"]), st.booleans())
def test_codes_are_always_billable_distinct_and_evidenced(nlp, mentions, text, setting, is_billing):
    doc = nlp.make_doc(text)
    doc._.context = {"setting": setting}
    doc = (nlp if is_billing else mentions).get_pipe("icd_coder")(doc)
    codes, titles = doc._.icd_codes, built_in_edition().tables["descriptions"]
    assert doc.cats.keys() <= titles.keys()
    assert len({each["code"] for each in codes}) == len(codes)
    for each in codes:
        assert each["description"] == titles[each["code"]]
        assert 0.35 <= each["score"] == doc.cats[each["code"]] <= 1
        assert each["evidence"]
        assert all(text[quote["start"] : quote["end"]].strip() for quote in each["evidence"])
