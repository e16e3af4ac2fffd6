import ipaddress
import pickle
import re
from datetime import date, datetime

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from marked import KEY, TOKENIZER, make_doc, redact, redactor

from spacy_clinical.deid.policies.words import stand_ins

PATIENTS = st.integers(0, 10**6).map(str)
DAYS = st.dates(date(1950, 1, 1), date(2026, 1, 1))
FORMATS = "%m/%d/%Y|%m-%d-%y|%Y-%m-%d|%Y%m%d|%d-%b-%Y|%d%b%y|%B %d, %Y|%a, %d %b %Y|%Y-%m-%dT04:25:00Z".split("|")
SAMPLE = "⟦PATIENT|Mary Okafor⟧ of ⟦CITY|Dayton⟧, ⟦STATE|OH⟧, ⟦SSN|000-41-7359⟧, seen ⟦DATE|March 4, 2021⟧"


def surrogates(label, *values, patient="p1", **context):
    return redact("surrogate", "|".join(f"⟦{label}|{value}⟧" for value in values), patient=patient, **context).split(
        "|"
    )


def shape(text):
    return re.sub(r"[a-z]", "a", re.sub(r"[A-Z]", "A", re.sub(r"\d", "0", text)))


def test_a_stored_key_gives_the_same_surrogates_in_every_release():
    assert (
        redact("surrogate", SAMPLE, patient="p1") == "Tina Sarkisian of Hartfield, VT, 000-93-5852, seen July 9, 2019"
    )


def test_they_differ_by_patient_and_by_key():
    other = redactor("surrogate", key=KEY + "!")
    with_other_key = other(make_doc(other, SAMPLE, patient="p1"))._.redacted
    assert (
        len({with_other_key, redact("surrogate", SAMPLE, patient="p1"), redact("surrogate", SAMPLE, patient="p2")}) == 3
    )


def test_a_name_keeps_its_form_and_its_stand_in_across_notes():
    ((given_name, family),) = (name.split() for name in surrogates("PATIENT", "Mary Núñez"))
    assert given_name in stand_ins()["female"] and family in stand_ins()["surnames"]
    forms = ["NUNEZ, MARY", "mary", "Nu\u0301n\u0303ez", "Nú\u200bñez Jr."]
    assert surrogates("DOCTOR", *forms) == [
        f"{family}, {given_name}".upper(),
        given_name.lower(),
        family,
        f"{family} Jr.",
    ]
    assert re.fullmatch(rf"[A-LN-Z]\. {family}", surrogates("PATIENT", "M. Nunez")[0])


@given(PATIENTS, st.lists(st.sampled_from(stand_ins()["male"]), min_size=1, max_size=8))
def test_no_word_of_a_name_is_in_its_stand_in(patient, words):
    assert set(surrogates("PATIENT", " ".join(words), patient=patient)[0].split()).isdisjoint(words)


@given(PATIENTS, st.from_regex(r"[A-Za-z0-9]([A-Za-z0-9 /.-]{0,14}[A-Za-z0-9])?", fullmatch=True))
def test_an_id_keeps_its_format_and_changes(patient, value):
    new, recased = surrogates("MEDICALRECORD", value, value.upper(), patient=patient)
    assert shape(new) == shape(value) and new.lower() != value.lower()
    assert recased == new.upper()


def test_initials_with_a_vowel_stay_initials():
    assert re.fullmatch("[B-Z][A-PR-Z]", surrogates("PATIENT", "Ada Quill", "AQ")[1])


def test_a_record_number_is_the_same_without_its_zeros_and_prefix():
    plain, padded, prefixed = surrogates("MEDICALRECORD", "482917", "00482917", "MR-00482917")
    assert padded == f"00{plain}" == prefixed[3:]


def test_the_commonest_given_names_get_given_names():
    male, female = surrogates("PATIENT", "John", "Maria")
    assert male in stand_ins()["male"] and female in stand_ins()["female"]


def test_a_phone_number_is_the_same_in_any_format():
    plain, *others = surrogates("PHONE", "2085550111", "(208) 555-0111", "+1 208.555.0111", "208-555-0111 ext 12")
    area, exchange, line = plain[:3], plain[3:6], plain[6:]
    assert others[:2] == [f"({area}) {exchange}-{line}", f"+1 {area}.{exchange}.{line}"]
    assert re.fullmatch(rf"{area}-{exchange}-{line} ext \d\d", others[2])


