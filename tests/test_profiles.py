"""The two profiles in one tagger: training, calibration and the stored formats."""

import numpy
import pytest
import spacy
import srsly
from conftest import ROOT
from hypothesis import given
from hypothesis import strategies as st
from spacy.util import load_config
from test_training import EXPECTED, found, make_examples, train
from thinc.api import Adam

from spacy_clinical.corpora.notes import LabelledNote
from spacy_clinical.deid.calibration import calibrated, fit_calibration
from spacy_clinical.deid.windows import TokenizedNote
from spacy_clinical.text.spans import Identifier
from spacy_clinical.training.cross_validation import cross_validate
from spacy_clinical.training.operating_point import fit_operating_point

FAST = {"@architectures": "spacy_clinical.FastTagger.v1", "buckets": 512, "width": 32, "hidden_width": 16}


def load(folder, profile):
    return spacy.load(folder, config={"components.deid_tagger.profile": profile})


@pytest.fixture(scope="module")
def config(tiny_encoder):
    return {"model": {"contextual": {"name": tiny_encoder}}}


@pytest.fixture(scope="module")
def accurate(config, tmp_path_factory):
    folder = tmp_path_factory.mktemp("accurate")
    train("deid_tagger", config, 30).to_disk(folder)
    return folder


@pytest.fixture(scope="module")
def both(config, accurate, tmp_path_factory):
    nlp = spacy.blank("en")
    tagger = nlp.add_pipe("deid_tagger", config={**config, "profile": "fast", "fast_model": FAST})
    examples, optimizer = make_examples(nlp), Adam(0.01)
    tagger.initialize(lambda: examples, start_from=accurate)
    for _ in range(80):
        nlp.update(examples, sgd=optimizer)
    folder = tmp_path_factory.mktemp("both")
    nlp.to_disk(folder)
    return folder


@pytest.mark.parametrize("profile", ["accurate", "fast"])
def test_one_save_holds_both_profiles(both, profile):
    nlp = load(both, profile)
    copy = spacy.util.load_model_from_config(nlp.config).from_bytes(nlp.to_bytes())
    assert found(nlp) == found(copy) == EXPECTED


def test_training_the_fast_profile_leaves_the_accurate_one(accurate, both):
    assert (both / "deid_tagger/model").read_bytes() == (accurate / "deid_tagger/model").read_bytes()


@pytest.mark.parametrize(
    ("profile", "message"), [("fast", "no fast profile"), ("quick", "Choose from: accurate, fast")]
)
def test_a_profile_that_is_not_there_is_refused(accurate, profile, message):
    with pytest.raises(ValueError, match=message):
        load(accurate, profile)


@pytest.fixture
def fitted(both):
    nlp = load(both, "accurate")
    notes = [LabelledNote.from_spans("1", "visit", "Zebulon sees Quillfeather", [Identifier(0, 7, "PATIENT")])]
    fit_operating_point(nlp.get_pipe("deid_tagger"), notes)
    return nlp


def test_the_fitted_accurate_profile_lies_between_the_two_networks(both, fitted):
    taggers = [nlp.get_pipe("deid_tagger") for nlp in (load(both, "accurate"), fitted, load(both, "fast"))]
    del taggers[1].cfg["profiles"]["accurate"]["calibration"]
    # The cascade would leave these words to the fast network, which is sure of them.
    taggers[1]._cascade = False
    chances = [tagger.tag_chances([TokenizedNote("Quillfeather sees")])[0].clip(1e-12) for tagger in taggers]
    accurate, blend, fast = (numpy.log(each[:, 1] / each[:, 0]) for each in chances)
    assert blend == pytest.approx(0.6 * accurate + 0.4 * fast, abs=1e-3)
    assert blend != pytest.approx(accurate, abs=1e-3)


def test_a_fit_goes_when_the_weights_change(fitted):
    profiles = fitted.get_pipe("deid_tagger").cfg["profiles"]
    assert profiles["accurate"].keys() == {"fast_share", "calibration", "sensitivity"}
    fitted.update(make_examples(fitted), sgd=Adam(0.001))
    assert profiles["accurate"] == {}


