"""Every patient in the tests is fictional."""

import json
import os
import shutil
import string
import sys
import tempfile
from pathlib import Path

import psutil
import pytest
import spacy
from hypothesis import settings
from tiny_translators import write_translators
from transformers import BertConfig, BertModel, BertTokenizer
from typer.testing import CliRunner

from spacy_clinical.cli.app import app

ROOT = Path(__file__).parent.parent
COMMAND = [sys.executable, "-m", "spacy_clinical"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


def pytest_configure(config):
    """Keep away from the user's editions and cache. Workers and child processes inherit the same folders."""
    if not hasattr(config, "workerinput"):
        folder = tempfile.mkdtemp(prefix="spacy-clinical-tests-")
        config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))
        os.environ.update({f"SPACY_CLINICAL_{name}": f"{folder}/{name}" for name in ("DATA", "CACHE")})


@pytest.fixture(scope="session")
def nlp():
    return spacy.load("en_clinical_icd_deid")


@pytest.fixture(scope="session")
def fast():
    return spacy.load("en_clinical_icd_deid", exclude=["icd_coder"], config={"components.deid_tagger.profile": "fast"})


@pytest.fixture(scope="session")
def note():
    return (ROOT / "examples/fictional-note.txt").read_text(encoding="utf-8")


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """A real BERT, small enough to train in seconds, that needs no download."""
    folder = tmp_path_factory.mktemp("encoder")
    characters = string.ascii_lowercase + string.digits
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *characters, *string.punctuation]
    pieces += [f"##{character}" for character in characters]
    BertTokenizer(vocab={piece: index for index, piece in enumerate(pieces)}).save_pretrained(folder)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 400}
    BertModel(BertConfig(vocab_size=len(pieces), **sizes)).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def tiny_models(tmp_path_factory):
    return write_translators(tmp_path_factory.mktemp("translators"))


@pytest.fixture(scope="session")
def corpus():
    """Finds a file of an outside corpus, or skips the test."""

    def find(name):
        path = Path(os.environ.get("SPACY_CLINICAL_CORPORA", ROOT / "assets/corpora"), name)
        if not path.exists():
            pytest.skip(f"{name} is absent: run `spacy project assets`, or set SPACY_CLINICAL_CORPORA")
        return path

    return find


@pytest.fixture
def cli(nlp, monkeypatch, tmp_path):
    """Runs the command in this process. With no settings, it takes the pipeline that is loaded already."""
    load = spacy.load

    def shared(name, **options):
        return nlp if name == "en_clinical_icd_deid" and not options.get("config") else load(name, **options)

    def run(*arguments):
        with pytest.MonkeyPatch.context() as patch:
            # `adapt` changes the weights of what it loads.
            patch.setattr(spacy, "load", load if arguments[:1] == ("adapt",) else shared)
            patch.setattr("spacy_clinical.training.adaptation.run._OURS_SCORED_ONE_IN", 30)
            return CliRunner().invoke(app, arguments, catch_exceptions=False)

    monkeypatch.setattr(spacy, "load", shared)
    monkeypatch.chdir(tmp_path)
    return run


@pytest.fixture(scope="session")
def ruled(tmp_path_factory):
    """A pipeline that is quick enough for thousands of notes: it redacts one name."""
    nlp = spacy.blank("en")
    nlp.add_pipe("span_ruler", config={"spans_key": "phi"}).add_patterns([{"label": "PATIENT", "pattern": "Zelda"}])
    nlp.add_pipe("redactor")
    nlp.to_disk(folder := tmp_path_factory.mktemp("ruled"))
    return str(folder)


def records(text):
    return [json.loads(line) for line in text.splitlines()]


@pytest.fixture
def checkout(tmp_path):
    """A copy of the project as a fresh clone has it, with no outside corpus."""
    folder = tmp_path / "checkout"
    for name in ("spacy_clinical", "en_clinical_icd_deid", "configs", "benchmarks"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copytree(ROOT / "assets", folder / "assets", ignore=shutil.ignore_patterns("corpora"))
    for name in ("setup.py", "pyproject.toml", "project.yml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    return folder


def children_running(pid, program):
    """Other children may end while they are being listed."""

    def runs_it(child):
        try:
            return program in " ".join(child.cmdline())
        except psutil.NoSuchProcess:
            return False

    return [child for child in psutil.Process(pid).children() if runs_it(child)]
