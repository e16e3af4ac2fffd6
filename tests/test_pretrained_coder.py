"""The shipped architecture, from its pretraining on, with other code systems. The code lists here are made up."""

import gzip
from collections import Counter
from itertools import islice
from random import Random

import numpy
import pytest
import spacy
import srsly
from conftest import ROOT
from spacy.training import Example
from thinc.api import Adam, fix_random_seed

from spacy_clinical.corpora.code_tables import Term, read_code_tables, read_rewordings
from spacy_clinical.corpora.coded import CodedNote
from spacy_clinical.corpora.notes import LabelledNote
from spacy_clinical.evaluation.coding import average_precision, calibration_error, ranking_scores
from spacy_clinical.evaluation.coding_ablation import ablate_coder
from spacy_clinical.icd.coder import MODE
from spacy_clinical.icd.encoders import Encoders
from spacy_clinical.icd.terminology import Icd10Pcs
from spacy_clinical.training.coding_mix import make_coding_mix
from spacy_clinical.training.frames import read_frames
from spacy_clinical.training.operating_point import calibrate_coder
from spacy_clinical.training.pretraining import pretrain

ASSETS = ROOT / "assets"
PROCEDURES = {"0DTJ4ZZ": "Resection of Appendix", "0FT44ZZ": "Resection of Gallbladder", "BW03ZZZ": "Chest Radiography"}
FILES = {
    "icd10pcs_codes_2026.txt": PROCEDURES,
    "CMS32_DESC_LONG_DX.txt": {"4019": "Essential hypertension", "2749": "Gout", "49390": "Asthma"},
    "CMS32_DESC_LONG_SG.txt": {"4701": "Laparoscopic appendectomy"},
}
NOTES = {
    "ICD9CM": {"Gout, no asthma.": "274.9", "Asthma, no gout.": "493.90", "Had a laparoscopic appendectomy.": "47.01"},
    "ICD10PCS": {
        "Appendix resection done.": "0DTJ4ZZ",
        "Gallbladder resected.": "0FT44ZZ",
        "Chest radiography.": "BW03",
    },
}


@pytest.fixture(scope="module")
def titles(tmp_path_factory):
    folder = tmp_path_factory.mktemp("titles")
    for name, codes in FILES.items():
        (folder / name).write_text("".join(f"{code} {title}\n" for code, title in codes.items()))
    return folder


def train(system, titles, **model):
    fix_random_seed(0)
    nlp = spacy.blank("en")
    terminology = {"@misc": f"spacy_clinical.{system}.v1", "path": str(titles)}
    model |= {"@architectures": "spacy_clinical.GroundedHAN.v2", "terminology": terminology, "dropout": 0.0}
    nlp.add_pipe("icd_coder", config={"model": model})
    examples = [Example.from_dict(nlp.make_doc(text), {"cats": {code: 1}}) for text, code in NOTES[system].items()]
    nlp.initialize(lambda: examples)
    optimizer = Adam(0.01)
    for _ in range(50):
        nlp.update(examples, sgd=optimizer)
    return nlp, examples


def assigned(nlp, system):
    return {text: " ".join(each["code"] for each in nlp(text)._.icd_codes) for text in NOTES[system]}


def test_it_learns_icd9_from_the_shipped_encoders_and_reloads(titles, tmp_path):
    nlp, _ = train("ICD9CM", titles)
    nlp.to_disk(tmp_path)
    assert assigned(nlp, "ICD9CM") == assigned(spacy.load(tmp_path), "ICD9CM") == NOTES["ICD9CM"]
    assert nlp("Gout.")._.icd_codes[0]["system"] == "ICD-9-CM"


def test_it_learns_procedures_from_its_own_encoders_and_can_write_headings(titles, tmp_path):
    notes = [LabelledNote.from_spans("a", "note", "She slept well and walked home.", [])]
    phrasings = {"0FT44ZZ": ["lap chole"], "0DTJ4ZZ": ["appy"]}
    stored = pretrain(Icd10Pcs(titles), phrasings, notes, tmp_path, steps=25, buckets=512, width=16)
    encoders = Encoders.from_bytes(stored)
    phrases, gates = encoders.network.phrases(encoders.sum_words(["appy", "lap chole", "slept well"]))
    assert (phrases @ encoders.encode_codes(PROCEDURES).T).argmax(dim=1).tolist()[:2] == [0, 1]
    assert gates[2] < gates[:2].min()

    (tmp_path / "encoders.bin").write_bytes(stored)
    nlp, _ = train("ICD10PCS", titles, encoders=str(tmp_path / "encoders.bin"), own_labels=True)
    nlp.to_disk(tmp_path / "pipeline")
    (tmp_path / "encoders.bin").unlink()
    assert assigned(spacy.load(tmp_path / "pipeline"), "ICD10PCS") == NOTES["ICD10PCS"]
    with pytest.raises(ValueError, match="later release"):
        Encoders.from_bytes(srsly.msgpack_dumps({"format_version": 2}))


