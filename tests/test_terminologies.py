"""The code systems. The titles written here are fictional."""

import pickle
import zipfile

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.util import registry

from spacy_clinical.corpora.coded import CodedNote, to_example
from spacy_clinical.icd.codes import is_procedure
from spacy_clinical.icd.dotting import ICD9_DIAGNOSIS, ICD9_PROCEDURE, ICD10_DIAGNOSIS, ICD10_PROCEDURE
from spacy_clinical.icd.terminology import CombinedTerminology, Icd9Cm, Icd10Cm, Icd10Pcs, source_of

FILES = {
    "CMS31_DESC_LONG_DX.txt": "0389  Fièvre of blood\n486   Wet lung\nE8781 Mishap\nV4581 Old graft\n",
    "CMS31_DESC_LONG_SG.txt": "0389 Spinal poke\n486 Gut trim\n",
    "icd10pcs_codes_2031.txt": "0016070 Brain drain\nB2011ZZ Heart picture\n",
}
ICD9_TITLES = {
    "038.9": "Fièvre of blood",
    "486": "Wet lung",
    "E878.1": "Mishap",
    "V45.81": "Old graft",
    "03.89": "Spinal poke",
    "48.6": "Gut trim",
}


def write(folder, files=FILES, encoding="utf-8", newline="\n"):
    for name, content in files.items():
        (folder / name).write_text(content, encoding=encoding, newline=newline)
    return folder


def combined_config(folder):
    return {
        "@misc": "spacy_clinical.CombinedTerminology.v1",
        "diagnoses": {"@misc": "spacy_clinical.ICD9CM.v1", "path": str(folder)},
        "procedures": {"@misc": "spacy_clinical.ICD10PCS.v1", "path": str(folder)},
    }


@pytest.mark.parametrize(("encoding", "newline"), [("latin-1", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_a_folder_and_a_zip_give_dotted_codes(tmp_path, encoding, newline):
    write(tmp_path, encoding=encoding, newline=newline)
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for name in FILES:
            archive.write(tmp_path / name, f"inner/{name.lower()}")
            archive.writestr(f"__MACOSX/inner/._{name}", b"\0\5\26\7")
    for path in (tmp_path, tmp_path / "all.zip"):
        assert (Icd9Cm(path).descriptions, Icd9Cm(path).edition) == (ICD9_TITLES, "31")
        assert Icd10Pcs(path).descriptions == {"0016070": "Brain drain", "B2011ZZ": "Heart picture"}
    assert Icd10Pcs(tmp_path / "icd10pcs_codes_2031.txt").edition == "2031"


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"CMS31_DESC_LONG_SG.txt": "0389 Poke\n\nV4581 Graft\n"}, r"SG\.txt, line 3: .* ICD-9-CM procedure code"),
        ({"CMS31_DESC_LONG_SG.txt": "0389\n"}, "line 1: .* the title"),
        ({"CMS31_DESC_LONG_SG.txt": "0389 Poke\n0389 Prod\n"}, "line 2: 03.89 already has another title"),
        ({"CMS31_DESC_LONG_SG.txt": ""}, r"SG\.txt: it is empty"),
        ({"CMS31_DESC_LONG_SG.txt": "%PDF-1.4"}, r"SG\.txt: it is a PDF"),
        ({"CMS32_DESC_LONG_SG.txt": "0389 Poke\n"}, "both CMS31_DESC_LONG_SG.txt and CMS32"),
        ({"CMS31_DESC_LONG_SG.txt": None}, "no file named like CMS32_DESC_LONG_SG.txt"),
        ({"CMS31_DESC_LONG_SG.txt": None, "CMS32_DESC_LONG_SG.txt": "0389 Poke\n"}, "different editions, 31 and 32"),
    ],
)
def test_bad_lists_are_named(tmp_path, changes, cause):
    write(tmp_path, {name: content for name, content in (FILES | changes).items() if content is not None})
    with pytest.raises(ValueError, match=cause):
        _ = Icd9Cm(tmp_path).descriptions


