"""Each component, trained from nothing in a blank pipeline."""

import pytest
import spacy
import srsly
from spacy.training import Example
from thinc.api import Adam, fix_random_seed

from spacy_clinical.deid.labels import I2B2_LABELS
from spacy_clinical.icd.scorer import score_codes

NOTES = [
    ("Zebulon reports gout and sees Quillfeather today", {"M10.9": 1}),
    ("Zebulon reports asthma but no gout today", {"J45.909": 1}),
    ("Zebulon reports cough with no asthma today", {"R05.9": 1}),
    ("Zebulon reports that xylophonist pills run low", {"Z76.0": 1}),
]
NAMES = {"Zebulon": "PATIENT", "Quillfeather": "DOCTOR"}


def make_examples(nlp):
    return [
        Example.from_dict(
            nlp.make_doc(text),
            {
                "cats": cats,
                "entities": [
                    (text.index(name), text.index(name) + len(name), label)
                    for name, label in NAMES.items()
                    if name in text
                ],
            },
        )
        for text, cats in NOTES
    ]


def train(factory, config, steps):
    fix_random_seed(0)
    nlp = spacy.blank("en")
    nlp.add_pipe(factory, config=config)
    examples = make_examples(nlp)
    nlp.initialize(lambda: examples)
    optimizer = Adam(0.01)
    for _ in range(steps):
        nlp.update(examples, sgd=optimizer)
    return nlp


def found(nlp):
    return [[(span.text, span.label_) for span in doc.spans["phi"]] for doc in nlp.pipe(text for text, _ in NOTES)]


@pytest.fixture(scope="module")
def tagger(tiny_encoder):
    return train("deid_tagger", {"model": {"contextual": {"name": tiny_encoder}}}, 30)


@pytest.fixture(scope="module")
def coder():
    return train("icd_coder", {"model": {"dropout": 0.0}}, 60)


EXPECTED = [[(name, label) for name, label in NAMES.items() if name in text] for text, _ in NOTES]


def test_tagger_learns_and_reloads(tagger, tmp_path):
    tagger.to_disk(tmp_path)
    assert found(tagger) == found(spacy.load(tmp_path)) == EXPECTED
    assert tagger.get_pipe("deid_tagger").labels == I2B2_LABELS


def test_tagger_learns_with_a_gru_and_no_encoder():
    assert found(train("deid_tagger", {"model": {"contextual": None, "cell": "gru"}}, 30)) == EXPECTED


def test_the_encoder_is_fine_tuned(tiny_encoder):
    config = {"model": {"contextual": {"name": tiny_encoder}}}
    before, after = (
        train("deid_tagger", config, steps).get_pipe("deid_tagger").model.contextual.encoder.transformer
        for steps in (0, 1)
    )
    assert not before.encoder.layer[0].output.dense.weight.equal(after.encoder.layer[0].output.dense.weight)
    assert before.get_input_embeddings().weight.equal(after.get_input_embeddings().weight)


def test_coder_learns_from_positives_alone_and_reloads(coder, tmp_path):
    coder.to_disk(tmp_path)
    reloaded = spacy.load(tmp_path)
    for text, cats in NOTES:
        assert [each["code"] for each in coder(text)._.icd_codes] == list(cats)
        assert reloaded(text).cats == coder(text).cats


def test_a_coder_saved_before_it_had_modes_opens_with_the_same_codes(coder, tmp_path):
    coder.to_disk(tmp_path)
    config = spacy.util.load_config(tmp_path / "config.cfg")
    for setting in ("mode", "top_k", "rules"):
        del config["components"]["icd_coder"][setting]
    config.to_disk(tmp_path / "config.cfg")
    old = spacy.load(tmp_path)
    assert [old(text)._.icd_codes for text, _ in NOTES] == [coder(text)._.icd_codes for text, _ in NOTES]


def test_a_code_that_no_term_names_is_flagged(coder):
    assert coder(NOTES[3][0])._.icd_codes[0]["flags"] == ["not-named"]


