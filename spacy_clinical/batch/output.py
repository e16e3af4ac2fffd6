"""Output files that appear under their name only when complete."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO
from uuid import uuid4

from .errors import RunError


@contextmanager
def open_output(path: Path, *, private: bool = False) -> Iterator[TextIO]:
    """On any error, a file that was there stays as it was. Only its owner can read a `private` file."""
    if path.is_dir():
        raise RunError(f"{path}: it is a folder. Name a file.")
    if path.exists() and not path.is_file():
        # A device or a pipe must not be replaced.
        with path.open("w", encoding="utf-8", newline="") as stream:
            yield stream
        return
    target = path.resolve()
    partial = target.with_name(f".{uuid4().hex}.partial")
    mode = 0o600 if private else target.stat().st_mode & 0o777 if target.exists() else 0o666
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    except OSError as error:
        raise RunError(f"{path}: it cannot be written: {error.strerror}.") from None
    try:
        with open(descriptor, "w", encoding="utf-8", newline="") as stream:
            yield stream
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
