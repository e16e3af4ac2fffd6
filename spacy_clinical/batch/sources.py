"""Turns the paths that a user gave into the files to read."""

import os
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from .errors import RunError

# What file managers leave in folders.
_LITTER = frozenset({"thumbs.db", "desktop.ini", "__macosx"})


class Source(NamedTuple):
    path: Path | None  # None for standard input
    id: str

    def __str__(self) -> str:
        return "standard input" if self.path is None else str(self.path)


def _walk(folder: Path, ancestors: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Links are followed, except back up the tree."""
    if (real := folder.resolve()) not in ancestors:
        for path in sorted(folder.iterdir()):
            if not path.name.startswith(".") and path.name.lower() not in _LITTER:
                yield from _walk(path, ancestors | {real}) if path.is_dir() else [path]


def _expand(path: Path, *, alone: bool) -> list[Source]:
    if str(path) == "-":
        return [Source(None, "stdin")]
    if not path.exists():
        raise RunError(f"{path}: no such file or folder.")
    base, files = (path, list(_walk(path))) if path.is_dir() else (path.parent, [path])
    if not files:
        raise RunError(f"{path}: the folder has no files.")
    # Among several inputs, two files may have one name.
    return [Source(file, (file.relative_to(base) if alone else file).as_posix()) for file in files]


def find_sources(inputs: Sequence[Path]) -> list[Source]:
    try:
        return list(dict.fromkeys(source for path in inputs for source in _expand(path, alone=len(inputs) == 1)))
    except OSError as error:
        raise RunError(f"{error.filename}: {error.strerror}.") from None


def _identity(file: Path | int) -> tuple[int, int] | None:
    """None for anything but a regular file."""
    try:
        status = os.stat(file)
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def is_among(sources: Sequence[Source], file: Path | None) -> bool:
    """None is standard output. The files themselves are compared, so a link or a redirection is caught too."""
    target = _identity(file or 1)
    return bool(target) and any(_identity(source.path or 0) == target for source in sources)


def refuse_to_overwrite(sources: Sequence[Source], output: Path | None) -> None:
    if is_among(sources, output):
        raise RunError(f"{output or 'Standard output'} is also an input, and an input is never overwritten.")
