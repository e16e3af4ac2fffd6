import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

from spacy_clinical.text.sections import SECTIONS, find_sections
from spacy_clinical.text.sentences import MAX_SENTENCE_TOKENS, split_sentences
from spacy_clinical.text.tokenizer import find_tokens, plain

BLANK = spacy.blank("en", config={"nlp": {"tokenizer": {"@tokenizers": "spacy_clinical.Tokenizer.v1"}}})
MESSY = st.text() | st.text(alphabet="aB1 .,:-\n\r\t\xa0\u200b\u0301\x1c😀", max_size=300)


@given(MESSY)
def test_is_lossless(text):
    assert BLANK(text).text == text


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("MRN:12345", ["MRN", ":", "12345"]),
        ("3/4/2020,Dr", ["3", "/", "4", "/", "2020", ",", "Dr"]),
        ("92yo", ["92", "yo"]),
        ("seenDr.McCoy", ["seen", "Dr", ".", "McCoy"]),
        ("Mun\u0303oz Ko\u200bwal", ["Mun\u0303oz", "Ko\u200bwal"]),
        ("a  b\n-----", ["a", " ", "b", "\n", "-----"]),
    ],
)
def test_splits_glued_identifiers(text, words):
    assert [token.text for token in BLANK(text)] == words


@pytest.mark.parametrize("unit", ["a", "7", "(", "(.", "\u0301"])
def test_a_huge_run_gives_small_tokens(unit):
    assert max(len(token) for token in BLANK(unit * 50_000)) <= 40


def test_plain_drops_what_could_hide_a_name():
    assert [plain(word) for word in ("Mu\xf1oz", "Ko\u200bwal", "\u2011", "\u200b")] == ["Munoz", "Kowal", "-", "?"]


@given(st.text() | st.text(alphabet="a\xb4\xaf\ufdfa"))
def test_a_plain_token_is_one_word(text):
    assert all(plain(token.text) and " " not in plain(token.text) for token in find_tokens(text))


def test_broken_unicode_is_refused_without_quoting_it():
    with pytest.raises(ValueError, match="not valid Unicode") as error:
        BLANK("Zelda \ud800")
    assert "Zelda" not in repr(error.value)


@given(MESSY)
def test_sentences_hold_each_token_once(text):
    tokens = find_tokens(text)
    sentences = split_sentences(text, tokens)
    assert [index for sentence in sentences for index in sentence] == list(range(len(tokens)))
    assert all(0 < len(sentence) <= MAX_SENTENCE_TOKENS for sentence in sentences)


def read(text):
    tokens = find_tokens(text)
    sentences = split_sentences(text, tokens)
    sections = find_sections(text, tokens, sentences)
    return [
        (text[tokens[sentence[0]].start : tokens[sentence[-1]].end], SECTIONS[section])
        for sentence, section in zip(sentences, sections, strict=True)
    ]


def test_a_wrapped_line_continues_and_a_list_item_does_not():
    text = "Seen by Dr. Lee for E. coli. She has no history of any\nheart failure\n- gout\n- asthma"
    assert [sentence for sentence, _ in read(text)] == [
        "Seen by Dr. Lee for E. coli.",
        "She has no history of any\nheart failure",
        "- gout",
        "- asthma",
    ]


def test_sections_follow_headings():
    text = "FH: gout.\n\nFeels well.\nFAMILY HISTORY\nAssessment:\nAsthma.\n\nEczema."
    assert [section for _, section in read(text)] == ["family", "none", "family", *["assessment"] * 3]
