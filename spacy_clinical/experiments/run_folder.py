"""Where an experiment keeps its work, so that running it again goes on from there."""

import hashlib
import json
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from spacy.language import Language
from thinc.api import Config

from ..base.files import all_or_nothing
from .plan import Row

FORMAT_VERSION = 1


def digest_of(records: Iterable[Any]) -> str:
    digest = hashlib.sha256()
    for record in records:
        digest.update(json.dumps(record).encode())
    return digest.hexdigest()[:10]


def write_json(path: Path, value: Any) -> None:
    with all_or_nothing(path) as unfinished:
        unfinished.write_text(json.dumps(value), encoding="utf-8")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_text(encoding="utf-8"))
    except ValueError:
        raise ValueError(f"{path}: it is damaged. Delete it, and it will be made again.") from None


def open_run_folder(folder: Path) -> None:
    """Only its owner may read it, since it holds notes and what was learned from them."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    marker = folder / "run.json"
    if not marker.exists():
        write_json(marker, {"format_version": FORMAT_VERSION})
    elif (version := read_json(marker)["format_version"]) > FORMAT_VERSION:
        raise ValueError(
            f"{folder} is in format {version}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade en_clinical_icd_deid."
        )


def save_pipeline(nlp: Language, config: Config, folder: Path) -> None:
    """Replaces what a run that was interrupted before its result may have left."""
    shutil.rmtree(folder, ignore_errors=True)
    with all_or_nothing(folder) as unfinished:
        nlp.to_disk(unfinished)
        config.to_disk(unfinished / "config.cfg", interpolate=False)


def row_folder(folder: Path, row: Row, corpus_digest: str) -> Path:
    return folder / "rows" / f"{row.name}-{row.digest(corpus_digest)}"
