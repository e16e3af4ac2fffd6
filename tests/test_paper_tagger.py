"""What the de-identification paper adds to `deid_tagger`."""

import numpy
import pytest
import spacy
import torch
from spacy.vectors import Vectors
from thinc.api import Adam, fix_random_seed
from tiny_corpora import annotated_notes

from spacy_clinical.corpora.annotated import to_example
from spacy_clinical.deid.labels import I2B2_LABELS
from spacy_clinical.deid.windows import TokenizedNote
from spacy_clinical.deid.words import look_up
from spacy_clinical.text.spans import get_identifiers

NOTES = list(annotated_notes("train"))
SMALL = {"@architectures": "spacy_clinical.BiRnnCrfTagger.v1", "contextual": None, "hidden_width": 8, "dropout": 0.0}


def train(model, steps=25, vectors=None, **initialize):
    fix_random_seed(0)
    nlp = spacy.blank("es", config={"nlp": {"tokenizer": {"@tokenizers": "spacy_clinical.Tokenizer.v1"}}})
    for word, vector in (vectors or {}).items():
        nlp.vocab.set_vector(word, numpy.array(vector, dtype="float32"))
    tagger = nlp.add_pipe("deid_tagger", config={"model": model, "decoding": "viterbi", "safety_net": False})
    examples = [to_example(nlp, note) for note in NOTES]
    tagger.initialize(lambda: examples, nlp=nlp, **{"i2b2_labels": False, **initialize})
    optimizer = Adam(0.03)
    for _ in range(steps):
        nlp.update(examples, sgd=optimizer)
    return nlp


def is_right(nlp):
    return all(get_identifiers(nlp(note.text)) == list(note.identifiers) for note in NOTES)


def scores(model, text=NOTES[0].text):
    return model.predict(model.windows(TokenizedNote(text)))


def frozen(encoder):
    return {"@architectures": "spacy_clinical.FrozenEmbedding.v1", "name": encoder, "bfloat16": False}


def test_labels_can_come_from_the_data_alone():
    nlp = train(SMALL)
    assert nlp.get_pipe("deid_tagger").labels == ("DATE", "NOMBRE")
    assert is_right(nlp)


def test_an_empty_list_of_labels_still_means_the_i2b2_labels():
    tagger = train(SMALL, steps=0, labels=[], i2b2_labels=True).get_pipe("deid_tagger")
    assert tagger.labels == (*I2B2_LABELS, "NOMBRE")


def test_hashed_words_are_learned_and_not_stored():
    nlp = train({**SMALL, "character_width": 0, "word_buckets": 5000})
    assert is_right(nlp)
    assert b"zebulon" not in nlp.to_bytes().lower()


def test_pretrained_vectors_carry_over_to_an_unseen_word(tmp_path):
    vectors = {"zebulon": [1, 0], "Ludmila": [2, 0], "mesa": [0, 1]}
    train({**SMALL, "character_width": 0, "pretrained_vectors": True}, steps=2, vectors=vectors).to_disk(tmp_path)
    model = spacy.load(tmp_path).get_pipe("deid_tagger").model
    name, similar, other = (scores(model, word).emissions for word in ("Zebulon", "Ludmila", "mesa"))
    assert torch.equal(name, similar)
    assert not torch.allclose(name, other)

    model.vocab.reset_vectors(shape=(0, 0))
    with pytest.raises(ValueError, match="word vectors of width 2"):
        scores(model)


def test_looking_up_vectors():
    table = Vectors(data=numpy.array([[3, 4], [0, 2]], dtype="float32"), keys=["años", "Madrid"])
    numpy.testing.assert_allclose(look_up(["AÑOS", "Madrid", "madrid"], table), [[0.6, 0.8], [0, 1], [0, 0]], rtol=1e-6)
    floret = Vectors(data=numpy.ones((8, 4), dtype="float32"), mode="floret", minn=2, maxn=3, hash_count=1)
    numpy.testing.assert_allclose(look_up(["nueva"], floret), [[0.5] * 4])


def test_a_frozen_encoder_stays_as_saved_and_its_cache_changes_nothing(tiny_encoder, tmp_path):
    model = {**SMALL, "character_width": 0, "word_width": 0, "contextual": frozen(tiny_encoder)}
    before = train(model, steps=0).get_pipe("deid_tagger").model.contextual.encoder.transformer.state_dict()
    nlp = train(model, steps=3, cache=tmp_path / "cache")
    tagger = nlp.get_pipe("deid_tagger").model
    torch.testing.assert_close(tagger.contextual.encoder.transformer.state_dict(), before, atol=0, rtol=0)
    cached = {path: path.stat().st_mtime_ns for path in tmp_path.glob("cache/*/*")}
    assert len(cached) == len({note.text for note in NOTES})
    assert (tmp_path / "cache").stat().st_mode & 0o077 == 0

    nlp.to_disk(tmp_path / "model")
    loaded = spacy.load(tmp_path / "model")
    torch.testing.assert_close(scores(loaded.get_pipe("deid_tagger").model), scores(tagger), atol=2e-3, rtol=0)
    loaded("A note that no training saw")
    assert {path: path.stat().st_mtime_ns for path in tmp_path.glob("cache/*/*")} == cached


def test_an_ensemble_averages_its_members_and_reloads(tiny_encoder, tmp_path):
    members = {"first": {**SMALL, "cell": "gru"}, "second": {**SMALL, "contextual": frozen(tiny_encoder)}}
    train({"@architectures": "spacy_clinical.TaggerEnsemble.v1", **members}).to_disk(tmp_path)
    nlp = spacy.load(tmp_path)
    assert is_right(nlp)
    model = nlp.get_pipe("deid_tagger").model
    first, second = (scores(member) for member in model.members)
    assert not torch.allclose(first.emissions, second.emissions)
    torch.testing.assert_close(scores(model).emissions, (first.emissions + second.emissions) / 2)


@pytest.mark.parametrize(("decoding", "damage"), [("marginals", 1e4), ("marginals", torch.nan), ("viterbi", torch.nan)])
def test_damaged_transitions_fail_closed(decoding, damage):
    nlp = spacy.blank("en")
    tagger = nlp.add_pipe("deid_tagger", config={"model": SMALL, "decoding": decoding})
    nlp.initialize(lambda: [to_example(nlp, NOTES[0])])
    tagger.model.layers[0].shims[0]._model.transitions.data.fill_(damage)
    with pytest.raises(ValueError, match="weights are damaged"):
        nlp(NOTES[0].text)


def test_an_unknown_decoding_is_refused():
    with pytest.raises(ValueError, match="marginals, viterbi"):
        spacy.blank("en").add_pipe("deid_tagger", config={"decoding": "greedy"})
