"""What users tell the tagger: known identifiers, and the settings file."""

from datetime import date

import numpy
import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Span

from spacy_clinical.deid.site.known import KnownIdentifiers
from spacy_clinical.deid.site.settings import SiteSettings
from spacy_clinical.deid.windows import TokenizedNote
from spacy_clinical.text.context import known_values, read_context
from spacy_clinical.text.spans import merge_overlaps

SETTINGS = r"""
labels = ["PATIENT", "DOCTOR", "PHONE"]
allow = ["Okafor", "Tolliver Brandt"]

[known]
ORGANIZATION = ["night owl"]

[patterns]
IDNUM = ['\bstudy arm (?P<id>\w+)|blue box', 'zq-\d-\d']
"""


def matched(known, text):
    """With a network that is sure that nothing is an identifier."""
    note = TokenizedNote(text)
    found = KnownIdentifiers(known_values(known)).find(note, numpy.zeros(len(note.tokens)))
    return [text[start:end] for start, end, *_ in merge_overlaps(each for each, _ in found)]


@pytest.mark.parametrize(
    ("known", "forms"),
    [
        ("Inés Vanterpool", "VANTERPOOL, INES|ines|Vanterpol|Vnaterpool|Vanderpool|I. Vanterpool|ivanterpool"),
        ("VANTERPOOL^INES^M", "Ine\u0301s M. Van\u200bterpool|Vanter-\npool|Vant\nerpool|VanterPool"),
        ("Catherine O'Brien-Sørensen", "Kathryn|OBrien|O\u2019Brien|Sorensen"),
        ("Will Long", "will long|LONG, WILL"),
        (["Will", "Long"], "will long|LONG, WILL"),
        ("1950-03-04 00:00:00", "3/4/1950|03-04-50|March 4th, 1950|4 MAR 1950|19500304|04.03.1950|030450"),
        ("Christopher Null", "christopher null"),
        ("Ana De La Cruz", "delacruz"),
        (["Delacruz", "McDonald"], "De La Cruz|Mc Donald"),
        ("Nat Blank", "nat blank|BLANK, NAT"),
        ({"CITY": "Reading"}, "Reading|READING|Raeding"),
        ("李娜", "李娜"),
        ("MR-00482917", "mr00482917|482917|00482917|MR 004 829 17|MR-00489217"),
        (4829175.0, "4829175|482\u2011917\u20115|4829157"),
        ("+1 (208) 555-0111", "208.555.0111|555-0111"),
        ({"HOSPITAL": "Good Hope Clinic"}, "good hope clinic|GOOD HOPE\nCLINIC"),
    ],
)
def test_a_known_identifier_in_other_forms(known, forms):
    forms = forms.split("|")
    assert [matched(known, f"seen; {form}; stable") for form in forms] == [[form] for form in forms]


@pytest.mark.parametrize(
    ("known", "text", "found"),
    [
        ("Will Turner", "Will recheck. Turner will call and we will see Will then.", ["Turner", "Will"]),
        ("Carter Wilder", "Her carer says that the milder pain is wider.", []),
        ("Baby Girl Okafor", "The baby girl fed well.", []),
        ("Okafor, Unknown", "Cause unknown.", []),
        ({"HOSPITAL": "Good Hope Clinic"}, "Good effort in clinic.", []),
        (
            "Will Long",
            "Long reports pain. Mr. Long, long c/o pain. Name: Will. Long walk. Nurse will call.",
            ["Long", "Long", "long", "Will"],
        ),
        ("Jo Blank", "Blank was seen. Form left blank.", ["Blank"]),
        ("Tia Okafor", "Had a TIA once. TIA OKAFOR fell.", ["TIA OKAFOR"]),
        ("03/04/2024", "Checked 03/05/2024 and 3/4/2023, 3/4 tab.", []),
        ({"CITY": ["Reading", "Welling"], "STATE": "IN"}, "No swelling in a high reading.", []),
        ("1208072", "BP 120/80, 76", []),
        ("48291", "Platelets 48290, CK 148291.", []),
    ],
)
def test_ordinary_words_and_other_numbers_stay(known, text, found):
    assert matched(known, text) == found


@pytest.mark.parametrize(
    "value",
    [None, float("nan"), "", " ", "NULL", "Unknown", "UNKNOWN, UNKNOWN", "n/a", "-", -1, 0, "000-00-0000", "None"],
)
def test_a_placeholder_is_ignored(value):
    assert matched([value], "Unknown cause, NULL result, None, N/A, nan, 1, 0 - 000-00-0000") == []


@given(st.from_regex(r"[bdfgkptz][aeiou]{2}[qxz][a-z]{4,6}", fullmatch=True), st.data())
def test_any_one_slip_in_a_name_is_matched(name, data):
    at = data.draw(st.integers(0, len(name) - 2))
    slips = [name[at + 1], name[at + 1] + name[at], "w" + name[at + 1], name[at] + name[at : at + 2]]
    written = data.draw(st.sampled_from([str.upper, str.title, str]))(
        name[:at] + data.draw(st.sampled_from(slips)) + name[at + 2 :]
    )
    assert matched(name, f"told {written} today") == [written]


@pytest.mark.parametrize("profile", ["nlp", "fast"])
def test_the_pipeline_removes_what_one_note_knows(profile, request):
    nlp = request.getfixturevalue(profile)
    text = "Will is here. He will start Lasix. Troponin 48291 noted."
    doc = nlp.make_doc(text)
    doc._.context = {"known": {"PATIENT": ["Will Lasix", "NULL"], "ACCOUNT": 48291}}
    assert nlp(doc)._.redacted == "[PATIENT] is here. He will start [PATIENT]. Troponin [ACCOUNT] noted."
    assert "Lasix" in nlp(text)._.redacted


