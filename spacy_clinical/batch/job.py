"""What the user asked for, and the files that it gives."""

import os
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from itertools import chain
from pathlib import Path

from .columns import Columns, plain_name
from .errors import RunError
from .pipeline import Recipe, Task
from .sources import SIDE_FILES, Inputs, Source, is_among
from .writing.formats import Format, format_of

_OWN_FIELDS = ("id", "text", "codes", "codedetails")
_DESCRIPTORS = ("/dev/std", "/dev/fd/", "/proc/self/fd/")


class Engine(StrEnum):
    LOCAL = "local"
    SPARK = "spark"


class Ids(StrEnum):
    KEEP = "keep"
    RANDOM = "random"


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    inputs: Inputs
    columns: Columns
    # As typed, since a closing slash means a folder.
    out: str | None = None
    format: Format | None = None
    details: Path | None = None
    crosswalk: Path | None = None
    ids: Ids | None = None
    resume: bool = False
    keep_going: bool = False
    workers: int = 1

    def ids_under(self, policy: str) -> Ids:
        return self.ids or (Ids.RANDOM if policy in ("safe-harbor", "surrogate") else Ids.KEEP)

    @cached_property
    def output(self) -> Path | None:
        return None if self.out in (None, "-") else Path(self.out or "")

    @cached_property
    def is_stream(self) -> bool:
        """Whether results go out as they come: to standard output, a device or a pipe."""
        if not self.output or str(self.output).startswith(_DESCRIPTORS):
            return True
        return self.output.exists() and not self.output.is_file() and not self.output.is_dir()

    @cached_property
    def is_folder(self) -> bool:
        if not self.output or self.is_stream:
            return False
        return self.output.is_dir() or str(self.out).endswith(("/", os.sep)) or not (self.output.suffix or self.format)

    @cached_property
    def chosen_format(self) -> Format | None:
        """None leaves it to what standard output is."""
        if self.format or not self.output:
            return self.format
        return Format.TEXT if self.is_folder else format_of(self.output)

    @cached_property
    def files(self) -> dict[str, Path]:
        """Where each file goes, if there is anything to put in it."""
        files = {}
        if self.output and not self.is_stream:
            beside = Path(os.path.abspath(self.output))
            files = {kind: Path(f"{beside}{ending}") for kind, ending in SIDE_FILES.items()}
            files["output"] = self.output
        return files | {kind: path for kind, path in (("details", self.details), ("crosswalk", self.crosswalk)) if path}

    def check(self) -> None:
        self._check_flags()
        if self.is_folder:
            self._check_folder(self.files["output"].resolve())
        # The key and the known identifiers must neither be lost nor come out as a note.
        private = [Source(path, "") for path in (self.recipe.options.key_file, self.recipe.options.settings) if path]
        for file in private:
            if is_among(self.inputs, file.path):
                raise RunError(f"{file} is among the notes. Keep keys and settings out of the input.")
        for path in (self.output, *self.files.values()):
            if is_among(chain(self.inputs, private), path):
                raise RunError(f"{path or 'Standard output'} is also an input, and an input is never overwritten.")
        places = [path.resolve() for path in self.files.values()]
        for kind, path in self.files.items():
            is_inside = self.is_folder and self.files["output"].resolve() in path.resolve().parents
            if kind != "output" and (places.count(path.resolve()) > 1 or is_inside or path.is_dir()):
                raise RunError(f"{path}: the {kind} must have a file of its own, outside the output.")
        is_repeat = self.resume or (not self.is_stream and self.files["output"].exists())
        if self.crosswalk and self.crosswalk.is_file() and not is_repeat:
            raise RunError(f"{self.crosswalk}: it may be the only key to another output's ids. Name a new file.")

    def _check_folder(self, folder: Path) -> None:
        if folder.is_file():
            raise RunError(f"{self.output}: it is a file. Name a folder, or choose a --format.")
        if folder == Path.cwd() or os.path.ismount(folder):
            raise RunError(f"{self.output}: a finished folder cannot be moved into its place. Name one inside it.")
        if any(path.resolve() in folder.parents for path in self.inputs.paths):
            raise RunError(f"{self.output}: it is inside the input, where a later run would take it for notes.")

    def _check_flags(self) -> None:
        chosen = self.chosen_format
        if self.is_folder and chosen != Format.TEXT:
            raise RunError(f"{self.output}: it is a folder, which takes only text. Name a file.")
        if chosen == Format.FHIR and self.recipe.task == Task.REDACT:
            raise RunError("FHIR output is Conditions, so it needs 'run' or 'code'.")
        if self.columns.keep and chosen in (Format.TEXT, Format.FHIR):
            raise RunError("--keep-column needs JSONL, CSV or Parquet output.")
        if taken := [name for name in self.columns.keep if plain_name(name) in _OWN_FIELDS]:
            raise RunError(f'The column "{taken[0]}" cannot be kept, since the results have one of that name.')
        if self.resume and (self.is_stream or not self.inputs.can_be_read_again):
            raise RunError("--resume needs files: name the input, and the output with -o.")
        if self.recipe.gpu and self.workers > 1:
            raise RunError("--gpu runs in one process, so it takes no --workers.")
        if self.columns.join and not self.columns.line:
            raise RunError("--line-join needs --line-column.")