@pytest.mark.parametrize(
    ("label", "value", "form"),
    [
        ("HOSPITAL", "St. Luke's Medical Center", r"St\. [A-Z][a-z]+'s Medical Center"),
        ("HOSPITAL", "Lake Park Hospital", r"(?!Lake )\w+ \w+ Hospital"),
        ("HOSPITAL", "General Hospital", r"(?!General)\w+ \w+"),
        ("HOSPITAL", "University Hospital 4 West", r"(?!University)\w+ Hospital \d \w+"),
        ("STREET", "100 Church Street", r"\d{3} (?!Church)\w+ Street"),
        ("STREET", "12 Court St", r"\d\d (?!Court)\w+ St"),
        ("STREET", "PO Box 12", r"PO Box \d\d"),
        ("DOCTOR", "Dr. John Smith's, MD", r"Dr\. \w+ \w+'s, MD"),
        ("HOSPITAL", "UCSF", r"[A-Z]{4}"),
        ("STREET", "2816 Larkspur Drive, Apt 4", r"\d{4} [A-Z][a-z]+ Drive, Apt \d"),
        ("CITY", "SAN ANTONIO", r"[A-Z]+"),
        ("STATE", "oh", r"[a-z]{2}"),
        ("ZIP", "02114-1234", r"0\d{4}-\d{4}"),
        ("EMAIL", "l.brandvold@mail.org", r"[a-z]\.[a-z]+@example\.(com|net|org)"),
        ("URL", "https://www.brandvold.com/p/77", r"https://www\.[a-z]+\.com/[a-z]/\d\d"),
        ("PROFESSION", "Welder", r"[A-Z][a-z ]+"),
        ("AGE", "92", r"90\+"),
        ("AGE", "ninety-three", r"90\+"),
        ("DATE", "Thanksgiving", r"\[DATE\]"),
        ("DATE", "3/4/1930", r"\[DATE\]"),
        ("DATE", "MARCH 4TH, '21", r"[A-Z]+ \d\d?(ST|ND|RD|TH), '\d\d"),
        ("DATE", "the third of May", r"the [a-z-]+ of [A-Z][a-z]+"),
        ("DATE", "3/4/21 - 3/9/21", r"[1-9]\d?/[1-9]\d?/\d\d - [1-9]\d?/[1-9]\d?/\d\d"),
    ],
)
def test_formats_are_kept(label, value, form):
    (new,) = surrogates(label, value)
    assert re.fullmatch(form, new) and new != value


def test_an_ip_address_is_one():
    assert [ipaddress.ip_address(new).version for new in surrogates("IPADDR", "10.0.0.255", "2001:db8::5:1f")] == [4, 6]


def test_an_age_up_to_89_stays():
    assert surrogates("AGE", "89", "two") == ["89", "two"]


@given(PATIENTS, DAYS, DAYS, st.sampled_from(FORMATS), st.sampled_from(FORMATS))
def test_dates_keep_their_intervals_and_spelling_across_notes(patient, first, second, one, other):
    shifts = set()
    for day, form in ((first, one), (second, other)):
        (new,) = surrogates("DATE", day.strftime(form), patient=patient)
        shifted = datetime.strptime(new, form).date()
        assert shifted.strftime(form).replace(" 0", " ") == new.replace(" 0", " ")
        # strptime guesses the century of two digits in its own way.
        shifts.add((day - shifted.replace(year=day.year - (day.year - shifted.year) % 100)).days)
    (shift,) = shifts
    assert 365 < shift < 4 * 365


@given(PATIENTS, st.sampled_from("2019|March|Dec|Monday|fall|winter|3/14|2/29|May 2019|summer 2019|'98".split("|")))
def test_a_part_of_a_date_always_changes(patient, value):
    assert surrogates("DATE", value, patient=patient)[0] not in (value, "[DATE]")


def test_a_date_with_no_year_takes_the_notes():
    full, short = surrogates("DATE", "2/27/2023", "2/27")
    assert full.startswith(f"{short}/")
    assert surrogates("DATE", "2/27", date="2023-03-01") == [short]


@given(PATIENTS)
def test_a_date_with_no_year_keeps_its_place_over_a_new_year(patient):
    full, short, _ = surrogates("DATE", "12/30/2023", "12/30", "1/3/2024", patient=patient)
    assert [int(part) for part in short.split("/")] == [int(part) for part in full.split("/")[:2]]


def test_a_weekday_moves_alike_with_and_without_its_date():
    dated, alone = surrogates("DATE", "Monday, March 4", "Monday")
    assert dated.startswith(alone)


def test_one_doubtful_date_does_not_turn_the_others_round():
    assert surrogates("DATE", "3/4/2021", "19/06", "21-03-08")[0] == surrogates("DATE", "3/4/2021")[0]


def test_a_note_that_puts_the_day_first_is_read_so():
    first, second = (datetime.strptime(new, "%d/%m/%Y") for new in surrogates("DATE", "28/02/2023", "02/03/2023"))
    assert (second - first).days == 2


@pytest.fixture
def key_file(tmp_path, monkeypatch):
    monkeypatch.delenv("SPACY_CLINICAL_KEY", raising=False)
    (tmp_path / "key").write_text(KEY)
    return tmp_path / "key"


def with_key(file):
    nlp = spacy.blank("en", config=TOKENIZER)
    nlp.add_pipe("redactor", config={"policy": "surrogate", "key_file": file and str(file)})
    return nlp


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_key_file_as_editors_save_it(key_file, encoding):
    key_file.write_bytes(f"{KEY}\r\n".encode(encoding))
    nlp = with_key(key_file)
    assert nlp(make_doc(nlp, SAMPLE))._.redacted == redact("surrogate", SAMPLE)


def test_it_refuses_to_run_without_a_good_key(key_file):
    with pytest.raises(ValueError, match="key is missing"):
        with_key(None)
    with pytest.raises(ValueError, match="does not take the key") as error:
        with_key(KEY)
    assert KEY not in str(error.value)
    key_file.write_text("hunter2")
    with pytest.raises(ValueError, match="could be guessed"):
        with_key(key_file)


def test_the_key_is_in_no_save(key_file, tmp_path):
    nlp = with_key(key_file)
    nlp.to_disk(tmp_path / "saved")
    saves = [path.read_bytes() for path in (tmp_path / "saved").rglob("*") if path.is_file()]
    assert not any(KEY.encode() in save for save in [*saves, nlp.to_bytes(), pickle.dumps(nlp)])
    for copy in (spacy.load(tmp_path / "saved"), pickle.loads(pickle.dumps(nlp))):
        assert copy(make_doc(copy, SAMPLE))._.redacted == redact("surrogate", SAMPLE)
    key_file.unlink()
    with pytest.raises(ValueError, match="key_file"):
        spacy.load(tmp_path / "saved")
