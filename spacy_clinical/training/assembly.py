"""Joins the separately trained components into the shipped pipeline."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import spacy
import srsly
from spacy.language import Language
from spacy.util import load_config
from wasabi import msg

from ..corpora.coded import to_example
from ..corpora.codiesp import CODIESP, read_codiesp
from ..corpora.notes import read_notes
from ..corpora.optional import is_present
from ..deid.tagger import DeidTagger
from ..icd.coder import IcdCoder
from .operating_point import calibrate_coder, fit_operating_point

_TOKENIZER = {"nlp": {"tokenizer": {"@tokenizers": "spacy_clinical.Tokenizer.v1"}, "batch_size": 32}}


def _load(folder: Path, profile: str) -> tuple[Language, DeidTagger]:
    settings = {"profile": profile, "sensitivity": None}
    nlp = spacy.load(folder, config={f"components.deid_tagger.{name}": value for name, value in settings.items()})
    tagger = nlp.get_pipe("deid_tagger")
    assert isinstance(tagger, DeidTagger)
    return nlp, tagger


def _new_tagger(accurate: Path, fast: Path | None, notes: Path | None) -> Language:
    """The folder of the fast profile also holds the accurate one that it started from."""
    weights = [folder / "deid_tagger/model" for folder in (accurate, fast) if folder and folder.is_dir()]
    folder = fast if fast and len(weights) == 2 and weights[0].read_bytes() == weights[1].read_bytes() else accurate
    if fast and folder != fast:
        msg.warn(f"{fast} is absent or belongs to another tagger, so the packaged one has no fast profile")
    if not notes:
        return spacy.load(accurate) if folder == accurate else _load(folder, "accurate")[0]
    nlp, tagger = _load(folder, "accurate")
    for profile in tagger.cfg["profiles"]:
        tagger.cfg["profiles"][profile] = fit_operating_point(_load(folder, profile)[1], read_notes(notes, "dev"))
        msg.info(f"{profile}: {tagger.cfg['profiles'][profile]}")
    return nlp


def _new_coder(trained: Path, notes: list[Path], corpora: Path | None) -> Language:
    # The model holds its own copy of the encoders, so where they came from would only be a path of the trainer's.
    has_path = "encoders" in load_config(trained / "config.cfg")["components"]["icd_coder"]["model"]
    nlp = spacy.load(trained, config={"components.icd_coder.model.encoders": None} if has_path else {})
    coder = nlp.get_pipe("icd_coder")
    assert isinstance(coder, IcdCoder)
    examples = {"billing": [note.to_example(nlp) for path in notes for note in read_notes(path, "dev")]}
    if "mentions" in coder.model.modes and corpora and is_present(corpora / CODIESP):
        cases = read_codiesp(corpora / CODIESP, procedures=False)
        examples["mentions"] = [to_example(nlp, case) for split, case in cases if split == "dev"]
    msg.info(f"The coder's calibration: {calibrate_coder(coder, examples)}")
    return nlp


def assemble(
    tagger: Path,
    coder: Path,
    package: Path,
    *,
    fast: Path | None = None,
    notes: Path | None = None,
    coding: Path | None = None,
    corpora: Path | None = None,
) -> None:
    """Write `package`/pipeline. A component that has not been trained here is kept from the pipeline there.

    notes: a new component is calibrated on their held-out tenth.
    coding, corpora: a new coder is also calibrated on the tenth of these notes, and on CodiEsp's development cases.
    """
    target = package / "pipeline"
    nlp = spacy.blank("en", config=_TOKENIZER)
    for name, trained in {"deid_tagger": tagger, "icd_coder": coder}.items():
        if not trained.is_dir():
            msg.warn(f"{trained} is absent, so the packaged {name} stays as it is")
            source = spacy.load(target)
        elif name == "deid_tagger":
            source = _new_tagger(tagger, fast, notes)
        else:
            source = _new_coder(coder, [path for path in (notes, coding) if path], corpora)
        nlp.add_pipe(name, source=source)
    nlp.add_pipe("redactor", after="deid_tagger")
    nlp.meta.update(srsly.read_json(package / "meta.json"))
    with TemporaryDirectory(dir=package) as scratch:
        nlp.to_disk(Path(scratch, "new"))
        if target.exists():
            shutil.move(target, Path(scratch, "old"))
        shutil.move(Path(scratch, "new"), target)
    msg.good(f"Saved {target}")
