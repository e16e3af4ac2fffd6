"""The coding paper's model inside `icd_coder`."""

from collections import Counter

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Span
from thinc.api import Adam, fix_random_seed
from tiny_corpora import CONDITIONS, coded_notes

from spacy_clinical.corpora.coded import CodedNote, to_example
from spacy_clinical.icd.codes import is_procedure
from spacy_clinical.icd.lexicon import SENTENCE_END, SENTENCE_START, Lexicon, percentile, sentence_words
from spacy_clinical.icd.note import MaskedNote
from spacy_clinical.text.spans import Identifier

MODEL = {"@architectures": "spacy_clinical.ClosedHAN.v1", "word_width": 24, "hidden_width": 12, "all_words": True}


def make(notes, steps=0, **model):
    fix_random_seed(0)
    nlp = spacy.blank("en")
    nlp.add_pipe("icd_coder", config={"model": MODEL | model})
    examples = [to_example(nlp, note) for note in notes]
    nlp.initialize(lambda: examples)
    optimizer = Adam(0.02)
    for _ in range(steps):
        nlp.update(examples, sgd=optimizer)
    return nlp


def assigned(nlp, text):
    return sorted(each["code"] for each in nlp(text)._.icd_codes)


@pytest.fixture(scope="module")
def coder():
    return make(coded_notes("train"), steps=60)


def test_it_learns_diagnoses_and_procedures_and_reloads(coder, tmp_path):
    coder.to_disk(tmp_path)
    loaded = spacy.load(tmp_path)
    assert loaded.get_pipe("icd_coder").labels == tuple(sorted(CONDITIONS))
    for note in coded_notes("train"):
        assert assigned(loaded, note.text) == sorted(note.codes)
        assert loaded(note.text).cats == coder(note.text).cats
    assert loaded.evaluate([to_example(loaded, note) for note in coded_notes("train")])["icd_micro_f"] == 1


def test_the_benchmarks_measures_reach_nlp_evaluate(coder, tmp_path):
    coder.to_disk(tmp_path)
    nlp = spacy.load(tmp_path, config={"components.icd_coder.scorer": {"@scorers": "spacy_clinical.mimic_scorer.v1"}})
    notes = (note._replace(codes=(*note.codes, "Z99.2")) for note in coded_notes("train"))
    scores = nlp.evaluate([to_example(nlp, note) for note in notes])
    # Each note has two codes that are found, and one that the model lacks.
    expected = {"micro_f": 0.8, "f1_micro": 0.8, "f1_procedure": 1, "f1_macro_edin": 5 / 6, "map": 2 / 3, "p_at_5": 0.4}
    assert {name: scores[f"icd_{name}"] for name in expected} == pytest.approx(expected)


def test_a_misspelt_word_passes_as_the_nearest_known_one(coder):
    assert (
        coder("We note the astma. We note the apendectomy.").cats
        == coder("We note the asthma. We note the appendectomy.").cats
    )


def test_evidence_points_past_sentences_that_have_no_word(coder):
    text = "120/80.\n\n12.\n\nWe note the gout."
    (evidence,) = coder(text)._.icd_codes[0]["evidence"]
    assert text[evidence["start"] : evidence["end"]] == "We note the gout."


@pytest.mark.parametrize("text", ["", " \n", "120/80"])
def test_a_note_with_no_word_gets_no_code(coder, text):
    assert assigned(coder, text) == []


def test_codes_stay_as_written():
    codes = ("003.0", "00.30", "E849", "V10.3", "0016070", "B020")
    assert make([CodedNote("1", "Seen today", codes)]).get_pipe("icd_coder").labels == tuple(sorted(codes))
    assert [code for code in codes if is_procedure(code)] == ["00.30", "0016070", "B020"]


def test_a_terminology_describes_the_codes():
    notes = [CodedNote("1", "Gout today", ("M109",))]
    nlp = make(notes, steps=10, terminology={"@misc": "spacy_clinical.ICD10CM.v1"})
    (code,) = nlp("Gout today")._.icd_codes
    assert (code["code"], code["system"], code["description"]) == ("M10.9", "ICD-10-CM", "Gout, unspecified")


def test_the_notes_words_are_saved_only_when_asked_for():
    notes = [CodedNote(str(number), f"Quillfeather has gout, day {number}", ("M10.9",)) for number in range(4)]
    assert b"quillfeather" in make(notes).to_bytes()
    assert b"quillfeather" not in make(notes, all_words=False).to_bytes().lower()


def test_a_marked_identifier_is_never_saved():
    nlp = spacy.blank("en")
    nlp.add_pipe("icd_coder", config={"model": MODEL})
    example = to_example(nlp, CodedNote("1", "Quillfeather has gout", ("M10.9",)))
    example.reference.spans["phi"] = [Span(example.reference, 0, 1, "PATIENT")]
    nlp.initialize(lambda: [example])
    assert b"gout" in nlp.to_bytes()
    assert b"quillfeather" not in nlp.to_bytes().lower()


def test_outputs_can_start_at_the_codes_frequencies():
    notes = [CodedNote(str(number), "Seen", ("I10", "R05.9") if number == 0 else ("I10",)) for number in range(9)]
    assert make(notes, prior_bias=True)("Seen").cats == pytest.approx({"I10": 0.95, "R05.9": 0.15}, abs=0.03)


@pytest.mark.parametrize(
    ("note", "cause"), [(CodedNote("1", "Seen", ()), "no codes"), (CodedNote("1", "12", ("I10",)), "no words")]
)
def test_notes_that_teach_nothing_are_refused(note, cause):
    with pytest.raises(ValueError, match=cause):
        make([note])


def test_preprocessing_and_truncation():
    lexicon = Lexicon(["gout", "no", "mg", "today"], max_sentences=2, max_words=3)
    sentences, inputs = lexicon.encode(MaskedNote("No GOUT, 25 mg today.\n\n120/80\n\nToday!\n\nGout.", []))
    assert sentences == [0, 2]
    assert inputs.words.tolist() == [SENTENCE_START, 4, 3, 5, SENTENCE_END, SENTENCE_START, 6, SENTENCE_END]
    assert inputs.lengths.tolist() == [5, 3]


def test_letters_and_digits_stay_one_word():
    note = MaskedNote("B12 and T2DM, 250mg Ito's L4-5", [Identifier(20, 23, "PATIENT")])
    assert sentence_words(note) == {0: ["b12", "and", "t2dm", "250mg", "s", "l4"]}


def test_lengths_are_cut_at_the_training_notes_95th_percentile():
    notes = [CodedNote("", "word " * length, ("I10",)) for length in range(1, 41)]
    lexicon = make(notes).get_pipe("icd_coder").model.attrs["lexicon"]
    assert (lexicon["max_sentences"], lexicon["max_words"]) == (1, 38)


@given(st.lists(st.integers(0, 30), min_size=1), st.sampled_from([0.25, 0.5, 1.0]))
def test_a_percentile_is_the_least_value_that_covers_its_share(values, share):
    cut = percentile(Counter(values), share)
    assert sum(value < cut for value in values) < share * len(values) <= sum(value <= cut for value in values)
