"""An unfinished run: a private folder beside the output, which holds its results so far and never a note."""

import hashlib
import json
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from .errors import RunError

_FORMAT_VERSION = 1
_SECONDS_BETWEEN_SYNCS = 5


class Journal:
    """It has a line for each record of the input, in order, so its length says where to go on."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._entries = folder / "entries.jsonl"
        self._plan = folder / "run.json"
        self._descriptor: int | None = None
        self._synced = time.monotonic()

    @property
    def has_entries(self) -> bool:
        return self._plan.exists() and self._entries.exists() and self._entries.stat().st_size > 0

    def read_plan(self) -> dict[str, Any]:
        try:
            plan = json.loads(self._plan.read_bytes())
            version = plan["format_version"]
        except (ValueError, KeyError, TypeError):
            raise RunError(f"{self._plan}: it is damaged. Run without --resume to start again.") from None
        if version > _FORMAT_VERSION:
            raise RunError(f"{self.folder}: a later release started this run. Upgrade en_clinical_icd_deid.")
        return plan

    def write_plan(self, plan: dict[str, Any]) -> None:
        unfinished = self._plan.with_suffix(".partial")
        with open(os.open(unfinished, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w", encoding="utf-8") as file:
            json.dump({"format_version": _FORMAT_VERSION, **plan}, file)
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(self._plan)

    def restart(self, plan: dict[str, Any]) -> None:
        self._entries.unlink(missing_ok=True)
        self.write_plan(plan)

    def entries(self) -> Iterator[dict[str, Any]]:
        """Whatever follows the last whole entry is cut off."""
        if not self._entries.exists():
            return
        with self._entries.open("r+b") as file:
            end = 0
            with suppress(ValueError):
                while (line := file.readline()).endswith(b"\n"):
                    entry, end = json.loads(line), end + len(line)
                    yield entry
            file.truncate(end)

    def append(self, entry: dict[str, Any]) -> None:
        if self._descriptor is None:
            flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0)
            self._descriptor = os.open(self._entries, flags, 0o600)
        line = (json.dumps(entry) + "\n").encode()
        while line:
            line = line[os.write(self._descriptor, line) :]
        if time.monotonic() - self._synced > _SECONDS_BETWEEN_SYNCS:
            os.fsync(self._descriptor)
            self._synced = time.monotonic()

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def discard(self) -> None:
        self.close()
        self._plan.unlink(missing_ok=True)


def _folder_for(output: Path) -> Path:
    target = output.resolve()
    # A name may be too long to add to.
    name = target.name if len(os.fsencode(target.name)) < 200 else hashlib.sha256(os.fsencode(target)).hexdigest()
    return target.with_name(f".{name}.unfinished")


@contextmanager
def open_journal(output: Path) -> Iterator[Journal]:
    """Only one run can hold it. The lock goes with the process, however that ends."""
    journal = Journal(_folder_for(output))
    lock = FileLock(journal.folder / "lock", timeout=0, mode=0o600)
    try:
        journal.folder.parent.mkdir(parents=True, exist_ok=True)
        journal.folder.mkdir(mode=0o700, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise RunError(f"{output}: another run is writing it.") from None
    except OSError as error:
        raise RunError(f"{output}: it cannot be written: {error.strerror}.") from None
    try:
        yield journal
    finally:
        journal.close()
        if not journal.has_entries:
            shutil.rmtree(journal.folder, ignore_errors=True)
        lock.release()
