"""Turns the paths that a user gave into the files to read."""

import hashlib
import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from .errors import RunError

# What file managers, Office and Spark leave in folders.
_LITTER = frozenset({"thumbs.db", "desktop.ini", "__macosx", "_success", "_metadata", "_common_metadata"})
_LITTER_STARTS = (".", "~$")
# What a run writes beside its output, by the endings of their names.
SIDE_FILES = {"errors": ".errors.jsonl", "crosswalk": ".crosswalk.jsonl", "manifest": ".manifest.json"}


class Source(NamedTuple):
    path: Path | None  # None for standard input
    id: str
    # For what can be read only once, a hash that grows as it is read.
    digest: Any = None

    def __str__(self) -> str:
        return "standard input" if self.path is None else str(self.path)

    @property
    def suffix(self) -> str:
        """In lower case, and less any .gz."""
        return Path(self.path.name.lower().removesuffix(".gz")).suffix if self.path else ""


def _is_ours(folder: Path, name: str) -> bool:
    outputs = (name.removesuffix(ending) for ending in SIDE_FILES.values() if name.endswith(ending))
    return any((folder / (output + SIDE_FILES["manifest"])).exists() for output in outputs)


def _walk(folder: Path, ancestors: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Links are followed, except back up the tree."""
    if (real := folder.resolve()) not in ancestors:
        try:
            names = sorted(os.listdir(folder))
        except OSError as error:
            raise RunError(f"{folder}: {error.strerror}.") from None
        for name in names:
            if not name.startswith(_LITTER_STARTS) and name.lower() not in _LITTER and not _is_ours(folder, name):
                path = folder / name
                yield from _walk(path, ancestors | {real}) if path.is_dir() else [path]


def hash_files(path: Path) -> tuple[str, int]:
    """A file's SHA-256, or one over a folder's names and hashes, and the number of files."""
    whole, count, digest = hashlib.sha256(), 0, ""
    for file in _walk(path) if path.is_dir() else [path]:
        digest, count = "", count + 1
        # What cannot be read is reported when its turn comes.
        with suppress(OSError):
            if file.is_file():
                with file.open("rb") as stream:
                    digest = hashlib.file_digest(stream, "sha256").hexdigest()
        whole.update(os.fsencode(f"{digest}  {file.relative_to(path).as_posix()}\n"))
    return whole.hexdigest() if path.is_dir() else digest, count


class Inputs:
    """Its folders are walked afresh on each pass, so that a million files are never listed at once."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._is_alone = len(paths) == 1
        self.paths = list(dict.fromkeys(paths))
        for path in self.paths:
            if str(path) != "-" and not os.path.exists(path):
                hint = " If it is the output, put -o before it." * (len(paths) == 2 and path == paths[1])
                raise RunError(f"{path}: no such file or folder.{hint}")
            if path.is_dir() and not any(_walk(path)):
                raise RunError(f"{path}: the folder has no files.")
        streams = (path for path in self.paths if str(path) == "-" or not (path.is_file() or path.is_dir()))
        self._digests = {path: hashlib.sha256() for path in streams}
        self._hashes: dict[Path, tuple[str, int]] = {}

    @property
    def can_be_read_again(self) -> bool:
        return not self._digests

    def __iter__(self) -> Iterator[Source]:
        earlier: set[Path] = set()
        for path in self.paths:
            if str(path) == "-":
                yield Source(None, "stdin", self._digests[path])
                continue
            base, files = (path, _walk(path)) if path.is_dir() else (path.parent, [path])
            for file in files:
                if earlier.isdisjoint((file, *file.parents)):
                    # Among several inputs, two files may have one name.
                    name = file.relative_to(base) if self._is_alone else file
                    yield Source(file, name.as_posix(), self._digests.get(path))
            earlier.add(path)

    def hashes(self) -> list[dict[str, Any]]:
        """One for each path. A file's is taken on the first call, and a stream's is of what has been read."""
        for path in self.paths:
            if path in self._digests:
                self._hashes[path] = self._digests[path].hexdigest(), 1
            elif path not in self._hashes:
                self._hashes[path] = hash_files(path)
        return [{"path": str(path), "sha256": digest, "files": n} for path, (digest, n) in self._hashes.items()]

    def have_changed(self) -> bool:
        """Since their hashes were taken."""
        return any(hash_files(path) != hashed for path, hashed in self._hashes.items() if path not in self._digests)


def _identity(file: Path | int) -> tuple[int, int] | None:
    """None for anything but a regular file."""
    try:
        status = os.stat(file)
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def is_among(sources: Iterable[Source], file: Path | None) -> bool:
    """None is standard output. The files themselves are compared, so a link or a redirection is caught too."""
    target = _identity(file or 1)
    return bool(target) and any(_identity(source.path or 0) == target for source in sources)
