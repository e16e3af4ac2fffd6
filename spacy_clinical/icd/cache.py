"""Keeps what is slow to derive from a terminology. It holds no note, and may be deleted at any time."""

import hashlib
import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy
import safetensors.numpy
from safetensors import SafetensorError

from ..base.files import all_or_nothing
from ..base.folders import cache_folder

_MAX_FILES = 12
_PLAIN = "json"


def _dump(data: dict[str, Any]) -> bytes:
    arrays = {name: value for name, value in data.items() if isinstance(value, numpy.ndarray)}
    plain = json.dumps({name: value for name, value in data.items() if name not in arrays}).encode()
    return safetensors.numpy.save({**arrays, _PLAIN: numpy.frombuffer(plain, dtype="uint8")})


def _load(stored: bytes) -> dict[str, Any]:
    arrays = safetensors.numpy.load(stored)
    return json.loads(arrays.pop(_PLAIN).tobytes()) | arrays


def _write(path: Path, stored: bytes) -> None:
    with all_or_nothing(path) as unfinished:
        unfinished.write_bytes(stored)
    for old in sorted(path.parent.glob("*.safetensors"), key=lambda file: file.stat().st_mtime)[:-_MAX_FILES]:
        old.unlink()


def cached(name: str, sources: Iterable[bytes], derive: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """What `derive` gives: arrays, and values as JSON reads them back. sources: all that it depends on, code too."""
    digest = hashlib.sha256()
    for source in sources:
        digest.update(source)
    path = cache_folder() / f"{name}-{digest.hexdigest()[:24]}.safetensors"
    with suppress(OSError, ValueError, KeyError, SafetensorError):
        data = _load(path.read_bytes())
        with suppress(OSError):
            path.touch()
        return data
    stored = _dump(derive())
    # With a read-only home, each process derives its own.
    with suppress(OSError):
        _write(path, stored)
    return _load(stored)


def source_code(*modules: str) -> bytes:
    """modules: paths in this package, such as "icd/stems"."""
    return b"".join((Path(__file__).parent.parent / f"{module}.py").read_bytes() for module in modules)
