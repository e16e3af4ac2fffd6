"""The shipped pipeline."""

import subprocess
import sys

import pytest
import simple_icd_10_cm
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.tokens import DocBin

from spacy_clinical.deid.labels import I2B2_LABELS

IDENTIFIERS = ["Cedar", "04/17", "58213907", "Rosalind", "Achterberg", "68", "librarian", "Duluth", "Teodor", "0164"]


def results(doc):
    spans = [(span.start_char, span.end_char, span.label_, span._.phi_score) for span in doc.spans["phi"]]
    return spans, doc._.redacted, doc._.replacements, doc.cats, doc._.icd_codes


def codes(doc):
    return {each["code"] for each in doc._.icd_codes}


def test_redacts_and_codes_a_note(nlp, note):
    doc = nlp(note)
    assert [word for word in IDENTIFIERS if word in doc._.redacted] == []
    for kept in ("She denies chest pain.", "BP 138/84", "Homans sign", "Start Augmentin"):
        assert kept in doc._.redacted
    assert [span.text for span in doc.ents] == [span.text for span in doc.spans["phi"]]
    assert codes(doc) == {"J18.9", "E11.42", "I10"}
    (hypertension,) = (each for each in doc._.icd_codes if each["code"] == "I10")
    assert hypertension == {
        "code": "I10",
        "system": "ICD-10-CM",
        "edition": "2026-04",
        "description": "Essential (primary) hypertension",
        "score": doc.cats["I10"],
        "flags": [],
        "evidence": [{"start": note.index("HTN"), "end": note.index("HTN") + 3}],
    }
    assert nlp.get_pipe("deid_tagger").labels == I2B2_LABELS


WORDS = "Mr. Okafor has no asthma gout left knee pain with Maria 3/4/21 diabetes resolved".split()
WORDS += [*",.:\né\xb4😀\0", "\n\n", "-----"]


@settings(max_examples=40)
@given(st.lists(st.sampled_from(WORDS), max_size=40).map(" ".join) | st.text())
def test_codes_are_billable_and_their_evidence_holds_no_identifier(nlp, text):
    doc = nlp(text)
    assert all(map(simple_icd_10_cm.is_leaf, doc.cats))
    for code in doc._.icd_codes:
        assert code["evidence"]
        for quote in code["evidence"]:
            assert 0 <= quote["start"] < quote["end"] <= len(text)
            assert all(quote["end"] <= each["start"] or each["end"] <= quote["start"] for each in doc._.replacements)


@pytest.mark.parametrize("text", ["", " \n", "..."])
def test_an_empty_note_gives_nothing(nlp, text):
    assert results(nlp(text)) == ([], text, [], {}, [])


def test_a_patient_named_for_a_disease_does_not_get_it(nlp):
    assert codes(nlp("Mr. Parkinson is seen for gout.")) == {"M10.9"}


def test_the_last_line_of_a_long_note_counts(nlp):
    filler = "The dressing was changed and the patient walked in the hall.\n" * 1900
    doc = nlp(f"{filler}Assessment: hypothyroidism. Discussed with her son Evander Whitlock.")
    assert doc._.redacted.endswith("Discussed with her son [PATIENT].")
    assert "E03.9" in codes(doc)


def test_a_note_past_the_limit_is_an_error_and_is_not_cut(nlp):
    with pytest.raises(ValueError, match="exceeds maximum") as error:
        nlp("Zelda " * 200_000)
    assert "Zelda" not in str(error.value)


def test_a_result_does_not_depend_on_its_batch(nlp, note):
    texts = [note, "", "Ms. Ito has gout.", note * 3]
    assert [results(doc) for doc in nlp.pipe(texts)] == [results(nlp(text)) for text in texts]


def test_results_survive_a_docbin_and_stay_small(nlp, note):
    doc = nlp(note)
    stored = DocBin(docs=[doc], store_user_data=True).to_bytes()
    (loaded,) = DocBin(store_user_data=True).from_bytes(stored).get_docs(spacy.blank("en").vocab)
    assert results(loaded) == results(doc)
    assert len(stored) < 10 * len(note)


