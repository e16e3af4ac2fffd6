"""A MIMIC-III folder in the full database's form: the open demo's real codes, with fictional notes made from them."""

import csv
import gzip
import shutil
from collections import defaultdict
from random import Random

NOTE_COLUMNS = "ROW_ID SUBJECT_ID HADM_ID CHARTDATE CHARTTIME STORETIME CATEGORY DESCRIPTION CGID ISERROR TEXT".split()
ADDENDUM = "Addendum: seen again on [**2143-6-12**] by Dr. [**Last Name (STitle) 31**]."
_OPENING = (
    "Admission Date:  [**2143-6-2**]              Discharge Date:   [**2143-6-9**]\n\n"
    'This fictional patient, Mx. [**Known lastname 77**], came from [**Hospital1 18**] feeling "unwell".\n'
)


def read_table(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8", newline="") as rows:
        return list(csv.DictReader(rows))


def _titles(demo, kind):
    """Each admission's long titles. A few of the demo's codes have none."""
    title_of = {row["icd9_code"]: row["long_title"] for row in read_table(demo / f"D_ICD_{kind}.csv.gz")}
    titles = defaultdict(list)
    for row in read_table(demo / f"{kind}_ICD.csv"):
        if row["icd9_code"] in title_of:
            titles[row["hadm_id"]].append(title_of[row["icd9_code"]])
    return titles


def _section(heading, titles):
    return f"\n{heading}:\n" + ("".join(f"{title}.\n" for title in titles) or "None.\n")


def _notes(demo, stays):
    """Every admission has a report, and every third an addendum far from it. One summary has no admission."""
    diagnoses, procedures = _titles(demo, "DIAGNOSES"), _titles(demo, "PROCEDURES")
    for patient, admission in stays:
        text = _OPENING + _section("Major Surgical or Invasive Procedure", procedures[admission])
        yield patient, admission, "Discharge summary", "Report", text + _section("Diagnoses", diagnoses[admission])
        yield patient, admission, "Nursing/other", "Report", "Fictional nursing note:\nslept well."
    yield stays[0][0], "", "Radiology", "CHEST (PORTABLE AP)", "Fictional outpatient film."
    yield stays[0][0], "", "Discharge summary", "Report", "Fictional summary of no admission."
    for patient, admission in stays[::3]:
        yield patient, admission, "Discharge summary", "Addendum", ADDENDUM


def _write_ids(stays, folder):
    """60, 20 and 20 patients. As in the published files, the top-50 lists are parts of the full ones."""
    patients = sorted({patient for patient, _ in stays})
    Random(0).shuffle(patients)
    for split, chosen in {"train": patients[:60], "dev": patients[60:80], "test": patients[80:]}.items():
        lines = [f"{admission}\n" for patient, admission in stays if patient in chosen]
        (folder / f"{split}_full_hadm_ids.csv").write_text("".join(lines))
        (folder / f"{split}_50_hadm_ids.csv").write_text("".join(lines[: len(lines) * 3 // 4]))


def write_mimic3(demo, folder):
    """Fill `folder` from the demo's folder, and return it. Reading it warns of the summary with no admission."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in ("DIAGNOSES_ICD.csv", "PROCEDURES_ICD.csv"):
        shutil.copyfile(demo / name, folder / name)
    stays = [(row["subject_id"], row["hadm_id"]) for row in read_table(demo / "ADMISSIONS.csv")]
    with gzip.open(folder / "NOTEEVENTS.csv.gz", "wt", encoding="utf-8", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(NOTE_COLUMNS)
        for number, (patient, admission, category, description, text) in enumerate(_notes(demo, stays), start=1):
            table.writerow([number, patient, admission, "2143-06-09", "", "", category, description, "", "", text])
    _write_ids(stays, folder)
    return folder
