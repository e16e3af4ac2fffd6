import pickle
import random
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jellyfish import jaro_winkler_similarity

from spacy_clinical.text import nearest
from spacy_clinical.text.nearest import NearestWord


def brute_force(vocabulary, word):
    similarities = [jaro_winkler_similarity(word, other) for other in vocabulary]
    return similarities.index(max(similarities)) if any(similarities) else None


@pytest.mark.parametrize(
    ("word", "index"), [("pnuemonia", 1), ("diabetis", 2), ("pneumonitis", 0), ("777", None), ("", None)]
)
def test_a_misspelling_finds_its_word(word, index):
    assert NearestWord(["pneumonitis", "pneumonia", "diabetes", ""])(word) == index


def test_ties_go_to_the_earliest():
    assert NearestWord(["zzz", "coughs", "coughy", "coughs"])("cough") == 1
    # Both score 5/6, but the later one has the higher bound.
    assert jaro_winkler_similarity("abcd", "xbcd") == jaro_winkler_similarity("abcd", "badc")
    assert NearestWord(["xbcd", "badc"])("abcd") == 0


# "á" shares a bin with "a". The rest join into one character: a mark, CR LF, Hangul letters and flags.
@pytest.mark.parametrize(
    "alphabet", ["ab", "abcdef", "abá\u0301\r\n\u1100\u1161\U0001f1f5", st.characters(codec="utf-8")]
)
@given(data=st.data())
def test_it_equals_brute_force(alphabet, data):
    words = st.text(alphabet, max_size=9)
    vocabulary = data.draw(st.lists(words, max_size=30))
    find = NearestWord(vocabulary)
    for word in data.draw(st.lists(words, min_size=3, max_size=3)):
        assert find(word) == brute_force(vocabulary, word)


@pytest.mark.parametrize("length", [255, 256, 257, 600])
def test_long_words_do_not_overflow_the_counts(length):
    assert NearestWord(["a" * 100, "a" * length + "b"])("a" * length) == 1
    assert NearestWord(["a" * 100, "a" * length])("a" * 250) == 1


def test_few_words_are_compared_and_only_once(monkeypatch):
    rng = random.Random(0)
    vocabulary = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(4, 12))) for _ in range(5000)]
    calls = []
    monkeypatch.setattr(nearest, "jaro_winkler_similarity", lambda *w: calls.append(w) or jaro_winkler_similarity(*w))
    find = NearestWord(vocabulary)
    assert find(vocabulary[77] + "s") == 77
    compared = len(calls)
    assert find(vocabulary[77] + "s") == 77
    assert len(calls) == compared < 20


def test_a_pickle_works_and_holds_no_word_that_was_looked_up():
    find = NearestWord(["fever", "cough"])
    find("okonda")
    data = pickle.dumps(find)
    assert b"okonda" not in data
    assert pickle.loads(data)("couhg") == 1
