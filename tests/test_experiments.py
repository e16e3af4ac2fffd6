"""Both experiments from end to end, with small networks."""

import json
import re
import shutil
import subprocess
import sys
import tarfile

import pytest
import spacy
from conftest import ROOT
from mimic_demo import write_mimic3
from spacy.cli.train import train
from tiny_corpora import annotated_notes, coded_notes, write_annotated_corpus, write_coded_corpus
from typer.testing import CliRunner

from spacy_clinical.cli.experiments import app
from spacy_clinical.corpora.brat import write_brat
from spacy_clinical.corpora.i2b2 import write_i2b2
from spacy_clinical.corpora.standoff import read_annotated
from spacy_clinical.experiments import epochs
from spacy_clinical.experiments.deid_errors import error_sections
from spacy_clinical.experiments.plan import read_plan
from spacy_clinical.text.spans import Identifier

CODER, TAGGER = "components.icd_coder.model", "components.deid_tagger.model"
SMALL_CODER = f"{CODER}.word_width=16 {CODER}.hidden_width=8 training.optimizer.learn_rate=0.03 training.batcher.size=8"
SMALL_TAGGER = f"{TAGGER}.hidden_width=8 {TAGGER}.word_buckets=500 training.optimizer.learn_rate=0.03"


def run_project(folder, command, **variables):
    shutil.copytree(ROOT / "configs", folder / "configs")
    shutil.copy(ROOT / "project.yml", folder)
    overrides = [part for name, value in variables.items() for part in (f"--vars.{name}", str(value))]
    arguments = [sys.executable, "-m", "spacy", "project", "run", command, ".", *overrides]
    run = subprocess.run(arguments, cwd=folder, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout + run.stderr


def invoke(kind, folder, *arguments, settings):
    places = {"plan": ROOT / f"configs/ablate-{kind}.yml", "work": folder / "work", "report": folder / "report"}
    options = [f"--{name}={value}" for name, value in {**places, "settings": settings}.items()]
    return CliRunner().invoke(app, [kind, *map(str, arguments), *options], catch_exceptions=False)


def first_table(page):
    lines = re.search(r"^(\|.*\n)+", page, re.MULTILINE)[0].splitlines()
    header, _, *rows = ([cell.strip() for cell in line.strip("|").split(" | ")] for line in lines)
    return {row[0]: dict(zip(header, row, strict=True)) for row in rows}


def test_the_mimic_path_runs_every_row(corpus, tiny_models, tmp_path):
    tables = write_mimic3(corpus("mimic-iii-demo"), tmp_path / "mimic iii")
    titles = corpus("icd9cm/ICD-9-CM-v32-master-descriptions.zip").resolve()
    settings = f"{SMALL_CODER} training.max_epochs=2 translation.model={tiny_models}/m2m translation.pivots=de"
    variables = {"icd_corpus": "mimic3-50", "icd_path": tables, "settings": f"{settings} paths.terminology={titles}"}
    output = run_project(tmp_path, "ablate-icd", **variables)
    assert "lastname" not in output

    report = tmp_path / "metrics/ablate-icd/mimic3-50"
    page = (report / "tables.md").read_text(encoding="utf-8")
    rows = first_table(page)
    assert len(rows) == 13
    assert "with 50 codes" in page
    assert "`translation.pivots` is de, not pt, es, it, fr, de" in page
    assert "`training.optimizer.learn_rate` is 0.03, not 0.001. It does not apply to: grounded." in page
    assert all(row["Epochs"].endswith("of 2 †") for row in rows.values())
    assert (report / "plot.png").read_bytes().startswith(b"\x89PNG")
    # The notes name their codes' titles, which only the grounded model can use so soon.
    assert float(rows["13. Terminology-grounded (ours)"]["Micro-F1"]) > 2 * float(rows["1. Base model"]["Micro-F1"])
    results = [json.loads(path.read_text()) for path in tmp_path.glob("training/ablate-icd/*/rows/*/result.json")]
    assert len({result["history"][0][-1][1] for result in results}) == 13, "each row's settings must take effect"

    (grounded,) = tmp_path.glob("training/ablate-icd/*/rows/grounded-*/model")
    codes = spacy.load(grounded)("Diagnoses:\nAtrial fibrillation.")._.icd_codes
    assert ("427.31", "ICD-9-CM") in [(each["code"], each["system"]) for each in codes]


def test_the_i2b2_path_runs_every_row(corpus, tiny_encoder, tmp_path):
    """MEDDOCAN's training XML, in i2b2's folders, which have no dev split."""
    with tarfile.open(corpus("meddocan/corpus.tar.gz")) as archive:
        members = [member for member in archive if re.search(r"/train/xml/[^.].*\.xml$", member.name)][:12]
        for number, member in enumerate(members):
            name = "training-PHI-Gold-Set1" if number < 9 else "testing-PHI-Gold-fixed"
            (folder := tmp_path / "i2b2" / name).mkdir(parents=True, exist_ok=True)
            (folder / f"{100 + number}-01.xml").write_bytes(archive.extractfile(member).read())
    settings = f"{SMALL_TAGGER} {TAGGER}.contextual.name={tiny_encoder} training.max_epochs=2 training.batcher.size=1"
    output = run_project(tmp_path, "ablate-deid", deid_corpus="i2b2", settings=settings)
    assert "widened to whole tokens" in output

    page = (tmp_path / "metrics/ablate-deid/i2b2/tables.md").read_text(encoding="utf-8")
    rows = first_table(page)
    assert len(rows) == 15
    assert "words have no pretrained vectors" in page
    assert "6 notes, and 3 for early stopping" in page
    assert [title for title, row in rows.items() if row["p, baseline"] == "-"] == ["LSTM, characters + words"]
    assert [title for title, row in rows.items() if row["p, LSTM"] != "-"] == [t for t in rows if t.startswith("GRU,")]
    assert float(rows["LSTM, characters + words"]["F1"]) > 0
    assert all(part in page for part in ("| Overlap token |", "| FECHAS |", "| contextual |", "Mean best epoch"))
    trainings = [json.loads(path.read_text()) for path in tmp_path.glob("training/ablate-deid/*/rows/*/training.json")]
    assert len({each["history"][0][0][0] for each in trainings if each["history"]}) == 14


@pytest.fixture
def coded(tmp_path):
    return write_coded_corpus(tmp_path / "coded")


def result_of(folder):
    (path,) = folder.glob("work/*/rows/*/result.json")
    result = json.loads(path.read_text())
    return (
        [epoch[:3] for epoch in result.pop("history")[0]],
        result,
        (path.parent / "model/icd_coder/model").read_bytes(),
    )


def test_an_interrupted_row_ends_as_an_unbroken_one_would(coded, tmp_path, monkeypatch):
    def run(name):
        settings = f"{SMALL_CODER} training.max_epochs=4 {CODER}.dropout=0.2"
        return invoke("icd", tmp_path / name, "jsonl-icd10", coded, "--rows=mixing", settings=settings)

    def interrupt(line):
        if "epoch 2" in line:
            raise KeyboardInterrupt

    assert run("unbroken").exit_code == 0
    with monkeypatch.context() as patch:
        patch.setattr(epochs, "print", interrupt, raising=False)
        assert run("broken").exit_code != 0
    assert re.findall(r"epoch (\d),", run("broken").output) == ["3", "4"]
    assert result_of(tmp_path / "broken") == result_of(tmp_path / "unbroken")
    assert "epoch 1," not in run("broken").output


def test_other_settings_or_notes_are_trained_afresh_and_nothing_is_lost(coded, tmp_path):
    def trains(settings):
        return "epoch 1," in invoke("icd", tmp_path, "jsonl-icd10", coded, "--rows=base", settings=settings).output

    first = f"{SMALL_CODER} training.max_epochs=1"
    assert trains(first)
    assert trains(f"{first} system.seed=1")
    assert not trains(first)
    assert not trains(f"{first} translation.pivots=de"), "this row does not translate"
    coded = shutil.move(coded, tmp_path / "moved")
    assert not trains(first)
    (coded / "dev.jsonl").write_text((coded / "dev.jsonl").read_text().replace("Seen", "Met"))
    assert trains(first)


def test_a_row_is_tied_to_what_its_files_hold(tmp_path):
    def digests(name, text):
        (tmp_path / name).write_text(text)
        rows = read_plan(ROOT / "configs/ablate-icd.yml", f"paths.phrasings={tmp_path / name}", {}).rows
        return rows["base"].digest(""), rows["grounded"].digest("")

    first, moved, edited = digests("a", "gout"), digests("b", "gout"), digests("a", "podagra")
    assert first == moved
    assert (edited[0] == first[0], edited[1] == first[1]) == (True, False)


def test_early_stopping_keeps_the_best_epoch_and_the_tuned_threshold(coded, tmp_path):
    # Wrong codes in the dev split make its loss rise as the network learns.
    notes = list(coded_notes("dev"))
    wrong = (note._replace(codes=other.codes)._asdict() for note, other in zip(notes, notes[::-1], strict=True))
    (coded / "dev.jsonl").write_text("\n".join(map(json.dumps, wrong)))
    page = invoke("icd", tmp_path / "long", "jsonl-icd10", coded, "--rows=base", settings=SMALL_CODER).output
    history, result, weights = result_of(tmp_path / "long")
    losses = [dev for _, dev, _ in history]
    best = 1 + losses.index(min(losses))
    assert first_table(page)["1. Base model"]["Epochs"] == f"{best} of {best + 2}"
    invoke(
        "icd",
        tmp_path / "short",
        "jsonl-icd10",
        coded,
        "--rows=base",
        settings=f"{SMALL_CODER} training.max_epochs={best}",
    )
    assert result_of(tmp_path / "short")[2] == weights
    (model,) = (tmp_path / "long").glob("work/*/rows/*/model")
    assert spacy.load(model).config["components"]["icd_coder"]["threshold"] == result["threshold"]


def test_a_code_unseen_in_training_counts_as_missed(coded, tmp_path):
    notes = (note._replace(codes=(*note.codes, "Z99.2"))._asdict() for note in coded_notes("train"))
    (coded / "test.jsonl").write_text("\n".join(map(json.dumps, notes)))
    invoke("icd", tmp_path, "jsonl-icd10", coded, "--rows=tversky", settings=f"{SMALL_CODER} early_stopping.patience=9")
    measures = result_of(tmp_path)[1]["test"]
    assert measures["r_micro"] == pytest.approx(2 / 3, abs=0.05)
    assert measures["map"] == pytest.approx(2 / 3, abs=0.03)


def test_another_test_corpus_reuses_the_training(tmp_path):
    home = write_annotated_corpus(tmp_path / "home", write_brat)
    extra = Identifier(0, 6, "<b>|NEW")
    write_i2b2(
        [note._replace(identifiers=(extra, *note.identifiers)) for note in annotated_notes("test")], tmp_path / "away"
    )
    arguments = ("deid", tmp_path, home, "--rows=gru-characters")
    settings = f"{SMALL_TAGGER} training.max_epochs=12"
    own = invoke(*arguments, settings=settings).output
    other = invoke(*arguments, f"--test-corpus={tmp_path}/away", "--test-split=all", settings=settings).output
    assert "epoch 1," in own and "epoch 1," not in other
    assert [first_table(page)["GRU, characters"]["Recall"] for page in (own, other)] == ["100.00", "66.67"]
    assert r"8 test spans have a label that training lacks: \<b\>\|NEW" in other
    assert sorted(path.name for path in (tmp_path / "report").iterdir()) == ["home", "home-on-away-all"]

    (model,) = tmp_path.glob("work/home/rows/*/model")
    export = ["export", f"{tmp_path}/away", f"{tmp_path}/found", "--split=all", "--format=brat", f"--pipeline={model}"]
    assert CliRunner().invoke(app, export).exit_code == 0
    assert read_annotated(tmp_path / "found", "all") == list(annotated_notes("test"))
    assert "is not empty" in CliRunner().invoke(app, export).stderr


def test_a_corpus_converts_between_the_formats(tmp_path):
    run_project(tmp_path, "export-spans", deid_corpus=write_annotated_corpus(tmp_path / "brat", write_brat))
    assert read_annotated(tmp_path / "training/export", "all", "i2b2") == list(annotated_notes("test"))


@pytest.mark.parametrize(
    ("arguments", "settings", "message"),
    [
        (["--rows=basic"], "", "Unknown rows: basic. Choose from: all, base,"),
        (["--rows=base"], "training.epochs=3", "has no setting 'training.epochs'"),
        (["--rows=base"], "training.max_epochs", "needs a value"),
        (["--rows=base"], "training.max_epochs=0", "at least 1"),
        (["--rows=base"], f"{CODER}.attention=eq12", "Unknown attention 'eq12'"),
        (["--rows=base", "--gpu-id=99"], "", "GPU"),
        (["--corpora=nowhere"], "", "The row 'grounded' needs CMS's titles"),
    ],
)
def test_mistakes_get_a_message(coded, tmp_path, arguments, settings, message):
    result = invoke("icd", tmp_path, "jsonl-icd10", coded, *arguments, settings=settings)
    assert (result.exit_code, message in result.stderr) == (2, True), result.output


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"id": 1, "text": "Quillfeather', "it is not valid JSON"),
        ('{"id": 1, "text": "Quillfeather", "codes": [428.0]}', "each code must be a string"),
        ('{"id": 1, "note": "Quillfeather", "codes": []}', "a record needs"),
        ('{"id": 1, "text": "Quillfeather", "codes": ["I509"]}', "a code lacks its dot"),
    ],
)
def test_a_bad_record_is_named_and_not_quoted(coded, tmp_path, line, cause):
    with (coded / "dev.jsonl").open("a") as file:
        file.write(line)
    result = invoke("icd", tmp_path, "jsonl-icd10", coded, "--rows=base", settings="")
    assert re.search(f"dev.jsonl, (line|record) 9: {cause}", result.stderr)
    assert "Quillfeather" not in result.output
    assert [path.name for path in (tmp_path / "work/jsonl-icd10").iterdir()] == ["run.json"]


