"""What holds under every policy, and the `numbered`, `mask` and `safe-harbor` policies."""

import traceback
from datetime import date, timedelta

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from marked import POLICIES, make_doc, redact, redactor
from spacy.tokens import Doc, DocBin, Span

from spacy_clinical.deid.labels import I2B2_LABELS
from spacy_clinical.text.extensions import context_of, register_extensions
from spacy_clinical.text.spans import get_identifiers
from spacy_clinical.text.tokenizer import essence

REAL = (
    "Ann Lee|O'Neil, J.|Núñez|3/4/21|May 5th, 1930|2019|Monday|92|45|ninety|OH|St. Luke's|555-0101|a@b.org|10.0.0.1|Jr"
)
VALUES = st.sampled_from(REAL.split("|")) | st.text("aZé09٣李 /-.'@:\n\u200b\u0301", min_size=1, max_size=12)


@st.composite
def overlapping_spans(draw, nlp):
    values = draw(st.lists(VALUES, min_size=1, max_size=6))
    doc = nlp.make_doc(" and ".join(values))
    starts = [sum(len(value) + 5 for value in values[:index]) for index in range(len(values))]
    labels = st.sampled_from([*I2B2_LABELS, "DATE", "DATE", "AGE", "PATIENT", "OWN_LABEL"])
    spans = [
        doc.char_span(start, start + len(value), draw(labels), alignment_mode="expand")
        for start, value in zip(starts, values, strict=True)
    ]
    bounds = st.lists(st.integers(0, len(doc)), min_size=2, max_size=2, unique=True).map(sorted)
    spans += [Span(doc, *each, draw(labels)) for each in draw(st.lists(bounds, max_size=1))]
    doc.spans["phi"] = [span for span in spans if span]
    return nlp(doc)


@pytest.mark.parametrize("policy", POLICIES)
@given(data=st.data())
def test_only_spans_change_offsets_slice_and_no_value_survives(policy, data):
    doc = data.draw(overlapping_spans(redactor(policy)))
    text, redacted = doc.text, doc._.redacted
    spans = {each[:2]: each.label for each in get_identifiers(doc)}
    position = redacted_position = 0
    for each in doc._.replacements:
        assert spans.pop((each["start"], each["end"])) == each["label"]
        assert text[position : each["start"]] == redacted[redacted_position : each["redacted_start"]]
        position, redacted_position = each["end"], each["redacted_end"]
        old, new = text[each["start"] : position], redacted[each["redacted_start"] : redacted_position]
        assert not essence(old) or (new != old and (essence(new) != essence(old) or new[0] == "["))
    assert text[position:] == redacted[redacted_position:]
    may_stay = {"safe-harbor": {"AGE", "DATE", "STATE"}, "surrogate": {"AGE"}}.get(policy, set())
    assert set(spans.values()) <= may_stay
    assert policy != "mask" or len(redacted) == len(text)


@pytest.mark.parametrize("policy", POLICIES)
def test_a_span_under_two_labels_never_stays(policy):
    doc = make_doc(redactor(policy), "from ⟦STATE|West Virginia⟧, aged ⟦AGE|45⟧")
    doc.spans["phi"].extend([Span(doc, 2, 3, "PATIENT"), Span(doc, 5, 6, "IDNUM")])
    redacted = redactor(policy)(doc)._.redacted
    assert "Virginia" not in redacted and "45" not in redacted


def test_an_error_leaves_no_text_and_quotes_none(monkeypatch):
    nlp = spacy.blank("en")
    component = nlp.add_pipe("redactor")
    doc = nlp(make_doc(nlp, "⟦PATIENT|Zelda⟧ fell"))
    monkeypatch.setattr(component, "_policy", lambda note: int(note.text))
    with pytest.raises(ValueError, match="no redacted text") as error:
        nlp(doc)
    assert doc._.redacted is doc._.replacements is error.value.__context__ is None
    assert "Zelda" not in "".join(traceback.format_exception(error.value))


@pytest.mark.parametrize(
    ("context", "message"),
    [
        ({"knwon": ["Zelda"]}, "Choose from: patient"),
        ({"date": "Zelda"}, "2024-03-31"),
        ({"patient": ["Zelda"]}, "text"),
    ],
)
def test_a_bad_context_is_an_error_that_does_not_quote_it(context, message):
    with pytest.raises(ValueError, match=message) as error:
        redact("tags", "fell", **context)
    assert "Zelda" not in str(error.value) and error.value.__context__ is None


def test_each_doc_has_its_own_context_and_it_survives_a_docbin():
    nlp = redactor("tags")
    first, second = nlp.make_doc("a"), nlp.make_doc("b")
    first._.context["patient"] = "p1"
    second._.context = {"date": date(2024, 3, 31)}
    stored = DocBin().from_bytes(DocBin(docs=[first, second], store_user_data=True).to_bytes())
    assert [doc._.context for doc in stored.get_docs(nlp.vocab)] == [{"patient": "p1"}, {"date": "2024-03-31"}]


