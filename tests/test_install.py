"""An installed copy works outside the checkout, with no network."""

import json
import os
import re
import subprocess
import sys
import sysconfig
import venv
from importlib.metadata import distribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement

NO_NETWORK = """
import os, sys

def forbid(event, _):
    if event in ("socket.connect", "socket.getaddrinfo"):
        os._exit(77)

sys.addaudithook(forbid)
"""
LOAD = """
import spacy, sys
doc = spacy.load("en_clinical_icd_deid")("Mr. Ito has gout.")
for package in ("spacy_clinical", "en_clinical_icd_deid"):
    assert sys.modules[package].__file__.startswith(sys.prefix)
from spacy_clinical.training.adaptation.own_notes import own_asset, own_notes
assert own_notes("notes", "dev") and own_notes("coding", "dev") and own_asset("names.tsv").is_relative_to(sys.prefix)
for file in ("assets/terms.tsv", "review/page/main.js", "evaluation/audit/report.html"):
    assert (own_asset("").parent / file).is_file()
print(doc._.redacted, doc._.icd_codes[0]["code"])
"""


def as_wheel(checkout):
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", checkout], check=True)
    return next((checkout / "dist").glob("*.whl"))


def as_git_url(checkout):
    git = ["git", "-C", checkout, "-c", "user.name=tests", "-c", "user.email=tests@example.org"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Snapshot"]):
        subprocess.run([*git, *arguments], check=True)
    return f"git+{checkout.as_uri()}"


@pytest.mark.parametrize("package", [as_wheel, as_git_url])
def test_loads_and_runs(package, checkout, tmp_path):
    prefix = tmp_path / "environment"
    venv.create(prefix)
    site = Path(sysconfig.get_path("purelib", vars={"base": prefix}))
    # The dependencies are borrowed. A path in a .pth file does not bring its editable installs along.
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    (site / "sitecustomize.py").write_text(NO_NETWORK)
    options = {"cwd": prefix, "text": True, "env": {**os.environ, "HF_HOME": str(tmp_path / "no-models")}}
    install = ["-m", "pip", "install", "--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed"]
    subprocess.run([prefix / "bin/python", *install, package(checkout)], check=True, **options)

    assert subprocess.check_output([prefix / "bin/python", "-c", LOAD], **options) == "Mr. [PATIENT] has gout. M10.9\n"
    output = subprocess.check_output([prefix / "bin/spacy-clinical", "run", "-"], input="Mr. Ito has gout.", **options)
    assert json.loads(output)["text"] == "Mr. [PATIENT] has gout."


def test_no_dependency_needed_a_compiler():
    """What pip compiles here is tagged linux_x86_64 or the like, and a published wheel never is."""
    seen, waiting, compiled = set(), ["en_clinical_icd_deid"], []
    while waiting:
        if (name := waiting.pop()) not in seen:
            seen.add(name)
            installed = distribution(name)
            needs = map(Requirement, installed.requires or ())
            waiting += [each.name for each in needs if not each.marker or each.marker.evaluate({"extra": ""})]
            compiled += [name] * bool(re.search(r"^Tag: .*-linux_", installed.read_text("WHEEL") or "", re.MULTILINE))
    assert {"spacy", "ijson"} <= seen
    # PyTorch publishes on its own index, which allows that tag.
    assert set(compiled) <= {"torch"}
