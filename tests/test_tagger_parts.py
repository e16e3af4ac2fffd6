import numpy
import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.training import Example

from spacy_clinical.deid.findings import with_safety_net
from spacy_clinical.deid.patterns import find_patterns
from spacy_clinical.deid.repeats import find_repeats
from spacy_clinical.deid.scorer import score_identifiers
from spacy_clinical.deid.tags import allowed_tags, decode
from spacy_clinical.deid.windows import TokenizedNote, cut_windows
from spacy_clinical.text.spans import Identifier, merge_overlaps, set_identifiers

BLANK = spacy.blank("en", config={"nlp": {"tokenizer": {"@tokenizers": "spacy_clinical.Tokenizer.v1"}}})
LABELS = ["PATIENT", "DOCTOR"]


@given(st.lists(st.integers(1, 9), max_size=300), st.integers(0, 12), st.integers(9, 60))
def test_windows_fit_and_their_cores_hold_each_token_once(costs, margin, core):
    size = core + 2 * margin
    windows = cut_windows(None, costs, size=size, margin=margin)
    assert [index for each in windows for index in range(each.start, each.end)[each.core]] == list(range(len(costs)))
    for window in windows:
        assert sum(costs[window.start : window.end]) <= size
        assert window.start == 0 or sum(costs[window.start :][: window.core.start]) > margin - 9


def test_a_word_split_between_labels_is_removed():
    marginals = numpy.array([[1, 0, 0, 0, 0], [0.4, 0.32, 0, 0.28, 0], [0.45, 0, 0.25, 0, 0.3], [0.6, 0, 0.4, 0, 0]])
    found = decode(TokenizedNote("saw Ann Lee."), marginals, LABELS, threshold=0.3)
    assert [each[:3] for each in found] == [(4, 11, "DOCTOR")]


def test_a_blank_line_ends_an_identifier():
    marginals = numpy.array([[0, 1, 0, 0, 0], [0, 0, 1, 0, 0]])
    assert len(decode(TokenizedNote("Ann\r\nLee"), marginals, LABELS, threshold=0.5)) == 1
    assert len(decode(TokenizedNote("Ann\n\nLee"), marginals, LABELS, threshold=0.5)) == 2


def test_unannotated_tokens_may_take_any_tag():
    example = Example.from_dict(BLANK.make_doc("saw Ann today"), {"entities": ["O", "U-DOCTOR", None]})
    allowed = allowed_tags(TokenizedNote("saw Ann today"), example.reference, LABELS)
    assert allowed.astype(int).tolist() == [[1, 0, 0, 0, 0], [0, 0, 0, 1, 0], [1, 1, 1, 1, 1]]


@pytest.mark.parametrize(
    ("label", "value"),
    [
        ("EMAIL", "a.b+c@mail.example.org"),
        ("URL", "https://example.org/p?id=7"),
        ("IPADDR", "192.0.2.17"),
        ("IPADDR", "2001:db8::5:1f"),
        ("SSN", "000\u201112\u20113456"),
        ("PHONE", "(208) 555-0111"),
        ("PHONE", "208.555.0111"),
        ("PHONE", "+1 208 555 0111"),
        ("EMAIL", "ada dot q at example dot org"),
        ("IDNUM", "80417726"),
        ("DATE", "31/12/1999"),
        ("DATE", "2031-02-09"),
    ],
)
def test_patterns_take_the_value_alone(label, value):
    assert list(find_patterns(f"at:{value}. Ok")) == [Identifier(3, 3 + len(value), label)]


@pytest.mark.parametrize(
    "text",
    ["150-450", "7.35/41/92", "12:30:45", "BP 120/80", "5/5/5", "1.2.3", "10-20-30 mg", "2400000 units", "0.0000125"],
)
def test_patterns_leave_measurements(text):
    assert not list(find_patterns(text))


def test_a_name_repeats_unless_the_network_is_sure_that_it_is_a_word():
    note = TokenizedNote("Will fell. will too. We will see")
    repeats = find_repeats(note, [Identifier(0, 4, "PATIENT", 0.99)], [0.99, 0, 0, 0.05, 0, 0, 0, 0.0001, 0])
    assert [each.start for each in repeats] == [0, 11]


def test_findings_that_meet_inside_a_word_are_one():
    note = TokenizedNote("dino2015 in Reno,2015")
    found = [Identifier(*each) for each in [(0, 4, "USERNAME"), (4, 8, "DATE"), (12, 17, "CITY"), (17, 21, "DATE")]]
    joined = merge_overlaps(with_safety_net(note, found, numpy.zeros(len(note.tokens))))
    assert joined == [Identifier(0, 8, "USERNAME"), *found[2:]]


def test_scorer_counts_words_whatever_the_label():
    example = Example(*(BLANK.make_doc("Ann Lee, 92yo, has gout") for _ in range(2)))
    set_identifiers(example.reference, [Identifier(0, 7, "PATIENT"), Identifier(9, 11, "AGE")])
    set_identifiers(example.predicted, [Identifier(0, 3, "CITY"), Identifier(9, 11, "AGE"), Identifier(15, 23, "CITY")])
    scores = score_identifiers([example])
    assert (scores["phi_word_r"], scores["phi_word_p"]) == pytest.approx((2 / 3, 2 / 4))
    assert scores["phi_strict_f"] == pytest.approx(0.4)
    assert scores["phi_word_per_type"]["PATIENT"] == {"r": 0.5, "words": 2}


@pytest.mark.parametrize(
    ("date", "more", "kept"),
    [
        ("June 10", ", 12 and 14", "."),
        ("June 10, 17", ", 24", ". Then rest."),
        ("3/4", ",5,6", ""),
        ("May 1st", " & 2nd", ", then home"),
        ("3/4", "", ", 5 mg daily"),
        ("3/4", "", ", 5.5."),
        ("June 10", "", ", 8."),
        ("3/4/21", "", ", 25."),
    ],
)
def test_the_later_days_of_a_list_go_with_its_first(date, more, kept):
    note = TokenizedNote(date + more + kept)
    found = with_safety_net(note, [Identifier(0, len(date), "DATE")], numpy.zeros(len(note.tokens)))
    assert [each[:3] for each in merge_overlaps(found)] == [(0, len(date + more), "DATE")]