def test_mask_keeps_the_length_and_the_lines():
    assert redact("mask", "⟦PATIENT|Ann\r\nLe\u200be⟧ on ⟦DATE|3/4⟧") == "***\r\n**** on ***"


@pytest.mark.parametrize(
    ("names", "numbers"),
    [
        ("Smith|John A. Smith|SMITH, JOHN|john|J. Smith|JS|Jóhn", [1] * 7),
        ("John Smith|Mary Smith|Mary|John|Ann", [1, 2, 2, 1, 3]),
        ("Mary|John Smith|Mary Jones|Jones", [1, 2, 1, 1]),
        ("Maria del Carmen Garcia de Lopez|Maria|Lopez", [1, 1, 1]),
        ("Maria Diaz|Mario Diaz", [1, 2]),
    ],
)
def test_numbered_gives_a_person_one_number(names, numbers):
    marked = "; ".join(f"⟦PATIENT|{name}⟧" for name in names.split("|"))
    assert redact("numbered", marked) == "; ".join(f"[PATIENT-{number}]" for number in numbers)


def test_numbered_tells_spouses_by_their_titles_and_counts_each_label_apart():
    marked = "⟦PATIENT|John Roe⟧ ⟦PATIENT|Mary Roe⟧ Mrs. ⟦PATIENT|Roe⟧ Mr. ⟦PATIENT|Roe⟧ Dr. ⟦DOCTOR|Roe⟧"
    assert redact("numbered", marked) == "[PATIENT-1] [PATIENT-2] Mrs. [PATIENT-2] Mr. [PATIENT-1] Dr. [DOCTOR-1]"


def test_numbered_sees_through_formats():
    marked = "⟦DATE|3/4/21⟧ ⟦DATE|3/5/21⟧ ⟦DATE|March 4, 2021⟧ ⟦PHONE|(208) 555-0111⟧ ⟦PHONE|208.555.0111⟧"
    assert redact("numbered", marked) == "[DATE-1] [DATE-2] [DATE-1] [PHONE-1] [PHONE-1]"
    marked = "⟦FAX|+1 208 555 0111⟧ ⟦FAX|208-555-0111⟧ ⟦IDNUM|0048291⟧ ⟦IDNUM|48291⟧"
    assert redact("numbered", marked) == "[FAX-1] [FAX-1] [IDNUM-1] [IDNUM-1]"


@pytest.mark.parametrize(
    ("marked", "redacted"),
    [
        ("⟦STATE|Indiana⟧, ⟦STATE|PA⟧", "[CITY], PA"),
        ("⟦STATE|Washington⟧ ⟦STATE|DC⟧ and ⟦STATE|Ohio⟧", "[CITY] DC and Ohio"),
        ("⟦STATE|Oregon⟧, ⟦STATE|Wisconsin⟧", "[CITY], Wisconsin"),
        ("⟦STATE|Ohio⟧ and ⟦STATE|Utah⟧", "Ohio and Utah"),
        ("⟦STATE|Ohio⟧, ⟦STATE|Iowa⟧ and ⟦STATE|Utah⟧", "Ohio, Iowa and Utah"),
    ],
)
def test_safe_harbor_removes_a_town_that_is_named_like_a_state(marked, redacted):
    assert redact("safe-harbor", marked) == redacted


@pytest.mark.parametrize(
    ("age", "year"),
    [
        ("Had polio at age ⟦AGE|3⟧", "[DATE]"),
        ("Deaf since the age of ⟦AGE|2⟧", "[DATE]"),
        ("Has a ⟦AGE|1⟧-year-old great-grandchild", "[DATE]"),
        ("A ⟦AGE|4⟧-year-old girl", "2022"),
    ],
)
def test_only_the_patients_present_age_tells_the_century(age, year):
    assert redact("safe-harbor", f"DOB: ⟦DATE|03/04/22⟧. {age}").startswith(f"DOB: {year}.")


