import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

from spacy_clinical.text.offsets import to_redacted

BLANK = spacy.blank("en")
REDACTOR = BLANK.add_pipe("redactor")


@st.composite
def docs_with_spans(draw):
    doc = BLANK.make_doc(" ".join(f"w{number}x" for number in range(draw(st.integers(1, 12)))))
    bounds = st.lists(st.integers(0, len(doc)), min_size=2, max_size=2, unique=True).map(sorted)
    spans = draw(st.lists(st.tuples(bounds, st.sampled_from(["DATE", "PATIENT"])), max_size=5))
    doc.spans["phi"] = [spacy.tokens.Span(doc, start, end, label) for (start, end), label in spans]
    return REDACTOR(doc)


@given(docs_with_spans())
def test_covered_words_go_and_the_rest_stay(doc):
    covered = {token.i for span in doc.spans["phi"] for token in span}
    for token in doc:
        if token.i in covered:
            assert token.text not in doc._.redacted
        else:
            start, end = to_redacted(token.idx, token.idx + len(token), doc._.replacements)
            assert doc._.redacted[start:end] == token.text


@given(docs_with_spans())
def test_both_pairs_of_offsets_restore_the_note(doc):
    text = doc._.redacted
    for each in reversed(doc._.replacements):
        start, end = each["redacted_start"], each["redacted_end"]
        assert text[start:end] == f"[{each['label']}]"
        assert to_redacted(each["start"] + 1, each["end"] - 1, doc._.replacements) == (start, end)
        text = text[:start] + doc.text[each["start"] : each["end"]] + text[end:]
    assert text == doc.text


def test_with_no_tagger_there_is_no_text():
    doc = BLANK.make_doc("Zelda has gout.")
    with pytest.raises(ValueError, match="deid_tagger") as error:
        REDACTOR(doc)
    assert doc._.redacted is None
    assert "Zelda" not in str(error.value)


def test_redacts_after_a_span_ruler():
    nlp = spacy.blank("en")
    nlp.add_pipe("span_ruler", config={"spans_key": "phi"}).add_patterns([{"label": "PATIENT", "pattern": "Zelda"}])
    nlp.add_pipe("redactor")
    assert nlp("Zelda has gout.")._.redacted == "[PATIENT] has gout."


def test_an_unknown_policy_lists_the_valid_ones():
    with pytest.raises(ValueError, match="Choose from: tags"):
        spacy.blank("en").add_pipe("redactor", config={"policy": "tag"})