def test_a_newer_run_folder_is_refused(coded, tmp_path):
    (tmp_path / "work/jsonl-icd10").mkdir(parents=True)
    (tmp_path / "work/jsonl-icd10/run.json").write_text('{"format_version": 2}')
    assert "is in format 2" in invoke("icd", tmp_path, "jsonl-icd10", coded, "--rows=base", settings="").stderr


def test_the_error_analysis_pairs_rows_that_differ_in_one_part():
    a, b, c = (Identifier(start, start + 1, label) for start, label in enumerate(["NAME", "NAME", "DATE"]))
    found = {("gru", 25): [a, b], ("lstm", 25): [c], ("gru", 0): [a], ("lstm", 0): []}
    systems = [
        ({"cell": cell, "character_width": width, "word_width": 100, "contextual": None}, [spans])
        for (cell, width), spans in found.items()
    ]
    _, _, groups, _, pairs = error_sections(systems, [[a, b, c]])
    assert groups.splitlines()[2:] == ["| GRU | 1 | 0 | 0 | 0 | 2 |", "| characters | 0 | 0 | 0 | 0 | 3 |"]
    assert first_table(f"{pairs}\n")["All labels"]["GRU"] == "1.5 / 0.5"
    assert first_table(f"{pairs}\n")["DATE"]["characters"] == "0.5 / 0.0"


def test_the_plan_has_every_combination_of_embeddings_and_cells():
    rows = read_plan(ROOT / "configs/ablate-deid.yml", "", {}).rows.values()
    parts = ("character_width", "word_width", "contextual")
    combinations = {(row.model["cell"], *(bool(row.model[part]) for part in parts)) for row in rows if not row.members}
    assert len(combinations) == 14
    assert all(any(embeddings) for _, *embeddings in combinations)


@pytest.mark.parametrize("kind", ["icd", "deid"])
def test_spacy_train_takes_the_papers_configs(kind, coded, tiny_encoder, tmp_path):
    overrides = {"paths.corpus": str(coded), "training.max_epochs": 1}
    if kind == "deid":
        overrides["paths.corpus"] = str(write_annotated_corpus(tmp_path / "brat", write_brat))
        overrides[f"{TAGGER}.contextual.name"] = tiny_encoder
    train(ROOT / f"configs/{kind}-paper.cfg", tmp_path / "trained", overrides=overrides)
    ((_, component),) = spacy.load(tmp_path / "trained/model-last").pipeline
    assert len(component.labels) == {"icd": 5, "deid": 2}[kind]
