import re
from importlib.metadata import distribution
from pathlib import Path

import pytest
from spacy.util import get_model_meta

import spacy_clinical

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_examples_run(page):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)
    assert "assert " in blocks[0]
    exec("\n".join(blocks), {})


def test_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))]
    assert links
    assert [link for page, link in links if not (page.parent / link).exists()] == []


def test_every_entry_point_loads_and_is_documented():
    installed = distribution("en_clinical_icd_deid")
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    assert installed.version == spacy_clinical.__version__ == get_model_meta(ROOT / "en_clinical_icd_deid")["version"]
    for entry in installed.entry_points:
        assert entry.load()
        assert entry.name.removeprefix("spacy_clinical.") in manual