def test_a_calibration_changes_the_scores_until_training_goes_on(titles):
    nlp, examples = train("ICD9CM", titles)
    coder, before = nlp.get_pipe("icd_coder"), nlp("Gout.").cats["274.9"]
    assert list(calibrate_coder(coder, {"billing": [Example.from_dict(nlp.make_doc("Gout."), {})] * 30})) == ["billing"]
    assert nlp("Gout.").cats["274.9"] < before
    nlp.update(examples, sgd=False)
    assert nlp("Gout.").cats["274.9"] == before


def write_table(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(gzip.compress(text.encode()))


def test_each_system_reads_only_its_own_tables(tmp_path):
    index = "<index><letter><mainTerm><title>Heart film</title><codes>B20</codes></mainTerm></letter></index>"
    write_table(tmp_path / "icd10pcs/icd10pcs_index_2025.xml.gz", index)
    entries = "code\tentry\tentry_without_modifiers\r\nM109\tGout, gouty (acute)\tGout, gouty\r\n"
    write_table(tmp_path / "icd10cm/index-2020-entries.tsv.gz", f"\ufeff{entries}")
    assert read_code_tables(tmp_path, "ICD-10-CM") == {"index": [Term("M10.9", (("Gout", "gouty"), ("acute", "")))]}
    assert read_code_tables(tmp_path, "ICD-10-PCS") == {"procedures": [Term("B20", (("Heart",), ("film",)))]}


def test_a_bad_table_or_frame_is_named(tmp_path):
    write_table(tmp_path / "synonyms/abbreviations.tsv.gz", "abbreviation\tsense\n")
    with pytest.raises(ValueError, match=r"abbreviations\.tsv\.gz: it lacks the columns sense_share"):
        read_rewordings(tmp_path)
    (tmp_path / "frames.tsv").write_text("current\tHas {}.\nnegated\tNo slot.\n")
    with pytest.raises(ValueError, match=r"frames\.tsv, line 2"):
        read_frames(tmp_path / "frames.tsv")


def test_the_training_stream_has_both_modes_and_no_held_out_note(tmp_path):
    lines = [f"=== n{number} | visit | M10.9\nGout, marker {number}.\n" for number in range(40)]
    (tmp_path / "notes.txt").write_text("".join(lines))
    sources = {"notes": tmp_path / "notes.txt", "corpora": tmp_path}
    nlp = spacy.blank("en")
    assert 30 < len(list(make_coding_mix(**sources)(nlp))) < 40
    stream = make_coding_mix(**sources, phrasings=ASSETS / "phrasings", frames=ASSETS / "frames.tsv")(nlp)
    modes = Counter(example.reference.user_data[MODE] for example in islice(stream, 300))
    assert modes["billing"] > modes["mentions"] > 10


def test_the_ranking_measures(nlp):
    assert average_precision(["a", "x", "b"], {"a", "b", "c"}) == pytest.approx((1 + 2 / 3) / 3)
    cases = [CodedNote("a", "Assessment: gout.", ("M10.9", "Q86.0", "0DTJ4ZZ"))]
    scores = ranking_scores(nlp, cases, seen={"M10.9"})
    assert (scores["map"], scores["candidate_r"], scores["unseen_r"]) == (0.5, 0.5, 0)


def test_the_calibration_error():
    rng = Random(0)
    scores = numpy.array([rng.random() for _ in range(5000)])
    is_right = numpy.array([rng.random() < score for score in scores])
    assert calibration_error(scores, is_right) < 0.03 < 0.1 < calibration_error(scores**2, is_right)


def test_the_ablation_tells_its_rows_apart(tmp_path):
    pipeline = ROOT / "en_clinical_icd_deid/pipeline"
    note = LabelledNote("a", "visit", ("I12.9", "N18.4"), (("Assessment: hypertension. CKD 4. No asthma.", None),))
    ablate_coder(pipeline, pipeline, {"notes": [note]}, tmp_path / "ablation.json")
    scores = {row: each["notes"] for row, each in srsly.read_json(tmp_path / "ablation.json").items()}
    assert scores["Candidates alone"] < scores["Candidates and rules"] <= scores["Scored, and rules"] == 1