def test_a_fit_goes_when_the_fast_network_is_left_out(config, fitted):
    nlp = spacy.blank("en")
    tagger = nlp.add_pipe("deid_tagger", config=config).from_bytes(fitted.get_pipe("deid_tagger").to_bytes())
    assert tagger.cfg["profiles"] == {"accurate": {}}
    assert found(nlp) == EXPECTED


def test_a_tagger_of_format_1_opens_with_the_same_scores(accurate, tmp_path):
    nlp = spacy.load(accurate)
    nlp.add_pipe("redactor")
    nlp.to_disk(tmp_path)
    config = load_config(tmp_path / "config.cfg")
    added = {"deid_tagger": ("profile", "fast_model", "settings"), "redactor": ("key_file", "as_of")}
    for component, settings in added.items():
        for setting in settings:
            del config["components"][component][setting]
    config.to_disk(tmp_path / "config.cfg")
    labels = nlp.get_pipe("deid_tagger").labels
    srsly.write_json(tmp_path / "deid_tagger/cfg", {"format_version": 1, "labels": labels})

    old, text = spacy.load(tmp_path), "Zebulon sees Quillfeather"
    assert old(text)._.replacements == nlp(text)._.replacements != []
    assert old.get_pipe("deid_tagger").cfg == {"format_version": 2, "labels": [*labels], "profiles": {"accurate": {}}}


def test_calibration_mends_a_network_that_is_too_sure():
    rng = numpy.random.default_rng(0)
    odds = rng.normal(-1, 2, 20_000)
    truth = rng.random(len(odds)) < 1 / (1 + numpy.exp(-odds))
    said = 1 / (1 + numpy.exp(-(2 * odds + 1)))
    assert fit_calibration(numpy.column_stack([1 - said, said]), truth) == pytest.approx([0.5, -0.5], abs=0.05)


@given(st.lists(st.lists(st.floats(0, 1), min_size=3, max_size=3).filter(any), min_size=1), st.floats(0.1, 2))
def test_calibrated_chances_sum_to_one_and_keep_their_order(rows, slope):
    chances = numpy.array(rows) / numpy.sum(rows, axis=1, keepdims=True)
    new = calibrated(chances, slope, 0.3)
    assert new.sum(axis=1) == pytest.approx(1)
    assert (numpy.diff(new[chances[:, 0].argsort(), 0]) > -1e-9).all()


@pytest.mark.parametrize("profile", ["nlp", "fast"])
def test_a_higher_sensitivity_only_removes_more(profile, request, note):
    tagger, tokenized = request.getfixturevalue(profile).get_pipe("deid_tagger"), TokenizedNote(note)
    (chances,) = tagger.tag_chances([tokenized])
    low, default, high = (
        {
            index
            for each in tagger.identify(tokenized, chances, level)
            for index in range(*each[:2])
            if note[index].isalnum()
        }
        for level in (0.3, tagger.sensitivity, 0.9999)
    )
    assert low <= default < high


def test_cross_validation_tags_each_file_with_a_network_that_never_saw_it(tmp_path):
    (tmp_path / "notes").mkdir()
    lines = {"visits": "Seen by ⟦DOCTOR|Okafor⟧ today.", "labs": "Fax 208-555-0111 has the results."}
    for genre, line in lines.items():
        notes = "".join(f"=== {genre}{number} | {genre} |\n{line}\n" for number in range(12))
        (tmp_path / f"notes/{genre}.txt").write_text(notes, encoding="utf-8")
    overrides = {"paths.start_from": str(ROOT / "en_clinical_icd_deid/pipeline"), "training.max_steps": 1}
    overrides |= {"corpora.dev.split": "all", "training.batcher.buffer": 8, "training.batcher.size": 200}
    overrides |= {f"paths.{name}": str(tmp_path / "absent") for name in ("corpora", "open_text")}
    overrides |= dict.fromkeys(("paths.names", "paths.terms"))
    cross_validate(ROOT / "configs/deid-fast.cfg", tmp_path / "notes", tmp_path, folds=2, overrides=overrides)

    assert set(srsly.read_json(tmp_path / "scores.json")) == set(lines)
    extra = [each for each in srsly.read_jsonl(tmp_path / "disagreements.jsonl") if each["kind"] == "extra"]
    assert any(each["genre"] == "labs" and "0111" in each["text"].split("⟦")[1].split("⟧")[0] for each in extra)
