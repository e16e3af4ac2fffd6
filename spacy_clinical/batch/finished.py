"""A finished run, as its manifest tells of it, so that an audit sees what the run did."""

import json
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any

from .columns import Columns, Join
from .errors import RunError
from .job import Ids
from .pipeline import Options, Recipe, Task
from .provenance import MANIFEST_VERSION, component_settings, versions_of
from .results import Processor
from .sources import SIDE_FILES, Inputs

# The manifest names neither file, so the user gives them again.
_FILES = ("settings", "key_file")


def manifest_of(output: Path) -> Path:
    ending = SIDE_FILES["manifest"]
    return output if output.name.endswith(ending) else Path(f"{output.absolute()}{ending}")


class FinishedRun:
    def __init__(self, output: Path) -> None:
        self._output, path = output, manifest_of(output)
        try:
            self._manifest: dict[str, Any] = json.loads(path.read_bytes())
            if self._manifest["format_version"] > MANIFEST_VERSION:
                raise RunError(f"{path}: a later release wrote it. Upgrade en_clinical_icd_deid.")
            self._settings: dict[str, Any] = self._manifest["settings"]
            self.notes, self.records = (int(self._manifest["notes"][name]) for name in ("done", "read"))
            self.has_random_ids = self._settings["ids"] == Ids.RANDOM
        except FileNotFoundError:
            raise RunError(f"{output}: it is not the output of a finished run, since {path.name} is missing.") from None
        except (ValueError, KeyError, TypeError):
            raise RunError(f"{path}: it is damaged.") from None

    def inputs(self, given: Sequence[Path]) -> Inputs:
        """given: with none, the paths in the manifest. A run on Spark keeps no hashes to check."""
        listed = self._manifest.get("inputs", [])
        paths = given or [Path(each["path"]) for each in listed if "path" in each]
        if not given and not (paths and all(path.exists() for path in paths)):
            raise RunError(f"A review needs the notes before redaction. Name them, and give --run {self._output}.")
        inputs = Inputs(paths)
        if listed and inputs.can_be_read_again:
            before, now = ([each["sha256"] for each in hashes] for hashes in (listed, inputs.hashes()))
            if before != now:
                raise RunError(f"These are not the notes that {self._output} was made from, or they have changed.")
        return inputs

    def columns(self) -> Columns:
        columns = Columns(**self._settings["columns"])
        return columns._replace(keep=(), join=columns.join and Join(columns.join))

    def processor(self, given: Recipe) -> Processor:
        """given: it names the model and the files. Any other setting must be the run's."""
        ran = {
            name: value for each in self._settings.values() if isinstance(each, dict) for name, value in each.items()
        }
        options = {name: ran.get(name) for name in Options._fields if name not in _FILES}
        options |= {name: value for name, value in given.options._asdict().items() if value is not None}
        task = Task.REDACT if self._settings["command"] == Task.REDACT else Task.RUN
        today = date.fromisoformat(self._manifest["started"])
        processor = Processor(
            Recipe(task, given.model, Options(**options), self._settings["any_language"], today=today)
        )
        if processor.identity() != self._manifest["model"]:
            raise RunError(f"{self._output} was made with another pipeline. Name that one with --model.")
        if changed := [name for name, value in versions_of(processor).items() if self._manifest[name] != value]:
            raise RunError(
                f"The {changed[0]} changed since {self._output} was made, so its results cannot be shown again."
            )
        for component, settings in component_settings(processor).items():
            for name in (name for name, value in settings.items() if self._settings[component].get(name) != value):
                raise RunError(f"{self._output} was made with another --{name.replace('_', '-')}. Give the run's own.")
        return processor
