import re
import shlex
import shutil
from importlib.metadata import distribution
from pathlib import Path

import pytest
import spacy
from spacy.util import get_model_meta

import spacy_clinical
from spacy_clinical.review.session import open_review

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "page", ["README.md", "docs/python.md", "docs/coding.md", "docs/policies.md", "docs/settings.md"]
)
def test_examples_run(page):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)
    assert "assert " in blocks[0]
    exec("\n".join(blocks), {})


def finish_every_note(review, **_):
    """In place of a person at the page."""
    with open_review(review) as server:
        for key in range(len(server.desk)):
            server.desk.change(
                key, {"event": "accept", "codes": [each["code"] for each in server.desk.open(key)["codes"]]}
            )
            server.desk.change(key, {"event": "done"})


def test_the_commands_of_the_loop_run(cli, monkeypatch):
    """Each page builds on the last. Two steps of training stand for the default."""
    monkeypatch.setattr("spacy_clinical.review.session.serve", finish_every_note)
    shutil.copytree(ROOT / "examples", "examples")
    pages = "".join((ROOT / page).read_text("utf-8") for page in ("README.md", "docs/review.md", "docs/adapting.md"))
    blocks = "".join(re.findall(r"```sh\n(.*?)```", pages, re.DOTALL))
    commands = dict.fromkeys(tuple(shlex.split(line, comments=True)) for line in blocks.splitlines())
    ours = [command[1:] for command in commands if command[:1] == ("spacy-clinical",)]
    assert {arguments[0] for arguments in ours} == {"run", "redact", "review", "export", "evaluate", "adapt"}
    for arguments in ours:
        outcome = cli(*arguments, *["--steps", "2"] * (arguments[0] == "adapt"))
        assert outcome.exit_code == 0, (arguments, outcome.stderr)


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
