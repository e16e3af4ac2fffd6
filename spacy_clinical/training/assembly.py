"""Joins the separately trained components into the shipped pipeline."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import spacy
import srsly
from wasabi import msg

_TOKENIZER = {"nlp": {"tokenizer": {"@tokenizers": "spacy_clinical.Tokenizer.v1"}, "batch_size": 32}}


def assemble(tagger: Path, coder: Path, package: Path) -> None:
    """Write `package`/pipeline. A component that has not been trained here is kept from the pipeline there."""
    target = package / "pipeline"
    nlp = spacy.blank("en", config=_TOKENIZER)
    for name, trained in {"deid_tagger": tagger, "icd_coder": coder}.items():
        if not trained.is_dir():
            msg.warn(f"{trained} is absent, so the packaged {name} stays as it is")
        nlp.add_pipe(name, source=spacy.load(trained if trained.is_dir() else target))
    nlp.add_pipe("redactor", after="deid_tagger")
    nlp.meta.update(srsly.read_json(package / "meta.json"))
    with TemporaryDirectory(dir=package) as scratch:
        nlp.to_disk(Path(scratch, "new"))
        if target.exists():
            shutil.move(target, Path(scratch, "old"))
        shutil.move(Path(scratch, "new"), target)
    msg.good(f"Saved {target}")
