"""All that decides a run's results: for its manifest, and to refuse a resumption that would mix two runs."""

import hashlib
import json
from pathlib import Path
from typing import Any

from .. import __version__
from .errors import RunError
from .job import Ids, Job
from .pipeline import Pipeline
from .results import Processor
from .sources import hash_files

MANIFEST_VERSION = 1


def _hash(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def component_settings(processor: Pipeline) -> dict[str, Any]:
    """A settings file goes by its hash, since it lists identifiers."""
    components = processor.settings()
    for settings in components.values():
        settings.pop("key_file", None)
        if settings.get("settings"):
            settings["settings"] = {"sha256": hash_files(Path(settings["settings"]))[0]}
    return components


def versions_of(processor: Processor) -> dict[str, Any]:
    return {"release": __version__, "model": processor.identity(), "editions": processor.editions()}


def describe_pipeline(pipeline: Pipeline) -> dict[str, Any]:
    return {"model": pipeline.identity(), "settings": component_settings(pipeline)}


def pipeline_fingerprint(processor: Processor) -> str:
    """The same on two machines only if they would give the same results."""
    return _hash([versions_of(processor), component_settings(processor), processor.secret("fingerprint")])


def describe(job: Job, processor: Processor, ids: Ids, format: str | None) -> dict[str, Any]:
    return {
        **versions_of(processor),
        "settings": {
            "command": job.recipe.task,
            "format": format,
            "ids": ids,
            "details": bool(job.details),
            "any_language": job.recipe.any_language,
            "columns": {name: value for name, value in job.columns._asdict().items() if value},
            **component_settings(processor),
        },
    }


def fingerprints(job: Job, processor: Processor, description: dict[str, Any]) -> dict[str, str]:
    """By the words that name each in a message."""
    return {
        "input": _hash([each["sha256"] for each in job.inputs.hashes()]),
        "settings": _hash(description["settings"]),
        "key": _hash(processor.secret("fingerprint")),
        "model": _hash([description[name] for name in ("release", "model", "editions")]),
    }


def refuse_other_paths(before: list[str], job: Job) -> None:
    """They are part of ids and of the error list. No hash of them is in the manifest, where a name could be guessed."""
    if before != list(map(str, job.inputs.paths)):
        raise RunError(f"To resume, name the input as it was named before: {' '.join(before)}")


def refuse_changes(before: dict[str, str], now: dict[str, str]) -> None:
    if changed := [name for name in now if before.get(name) != now[name]]:
        raise RunError(
            f"The {' and the '.join(changed)} changed since this run began, so it cannot be resumed. "
            "Put that back, or run without --resume to start again."
        )