def test_a_bad_path_is_named_on_first_use(tmp_path):
    terminology = Icd10Pcs(tmp_path / "codes.zip")
    with pytest.raises(ValueError, match=r"codes\.zip: there is no such file"):
        _ = terminology.descriptions
    (tmp_path / "codes.zip").write_bytes(b"PK\3\4")
    with pytest.raises(ValueError, match=r"codes\.zip: the zip is damaged"):
        _ = terminology.descriptions


def test_a_config_makes_a_combination_that_pickles(tmp_path):
    combined = pickle.loads(pickle.dumps(registry.resolve({"it": combined_config(write(tmp_path))})["it"]))
    assert list(combined.descriptions) == ["038.9", "486", "E878.1", "V45.81", "0016070", "B2011ZZ"]
    for name in FILES:
        (tmp_path / name).unlink()
    copy = pickle.loads(pickle.dumps(combined))
    assert (copy.system, copy.edition, len(copy.descriptions)) == ("ICD-9-CM + ICD-10-PCS", "31 + 2031", 6)


def test_swapped_parts_are_refused(tmp_path):
    with pytest.raises(ValueError, match="ICD-10-PCS is given as `diagnoses`"):
        _ = CombinedTerminology(Icd10Pcs(write(tmp_path)), Icd9Cm(tmp_path)).descriptions


def test_an_assigned_code_reports_its_own_system(tmp_path):
    nlp = spacy.blank("en")
    model = {"@architectures": "spacy_clinical.GroundedHAN.v1", "terminology": combined_config(write(tmp_path))}
    coder = nlp.add_pipe("icd_coder", config={"model": model, "threshold": 0.0})
    note = CodedNote("a", "She has a wet lung. We did a brain drain.", ("486",))
    coder.initialize(lambda: [to_example(nlp, note)], nlp=nlp)
    assigned = {each["code"]: (each["system"], each["edition"]) for each in nlp(note.text)._.icd_codes}
    assert assigned == {"486": ("ICD-9-CM", "31"), "0016070": ("ICD-10-PCS", "2031")}


@pytest.mark.parametrize(
    ("form", "written", "procedure"),
    [
        (ICD9_DIAGNOSIS, r"[0-9V][0-9]{2,4}|E[0-9]{3,4}", False),
        (ICD9_PROCEDURE, r"[0-9]{3,4}", True),
        (ICD10_DIAGNOSIS, r"[A-Z][0-9][0-9A-Z]{1,5}", False),
        (ICD10_PROCEDURE, r"[0-9BCDFGHX][0-9A-Z]{6}", True),
    ],
)
@given(data=st.data())
def test_dotting_keeps_every_character_and_shows_the_kind(form, written, procedure, data):
    code = data.draw(st.from_regex(written, fullmatch=True))
    dotted = form.dotted(f" {code.lower()} ")
    assert (dotted.replace(".", ""), form.dotted(dotted), is_procedure(dotted)) == (code, dotted, procedure)


def test_the_official_icd9_lists(corpus):
    path = corpus("icd9cm/ICD-9-CM-v32-master-descriptions.zip")
    terminology = Icd9Cm(path)
    assert [is_procedure(code) for code in terminology.descriptions] == [False] * 14_567 + [True] * 3_882
    assert terminology.edition == "32"
    assert terminology.descriptions["386.00"].startswith("Ménière")
    assert {"001.0", "00.01", "E878.1", "E887", "V45.81", "96.6"} <= terminology.descriptions.keys()


def test_the_official_icd10_lists(corpus):
    diagnoses, procedures = Icd10Cm(), Icd10Pcs(corpus("icd10pcs/zip-file-3-2026-icd-10-pcs-codes-file.zip"))
    combined = CombinedTerminology(diagnoses, procedures)
    assert [is_procedure(code) for code in combined.descriptions] == [False] * 74_719 + [True] * 79_115
    assert all(ICD10_DIAGNOSIS.dotted(code.replace(".", "")) == code for code in diagnoses.descriptions)
    assert [source_of(code, combined).edition for code in ("B20", "B2011ZZ")] == ["2026-04", "2026"]
    assert list(combined.synonyms("I10")) == list(diagnoses.synonyms("I10")) != list(combined.synonyms("B2011ZZ"))