def test_an_unknown_label_in_the_context_lists_the_valid_ones(nlp):
    doc = nlp.make_doc("fell")
    doc._.context = {"known": {"Zelda": "PATIENT"}}
    with pytest.raises(ValueError, match="Choose from: PATIENT, DOCTOR") as error:
        nlp(doc)
    assert "Zelda" not in str(error.value)


def load(path, **redactor):
    config = {"components": {"deid_tagger": {"settings": str(path)}}}
    overrides = {f"components.redactor.{name}": value for name, value in redactor.items()}
    return spacy.load("en_clinical_icd_deid", exclude=["icd_coder"], config=config | overrides)


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    path = tmp_path_factory.mktemp("site") / "site.toml"
    path.write_bytes(SETTINGS.replace("\n", "\r\n").encode("utf-16"))
    return path


@pytest.fixture(scope="module")
def site(settings):
    return load(settings)


@pytest.mark.parametrize(
    ("text", "redacted"),
    [
        ("Mr. Ito, 58, seen 3/4/2024.", "Mr. [PATIENT], 58, seen 3/4/2024."),
        ("Spoke with Tolliver Brandt today.", "Spoke with Tolliver Brandt today."),
        ("His wife Mary Okafor saw Dr. Okafor.", "His wife [PATIENT] saw Dr. [DOCTOR]."),
        ("Patient: Okafor. Her daughter Okafor called.", "Patient: [PATIENT]. Her daughter [PATIENT] called."),
        ("Her daughter, Okafor, called.", "Her daughter, [PATIENT], called."),
        ("Pt name - Okafor", "Pt name - [PATIENT]"),
        ("Given the blue box.", "Given the [IDNUM]."),
        ("She is a Night Owl in study arm blue.", "She is a [ORGANIZATION] in study arm [IDNUM]."),
        ("Dose ZQ\u20111-\n2 given.", "Dose [IDNUM] given."),
    ],
)
def test_the_settings_file(site, text, redacted):
    assert site(text)._.redacted == redacted


def test_an_exempt_span_goes_if_it_overlaps_one_that_must(site):
    doc = site.make_doc("Seen on March 4, 2024 for gout.")
    doc.spans["phi"] = [Span(doc, 2, 3, "PATIENT")]
    assert "March" not in site(doc)._.redacted
    doc = site.get_pipe("deid_tagger")(site.make_doc(doc.text))
    doc.spans["phi"].append(Span(doc, 2, 3, "PATIENT"))
    assert "March" not in site.get_pipe("redactor")(doc)._.redacted


def test_safe_harbor_refuses_exemptions(settings, site):
    with pytest.raises(ValueError, match="no label can be exempted"):
        load(settings, policy="safe-harbor")
    with pytest.raises(ValueError, match="no label can be exempted"):
        spacy.blank("en").add_pipe("redactor", config={"policy": "safe-harbor"})(site("Mr. Ito, 58."))


def test_a_save_holds_the_files_name_and_not_its_content(site):
    assert b"night owl" not in site.to_bytes()


def test_an_unknown_label_is_refused_on_loading(tmp_path):
    (tmp_path / "site.toml").write_text('labels = ["PATIENT", "DAET"]')
    with pytest.raises(ValueError, match=r"site.toml: `labels` has an unknown label 'DAET'. Choose from: PATIENT, DOC"):
        load(tmp_path / "site.toml")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no settings"),
        ('alow = ["x"]', "unknown setting 'alow'. Choose from"),
        ("known = [Zelda]", r"not valid TOML \(at line 1"),
        ('[known]\nZelda = "PATIENT"', "`known` has an unknown label. Choose from"),
        ("[patterns]\nMRN = 'x'", "unknown label 'MRN'"),
        ("[patterns]\nIDNUM = '(x'", "pattern 1 of IDNUM is not a regular expression"),
        ('[patterns]\nIDNUM = "\\bx"', "backspace"),
        ("[patterns]\nIDNUM = 'x'\nallow = ['y']", "`allow` must come before"),
        ("labels = []", "nothing would be replaced"),
        ("allow = [1]", "list of text"),
        ("version = 2", "only version = 1"),
        ("allow = " + "[" * 5000, "nested too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_settings_name_the_file_and_the_cause(tmp_path, content, message):
    (tmp_path / "site.toml").write_text(content)
    with pytest.raises(ValueError, match=f"site.toml.*{message}") as error:
        SiteSettings(tmp_path / "site.toml").check_labels(["PATIENT", "IDNUM"])
    assert "Zelda" not in str(error.value)


@pytest.mark.parametrize(
    "written", ["2024-03-31T08:00", "31/03/2024", "3/31/2024 8:00 AM", "2024/03/31", "31 Mar 2024"]
)
def test_a_date_in_the_context_may_have_any_plain_spelling(written):
    assert read_context({"date": written}).date == date(2024, 3, 31)


@pytest.mark.parametrize(
    ("written", "cause"), [("3/4/2024", "day first or month first"), ("3/31/24", "such as"), ("March 2024", "such as")]
)
def test_a_date_in_the_context_is_never_guessed(written, cause):
    with pytest.raises(ValueError, match=cause):
        read_context({"birth_date": written})
