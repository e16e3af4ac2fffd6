"""Everything on a GPU, against the CPU. What needs one skips without it."""

from contextlib import contextmanager, nullcontext

import pytest
import spacy
import torch
from conftest import ROOT
from thinc.api import Adam, fix_random_seed, require_cpu
from thinc.compat import has_cupy_gpu
from tiny_corpora import annotated_notes, coded_notes, write_annotated_corpus, write_coded_corpus

from spacy_clinical.base.device import use_gpu
from spacy_clinical.base.shim import trainable_weights
from spacy_clinical.corpora import annotated, coded
from spacy_clinical.corpora.brat import write_brat
from spacy_clinical.corpora.notes import read_notes
from spacy_clinical.experiments import epochs
from spacy_clinical.experiments.deid import ablate_deid
from spacy_clinical.experiments.icd import ablate_icd
from spacy_clinical.text.spans import get_identifiers

needs_gpu = pytest.mark.skipif(not (has_cupy_gpu and torch.cuda.is_available()), reason="no GPU, or no CuPy")


def test_the_command_gives_the_same_there_or_says_why_it_cannot(cli, tmp_path):
    (tmp_path / "in.jsonl").write_text('{"text": "Mr. Ito has gout."}\n{"text": "Slept well."}\n')
    expected = cli("redact", "in.jsonl").stdout
    try:
        outcome = cli("redact", "in.jsonl", "--gpu", "--profile", "accurate")
    finally:
        require_cpu()
    if has_cupy_gpu and torch.cuda.is_available():
        assert outcome.stdout == expected
    else:
        assert (outcome.exit_code, outcome.stdout, "A GPU was asked for" in outcome.stderr) == (2, "", True)


def test_a_gpu_that_is_not_there_is_a_clear_error():
    with pytest.raises(ValueError, match=r"A GPU was asked for, but|There is no GPU 99"):
        use_gpu(99)


@contextmanager
def on_gpu():
    use_gpu(0)
    try:
        yield
    finally:
        require_cpu()


def results(nlp, texts):
    return [
        ([span[:3] for span in get_identifiers(doc)], sorted(code["code"] for code in doc._.icd_codes or ()))
        for doc in nlp.pipe(texts)
    ]


def train(factory, config, to_example, notes):
    """Also checks that the work was on the GPU, and in 16 bits."""
    fix_random_seed(0)
    nlp = spacy.blank("en", config={"nlp": {"tokenizer": {"@tokenizers": "spacy_clinical.Tokenizer.v1"}}})
    pipe = nlp.add_pipe(factory, config=config)
    examples = [to_example(nlp, note) for note in notes]
    nlp.initialize(lambda: examples)
    types = {}
    hook = torch.nn.modules.module.register_module_forward_hook(
        lambda module, _, output: types.update({output.dtype: True} if type(module) is torch.nn.Linear else {})
    )
    optimizer = Adam(0.01)
    with hook:
        for _ in range(80):
            nlp.update(examples, sgd=optimizer)
    assert {weights.device.type for weights in trainable_weights(pipe.model).values()} == {"cuda"}
    assert torch.float16 in types
    assert torch.float32 not in types or "FrozenEmbedding" in str(config)
    return nlp


@needs_gpu
def test_the_shipped_pipeline_agrees_with_the_cpu(note):
    texts = [note, "", *(each.text for each in read_notes(ROOT / "assets/notes", "dev")[:8])]
    exact = {"components.deid_tagger.model.contextual.bfloat16": False}
    expected = results(spacy.load("en_clinical_icd_deid", config=exact), texts)
    with on_gpu():
        assert results(spacy.load("en_clinical_icd_deid"), texts) == expected


@needs_gpu
@pytest.mark.filterwarnings("error:RNN module weights")
@pytest.mark.parametrize(
    ("cell", "encoder"), [("lstm", "ContextualEmbedding"), ("gru", "FrozenEmbedding"), ("gru", None)]
)
def test_a_tagger_learns_there_and_loads_on_a_cpu(cell, encoder, tiny_encoder, tmp_path):
    contextual = encoder and {"@architectures": f"spacy_clinical.{encoder}.v1", "name": tiny_encoder}
    config = {"model": {"cell": cell, "contextual": contextual}, "safety_net": False, "sensitivity": 0.5}
    notes = list(annotated_notes("train"))
    expected = [([span[:3] for span in note.identifiers], []) for note in notes]
    with on_gpu():
        nlp = train("deid_tagger", config, annotated.to_example, notes)
        assert results(nlp, [note.text for note in notes]) == expected
        nlp.to_disk(tmp_path)
    assert results(spacy.load(tmp_path), [note.text for note in notes]) == expected