def test_an_absent_code_is_a_negative_in_the_loss():
    coder = train("icd_coder", {}, 0)
    pipe = coder.get_pipe("icd_coder")
    doc = coder.make_doc("gout and asthma")
    scores = pipe.predict([doc])
    (absent, (gradient,)), (listed, _) = (
        pipe.get_loss([Example.from_dict(doc, {"cats": cats})], scores)
        for cats in ({"m109": 1}, {"M10.9": 1, "J45.909": 0})
    )
    assert absent == listed
    assert gradient[scores[0].codes.index("J45.909")] > 0 > gradient[scores[0].codes.index("M10.9")]


def test_an_absent_code_is_a_negative_in_the_scorer(coder):
    example = Example.from_dict(coder.make_doc("x"), {"cats": {"I10": 1, "E11.9": 1}})
    example.predicted._.icd_codes = [{"code": code} for code in ("I10", "E11.65", "J45.909", "M10.9")]
    scores = score_codes([example])
    assert (scores["icd_micro_p"], scores["icd_micro_r"], scores["icd_category_r"]) == pytest.approx((0.25, 0.5, 1))


@pytest.mark.parametrize("component", ["tagger", "coder"])
def test_a_save_holds_only_common_words_outside_identifiers(component, request, tmp_path):
    nlp = request.getfixturevalue(component)
    nlp("Marmaduke telephoned")
    nlp.to_disk(tmp_path / "pipeline")
    ((_, pipe),) = nlp.pipeline
    pipe.to_disk(tmp_path / "alone")
    on_disk = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    for saved in (on_disk, nlp.to_bytes(), pipe.to_bytes()):
        assert b"reports" in saved
        for word in (b"zebulon", b"quillfeather", b"xylophonist", b"marmaduke", b"telephoned"):
            assert word not in saved.lower()


def test_a_pipeline_survives_bytes(tagger):
    copy = spacy.util.load_model_from_config(tagger.config).from_bytes(tagger.to_bytes())
    assert found(copy) == EXPECTED


def test_a_newer_format_is_refused(tagger, tmp_path):
    tagger.to_disk(tmp_path)
    srsly.write_json(tmp_path / "deid_tagger/cfg", {"format_version": 99})
    with pytest.raises(ValueError, match="format 99"):
        spacy.load(tmp_path)


@pytest.mark.parametrize("factory", ["deid_tagger", "icd_coder"])
def test_an_untrained_component_saves_and_says_what_to_do(factory, tmp_path):
    nlp = spacy.blank("en")
    nlp.add_pipe(factory)
    nlp.to_disk(tmp_path)
    with pytest.raises(ValueError, match="has no weights"):
        spacy.load(tmp_path)("gout")


def test_unbillable_gold_codes_are_named():
    nlp = spacy.blank("en")
    nlp.add_pipe("icd_coder")
    with pytest.warns(UserWarning, match="not billable.*: E11$"):
        nlp.initialize(lambda: [Example.from_dict(nlp.make_doc("diabetes"), {"cats": {"E11": 1, "I10": 1}})])


def test_notes_with_unmarked_identifiers_give_only_the_terminologys_words():
    nlp = spacy.blank("en")
    coder = nlp.add_pipe("icd_coder")
    nlp.initialize(lambda: [Example.from_dict(nlp.make_doc(text), {"cats": cats}) for text, cats in NOTES])
    assert list(coder.model.attrs["word_ids"]) == ["<id>"]
    nlp.initialize(lambda: [Example.from_dict(nlp.make_doc(f"Zebulon has gout {n}"), {}) for n in range(3)])
    assert "gout" in coder.model.attrs["word_ids"]
    assert "zebulon" not in coder.model.attrs["word_ids"]


def test_tagger_warns_of_a_batch_with_no_annotation(tagger):
    with pytest.warns(UserWarning, match="teaches 'deid_tagger' nothing"):
        tagger.update([Example.from_dict(tagger.make_doc("Zebulon has gout"), {})], sgd=False)
