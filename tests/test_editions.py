"""Editions that the user adds, and the cache of what is derived from them. The new code here is made up."""

import json
import zipfile
from datetime import date

import numpy
import pytest
import spacy
from typer.testing import CliRunner

from spacy_clinical.cli.app import app
from spacy_clinical.icd.cache import cached
from spacy_clinical.icd.editions import Edition, add_edition, built_in_edition, choose_edition, installed_editions

GOUT = "<name>M10.9</name>"
SPLIT = "<diag><name>M10.91</name><desc>Gout with glittering earlobes</desc></diag>"
SPLIT += "<diag><name>M10.99</name><desc>Gout, unspecified</desc></diag>"
TITLES = {f"{letter}01": f"Disease {letter}" for letter in "ABCDEFGHIJKLMNOPQRSTVWXYZ"}


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    monkeypatch.setenv("SPACY_CLINICAL_DATA", str(tmp_path / "data"))
    return tmp_path / "data/icd-10-cm"


def order_file(titles=TITLES):
    return "".join(f"{n:05} {code:7} 1 {title:60} {title}\r\n" for n, (code, title) in enumerate(titles.items()))


def test_a_new_code_works_with_no_retraining_and_only_from_its_date(tmp_path):
    with zipfile.ZipFile(tmp_path / "tables.zip", "w") as archive:
        tabular = built_in_edition().read_source().decode().replace(GOUT, GOUT + SPLIT)
        archive.writestr("Table and Index/icd10cm_tabular_2027.xml", tabular)
    outcome = CliRunner().invoke(app, ["add-edition", str(tmp_path / "tables.zip")])
    assert "2026-04  2025-10-01 to 2026-09-30\n2026-10  2026-10-01 to 2027-09-30" in outcome.stdout
    nlp = spacy.load("en_clinical_icd_deid", exclude=["deid_tagger", "redactor"])

    def coded(text, **context):
        doc = nlp.make_doc(f"Assessment: {text}.")
        doc._.context = context
        return [(each["code"], each["edition"], *each["flags"]) for each in nlp(doc)._.icd_codes]

    assert coded("gout with glittering earlobes", date="2026-10-01") == [("M10.91", "2026-10")]
    assert coded("gout", date="2026-09-30") == [("M10.9", "2026-04")]
    assert coded("gout") == [("M10.99", "2026-10")]
    assert coded("gout", date="2027-10-01") == [("M10.99", "2026-10", "date-outside-edition")]


@pytest.mark.parametrize(
    ("day", "name", "covers"),
    [
        ("2019-01-01", "2024-10", False),
        ("2025-09-30", "2024-10", True),
        ("2025-12-01", "2026-04", True),
        ("2027-03-31", "2026-10", True),
        ("2027-04-01", "2027-04", True),
        ("2027-10-01", "2027-04", False),
    ],
)
def test_the_edition_follows_the_date(day, name, covers, tmp_path):
    editions = [
        Edition("2024-10", tmp_path),
        built_in_edition(),
        *(Edition(n, tmp_path) for n in ("2026-10", "2027-04")),
    ]
    chosen, is_covered = choose_edition(editions, date.fromisoformat(day))
    assert (chosen.name, is_covered) == (name, covers)


@pytest.mark.parametrize(
    ("file", "start", "name"),
    [
        ("icd10cm_order_2027.txt", None, "2026-10"),
        ("icd10cm-order-April-2027.txt", None, "2027-04"),
        ("icd10cm_order_2027.txt", "2027-04", "2027-04"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_list_of_codes_borrows_the_instructions(file, start, name, encoding, tmp_path_factory, data):
    path = tmp_path_factory.mktemp("download") / file
    path.write_bytes(order_file().encode(encoding))
    add_edition([path], start)
    added = installed_editions()[-1]
    assert (added.name, added.tables["descriptions"]) == (name, TITLES)
    assert added.cites("J06", "excludes1", "J02.0")
    assert json.loads((data / f"{name}.json").read_text())["format_version"] == 1


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("icd10cm_order_2027.txt", order_file()[:-200], "icd10cm_order_2027.txt, line 23: it is not a fixed-width"),
        ("icd10cm_order_2027.txt", order_file({"A01": "Disease"}), "no codes that start with B"),
        ("icd10cm_tabular_2027.xml", "<ICD10CM.tabular><chapter>", "not a whole tabular list"),
        ("icd10cm_tabular.xml", "<a><chapter/></a>", "it holds no codes"),
        ("icd10cm_order_new.txt", order_file(), "its name has no year"),
        ("readme.txt", "", "it holds no file like"),
    ],
    ids=range(6),
)
def test_a_bad_download_is_named_and_adds_nothing(file, content, message, tmp_path):
    (tmp_path / file).write_bytes(content.encode())
    outcome = CliRunner().invoke(app, ["add-edition", str(tmp_path / file)])
    assert outcome.exit_code == 2
    assert message in outcome.stderr
    assert installed_editions() == [built_in_edition()]


@pytest.mark.parametrize(
    ("stored", "message"), [('{"format_version": 1', "damaged"), ('{"format_version": 2, "tables": {}}', "Upgrade")]
)
def test_a_stored_edition_that_cannot_be_read_says_why(stored, message, data):
    data.mkdir(parents=True)
    (data / "2026-10.json").write_text(stored)
    with pytest.raises(ValueError, match=message):
        installed_editions()[-1].cites("I10", "excludes1", "I11.0")


def test_the_official_order_file_agrees_with_the_tabular_list(corpus):
    added = add_edition([corpus("icd10cm/icd10orderfiles.zip")])
    assert added.name == "2025-10"
    assert added.tables["descriptions"].keys() == built_in_edition().tables["descriptions"].keys()


def test_the_cache_derives_once_and_outlives_damage(tmp_path, monkeypatch):
    calls = []

    def get(source):
        data = cached("test", [source], lambda: calls.append(source) or {"a": numpy.arange(3), "b": [source.decode()]})
        return data["a"].tolist(), data["b"]

    monkeypatch.setenv("SPACY_CLINICAL_CACHE", str(tmp_path / "cache"))
    assert get(b"x") == get(b"x") == ([0, 1, 2], ["x"])
    (file,) = (tmp_path / "cache").iterdir()
    file.write_bytes(file.read_bytes()[:-5])
    assert get(b"x") == ([0, 1, 2], ["x"])
    assert get(b"y")[1] == ["y"]
    monkeypatch.setenv("SPACY_CLINICAL_CACHE", str(file / "below a file"))
    assert get(b"x")[1] == ["x"]
    assert calls == [b"x", b"x", b"y", b"x"]
