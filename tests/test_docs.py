import re
from importlib.metadata import distribution
from pathlib import Path

import pytest
import spacy
from spacy.util import get_model_meta

import spacy_clinical

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "page", ["README.md", "docs/python.md", "docs/coding.md", "docs/policies.md", "docs/settings.md"]
)
def test_examples_run(page):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)
    assert "assert " in blocks[0]
    exec("\n".join(blocks), {})


def test_the_example_settings_load(tmp_path):
    (example,) = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/settings.md").read_text(encoding="utf-8"), re.DOTALL)
    (tmp_path / "site.toml").write_text(example)
    config = {"components.deid_tagger.settings": str(tmp_path / "site.toml")}
    nlp = spacy.load("en_clinical_icd_deid", exclude=["icd_coder"], config=config)
    assert nlp("Aged 58, badge amber.")._.redacted == "Aged 58, badge [IDNUM]."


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