def test_a_save_gives_the_same_results_and_holds_no_note(nlp, note, tmp_path):
    expected = results(nlp(note))
    nlp.to_disk(tmp_path)
    assert "Achterberg" not in (tmp_path / "vocab/strings.json").read_text()
    assert results(spacy.load(tmp_path)(note)) == expected


@pytest.mark.parametrize("sourced", [["deid_tagger"], ["icd_coder"], []])
def test_a_save_drops_notes_only_where_one_of_our_components_is(nlp, sourced):
    other = spacy.blank("en")
    for name in sourced:
        other.add_pipe(name, source=nlp)
    other("Mrs. Oglethorpe has gout.")
    assert (b"Oglethorpe" in other.to_bytes()) == (not sourced)


def test_a_memory_zone_frees_the_note():
    # The shared pipeline remembers the names in other tests' notes.
    nlp = spacy.load("en_clinical_icd_deid")
    with nlp.memory_zone():
        assert nlp("Mrs. Vandersloot has gout.")._.redacted == "Mrs. [PATIENT] has gout."
    assert "Vandersloot" not in nlp.vocab.strings


def test_works_with_the_stock_tokenizer_after_other_components(nlp, note, tmp_path):
    other = spacy.blank("en")
    other.add_pipe("entity_ruler").add_patterns([{"label": "KIN", "pattern": "son Teodor"}])
    other.add_pipe("deid_tagger", source=nlp)
    other.add_pipe("redactor")
    other.add_pipe("icd_coder", source=nlp)
    other.to_disk(tmp_path)
    for pipeline in (other, spacy.load(tmp_path)):
        doc = pipeline(note)
        assert [word for word in IDENTIFIERS if word in doc._.redacted] == []
        assert {"KIN", "PATIENT"} <= {entity.label_ for entity in doc.ents}
        assert codes(doc) == codes(nlp(note))


def test_the_coder_works_alone_and_keeps_other_categories(nlp):
    doc = spacy.blank("en")("Assessment: gout.")
    doc.cats["URGENT"] = 0.9
    assert codes(nlp.get_pipe("icd_coder")(doc)) == {"M10.9"}
    assert doc.cats["URGENT"] == 0.9


def test_redacts_only_and_takes_settings(nlp, note):
    redacting = spacy.load("en_clinical_icd_deid", exclude=["icd_coder"], config={"components.redactor.policy": "tags"})
    assert redacting(note)._.redacted == nlp(note)._.redacted
    assert redacting(note)._.icd_codes is None


def test_damaged_weights_fail_closed(note):
    damaged = spacy.load("en_clinical_icd_deid", exclude=["icd_coder"])
    damaged.get_pipe("deid_tagger").model.layers[0].shims[0]._model.output.bias.data[0] = float("nan")
    with pytest.raises(ValueError, match="not numbers"):
        damaged(note)


WORKERS = """
import multiprocessing, sys
import spacy, torch

def results(doc):
    return [span.text for span in doc.spans["phi"]], doc._.redacted, doc._.icd_codes

if __name__ == "__main__":
    multiprocessing.set_start_method(sys.argv[1])
    torch.set_num_threads(2)  # A forked child can only deadlock if its parent ran several threads.
    nlp = spacy.load("en_clinical_icd_deid")
    texts = [sys.argv[2], "", "Ms. Ito has gout.", sys.argv[2] * 2]
    expected = [results(nlp(text)) for text in texts]
    assert [results(doc) for doc in nlp.pipe(texts, n_process=2, batch_size=1)] == expected
"""


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_two_processes_agree_with_one_after_a_first_call(method, note, tmp_path):
    script = tmp_path / "workers.py"
    script.write_text(WORKERS)
    assert subprocess.run([sys.executable, script, method, note], timeout=240).returncode == 0