@pytest.mark.parametrize(
    ("label", "cases"),
    [
        ("AGE", {"89": "89", "eighty-nine": "eighty-nine", "80s": "80s", "4-1/2": "4-1/2", "eighties": "eighties"}),
        ("AGE", dict.fromkeys(["90", "104", "ninety-three", "90s", "nineties", "a hundred and one"], "[90 or older]")),
        ("AGE", dict.fromkeys(["nonagenarian", "45 Smith", "88-92", "9O"], "[AGE]")),
        ("DATE", dict.fromkeys(["2019", "03/14/2019", "14-Mar-19", "2019-03-14T04:25:00Z", "20190314"], "2019")),
        ("DATE", dict.fromkeys(["March of 2019", "Thu, March 14th, 2019", "spring 2019", "'19", "3/2019"], "2019")),
        ("DATE", {"2015-2018": "2015-2018", "3/4/2015 to 5/6/2018": "2015-2018", "1/2/58": "1958"}),
        ("DATE", dict.fromkeys(["3/14", "March 14", "March 3-15", "Monday", "Christmas 2019", "031419"], "[DATE]")),
        ("DATE", dict.fromkeys(["2/30/2019", "13/13/2019", "Smith 2019", "1231", "3/4/2019/5"], "[DATE]")),
        ("DATE", {"1936": "[90 or older]", "6/15/1936": "[90 or older]", "6/16/1936": "1936", "1/2/35": "[DATE]"}),
        ("STATE", {"OH": "OH", "new mexico": "new mexico", "Calif": "Calif", "Dayton": "[STATE]"}),
        ("ZIP", {"45419": "[ZIP]"}),
    ],
)
def test_safe_harbor(label, cases):
    assert {value: redact("safe-harbor", f"⟦{label}|{value}⟧") for value in cases} == cases


@pytest.mark.parametrize("label", sorted(set(I2B2_LABELS) - {"AGE", "DATE", "STATE"}))
def test_safe_harbor_removes_every_other_label(label):
    assert redact("safe-harbor", f"⟦{label}|Ohio⟧ ⟦{label}|2019⟧") == f"[{label}] [{label}]"


@pytest.mark.parametrize(
    ("marked", "context", "year_stays"),
    [
        ("seen ⟦DATE|3/4/24⟧", {}, True),
        ("DOB: ⟦DATE|3/4/24⟧", {}, False),
        ("DOB: ⟦DATE|3/4/24⟧, ⟦AGE|2⟧ yo", {}, True),
        ("DOB: ⟦DATE|3/4/24⟧, ⟦AGE|102⟧ yo, great-grandson ⟦AGE|2⟧", {}, False),
        ("⟦DATE|3/4/24⟧, ⟦AGE|102⟧ yo", {}, False),
        ("DOB: ⟦DATE|3/4/24⟧, great-grandson is ⟦AGE|2⟧", {}, False),
        ("DOB: ⟦DATE|3/4/24⟧, a ⟦AGE|27⟧-month-old", {}, True),
        ("Name DOB Unit\nRoe ⟦DATE|3/4/24⟧", {}, False),
        ("DOB: ⟦DATE|3/4/24⟧", {"birth_date": "2024-03-04"}, True),
        ("⟦DATE|3/4/24⟧", {"birth_date": date(1924, 3, 4)}, False),
    ],
)
def test_safe_harbor_doubts_the_century_of_a_birth(marked, context, year_stays):
    assert ("2024" in redact("safe-harbor", marked, **context)) == year_stays


def test_safe_harbor_takes_a_far_future_for_the_century_before():
    assert redact("safe-harbor", "⟦DATE|3/4/28⟧ ⟦DATE|3/4/27⟧") == "[DATE] 2027"


@pytest.mark.parametrize("policy", ["safe-harbor", "surrogate"])
def test_hours_and_days_of_age_are_not_years(policy):
    assert redact(policy, "⟦AGE|96⟧-hour-old, ⟦AGE|100⟧ days of life") == "96-hour-old, 100 days of life"


def test_a_programs_own_context_extension_is_left_alone():
    nlp = redactor("tags")
    doc = make_doc(nlp, "⟦PATIENT|Zelda⟧ fell")
    Doc.set_extension("context", default="inpatient", force=True)
    try:
        doc._.context = "outpatient"
        assert nlp(doc)._.redacted == "[PATIENT] fell"
        doc._.context = {"ward": 4, "known": ["Zelda"]}
        assert context_of(doc) == {"known": ["Zelda"]}
    finally:
        Doc.remove_extension("context")
        register_extensions()


@given(st.dates(date(1900, 1, 1), date(1960, 1, 1)), st.sampled_from(["2026-06-15", "2031-01-01"]))
def test_a_birth_year_goes_from_the_ninetieth_birthday(born, as_of):
    nlp = redactor("safe-harbor", as_of=as_of)
    is_old = f"{born.year + 90}{born:-%m-%d}" <= as_of
    assert nlp(make_doc(nlp, f"⟦DATE|{born:%m/%d/%Y}⟧"))._.redacted == ("[90 or older]" if is_old else str(born.year))


def test_as_of_is_today_by_default():
    nlp = redactor("safe-harbor", as_of=None)
    old, young = (date.today() - timedelta(90 * 365.25 + days) for days in (5, -5))
    assert nlp(make_doc(nlp, f"⟦DATE|{old}⟧ ⟦DATE|{young}⟧"))._.redacted == f"[90 or older] {young.year}"


def test_safe_harbor_removes_a_state_that_is_also_a_name():
    assert redact("safe-harbor", "⟦PATIENT|Georgia Roe⟧. ⟦STATE|Georgia⟧ fell") == "[PATIENT]. [STATE] fell"