CLOSED = {"@architectures": "spacy_clinical.ClosedHAN.v1", "all_words": True, "word_width": 32, "hidden_width": 16}
GLOVE = {"@misc": "spacy_clinical.GloVe.v1", "epochs": 2, "window": 5}


@needs_gpu
@pytest.mark.filterwarnings("error:RNN module weights", "ignore:.*not billable")
@pytest.mark.parametrize(
    "model",
    [
        {**CLOSED, "attention": "max+mean", "word_init": GLOVE, "prior_bias": True},
        {**CLOSED, "cell": "mogrifier", "output_init": {"@misc": "spacy_clinical.NMF.v1"}},
        {"dropout": 0.0},
        {"@architectures": "spacy_clinical.GroundedHAN.v2", "dropout": 0.0},
    ],
    ids=["gru", "mogrifier", "grounded", "pretrained"],
)
def test_a_coder_learns_there_and_loads_on_a_cpu(model, tmp_path):
    notes = [note._replace(codes=tuple(code for code in note.codes if "." in code)) for note in coded_notes("train")]
    expected = [([], sorted(note.codes)) for note in notes]
    with on_gpu():
        nlp = train("icd_coder", {"model": model, "rules": False}, coded.to_example, notes)
        assert results(nlp, [note.text for note in notes]) == expected
        nlp.to_disk(tmp_path)
    assert results(spacy.load(tmp_path), [note.text for note in notes]) == expected


@pytest.mark.parametrize("device", [nullcontext, pytest.param(on_gpu, marks=needs_gpu)], ids=["cpu", "gpu"])
def test_gradients_accumulate(device):
    with device():
        nlp = spacy.blank("en")
        coder = nlp.add_pipe("icd_coder", config={"model": CLOSED})
        examples = [coded.to_example(nlp, note) for note in coded_notes("dev")]
        nlp.initialize(lambda: examples)
        gradients = []
        for _ in range(2):
            coder.update(examples)
            gradients.append(torch.cat([each.grad.flatten() for each in trainable_weights(coder.model).values()]))
    assert gradients[0].abs().max() > 0.01
    torch.testing.assert_close(gradients[1], 2 * gradients[0], atol=1e-4, rtol=1e-2)


@needs_gpu
def test_an_experiment_that_began_on_a_cpu_ends_there(tmp_path, monkeypatch):
    def run():
        places = {"corpora": tmp_path, "work": tmp_path / "work", "report": tmp_path / "report"}
        plan = ROOT / "configs/ablate-icd.yml"
        return ablate_icd(plan, "jsonl-icd10", corpus, **places, rows="mixing", settings="training.max_epochs=3")

    def interrupt(*_):
        raise KeyboardInterrupt

    corpus = write_coded_corpus(tmp_path / "corpus")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(epochs, "print", interrupt, raising=False)
        run()
    with on_gpu():
        page = run().read_text(encoding="utf-8")
    assert "CPU" in page
    assert torch.cuda.get_device_name() in page


@needs_gpu
def test_the_ensemble_runs_there_with_word_vectors(tmp_path, tiny_encoder):
    corpus = write_annotated_corpus(tmp_path / "corpus", write_brat)
    vectors = spacy.blank("en")
    vectors.vocab.set_vector("nombre", torch.ones(4).numpy())
    vectors.to_disk(tmp_path / "vectors")
    settings = (
        f"components.deid_tagger.model.contextual.name={tiny_encoder} paths.vectors={tmp_path}/vectors "
        "training.max_epochs=25 training.optimizer.learn_rate=0.01"
    )
    places = {"test_corpus": corpus, "test_split": "test", "work": tmp_path / "work", "report": tmp_path / "report"}
    with on_gpu():
        page = ablate_deid(ROOT / "configs/ablate-deid.yml", corpus, **places, rows="ensemble", settings=settings)
    assert "| GRU + LSTM ensemble | 100.00 | 100.00 |" in page.read_text(encoding="utf-8")
