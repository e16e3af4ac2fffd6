"""Outputs that appear under their names only when all of them are complete."""

import hashlib
import os
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, Self

from ..errors import RunError

# From a staged file, or from None for a removal, to its final name.
Move = tuple[str | None, str]


def _delete(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def require_new_folder(folder: Path) -> None:
    if folder.is_file() or (folder.is_dir() and any(folder.iterdir())) or folder.resolve() == Path.cwd():
        raise RunError(f"{folder}: it is in use, and a folder is never replaced. Name a new one.")


class Staging:
    """On an error it leaves nothing behind, and what was there stays as it was."""

    def __init__(self, run: str) -> None:
        """run: the same for every attempt at one run, so that each clears away the last one's files."""
        self._run = run
        self.moves: list[Move] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        for staged, _target in self.moves if error_type else ():
            if staged:
                _delete(Path(staged))

    def _place(self, path: Path) -> Path:
        """Beside the target, since only there is a move atomic."""
        target = path.resolve()
        name = hashlib.sha256(os.fsencode(f"{self._run}\0{target}")).hexdigest()[:32]
        staged = target.with_name(f".{name}.partial")
        target.parent.mkdir(parents=True, exist_ok=True)
        _delete(staged)
        self.moves.append((str(staged), str(target)))
        return staged

    @contextmanager
    def open(self, path: Path, *, private: bool = False) -> Iterator[BinaryIO]:
        """Only its owner can read a `private` file. A device or a pipe is written to, and never replaced."""
        if path.exists() and not path.is_file():
            with path.open("wb") as stream:
                yield stream
            return
        mode = 0o600 if private else path.stat().st_mode & 0o777 if path.exists() else 0o666
        try:
            flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
            descriptor = os.open(self._place(path), flags, mode)
        except PermissionError as error:
            raise RunError(f"{path}: it cannot be written: {error.strerror}.") from None
        with open(descriptor, "wb") as stream:
            yield stream
            stream.flush()
            os.fsync(descriptor)

    def folder(self, path: Path) -> Path:
        staged = self._place(path)
        staged.mkdir(path.stat().st_mode & 0o777 if path.is_dir() else 0o777)
        return staged

    def size(self, path: Path) -> int:
        """Of what was staged for it."""
        return next(size_of(Path(staged)) for staged, target in self.moves if staged and target == str(path.resolve()))

    def remove(self, path: Path) -> None:
        self.moves.append((None, str(path)))


def mark(moves: Sequence[Move]) -> list[int]:
    """What tells each staged file from another, under either name."""
    return [os.stat(staged).st_ino if staged else 0 for staged, _ in moves]


def are_intact(moves: Sequence[Move], marks: Sequence[int]) -> bool:
    return all(
        any(os.path.exists(path) and os.stat(path).st_ino == its_mark for path in (staged, target))
        for (staged, target), its_mark in zip(moves, marks, strict=True)
        if staged
    )


def size_of(path: Path) -> int:
    return sum(file.stat().st_size for file in (path.rglob("*") if path.is_dir() else [path]) if file.is_file())


def publish(moves: Sequence[Move]) -> None:
    """It can be repeated after an interruption."""
    for staged, target in moves:
        if not staged:
            Path(target).unlink(missing_ok=True)
        elif os.path.exists(staged):
            if os.path.isdir(target):
                os.rmdir(target)
            os.replace(staged, target)


@contextmanager
def publishing() -> Iterator[Staging]:
    """For work that is never resumed: what it stages appears when it ends without an error."""
    with Staging(secrets.token_hex(8)) as staging:
        yield staging
    publish(staging.moves)
