"""The secret behind the surrogates, and the choices that are derived from it."""

import hashlib
import hmac
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from ...text.decoding import DecodingError, read_text

KEY_VARIABLE = "SPACY_CLINICAL_KEY"
# Part of every derivation. Surrogates made with one version match only that version's.
_SCHEME = "surrogate-1"
_SHORTEST_KEY = 16
_LARGEST_FILE = 65_536
_MAKE_ONE = 'Make one with: python -c "import secrets; print(secrets.token_hex(32))"'

_Item = TypeVar("_Item")


def _read_file(path: Path) -> bytes:
    """A key in text is the same key however an editor saved it. Anything else is taken byte for byte."""
    try:
        if not path.is_file() or path.stat().st_size > _LARGEST_FILE:
            # The name is left out, since a common slip is to give the key itself for it.
            raise ValueError(f"key_file must name a file of at most {_LARGEST_FILE:,} bytes. It does not take the key.")
        return read_text(path).strip().encode()
    except DecodingError:
        return path.read_bytes()
    except OSError as error:
        raise ValueError(f"The key file cannot be read: {error.strerror}.") from None


class Key:
    """No method shows the secret, and a pickle holds only where to read it again."""

    def __init__(self, file: str | Path | None) -> None:
        self._file = file
        secret = _read_file(Path(file)) if file else os.fsencode(os.environ.get(KEY_VARIABLE, "").strip())
        problem = f"has under {_SHORTEST_KEY} characters, so it could be guessed" if secret or file else "is missing"
        if len(secret) < _SHORTEST_KEY:
            raise ValueError(
                f"The surrogate policy's secret key {problem}. Name its file with key_file (--key-file), or put it "
                f"in the environment variable {KEY_VARIABLE}. {_MAKE_ONE}"
            )
        self._mac = hmac.new(secret, digestmod=hashlib.sha256)

    def __reduce__(self) -> tuple[type, tuple[str | Path | None]]:
        return Key, (self._file,)

    def numbers(self, count: int, *subject: str) -> list[int]:
        """64-bit numbers that depend on the key and the subject alone, whatever the machine or the Python."""
        mac = self._mac.copy()
        mac.update(json.dumps([_SCHEME, *subject]).encode())
        stream = hashlib.shake_256(mac.digest()).digest(8 * count)
        return [int.from_bytes(stream[start : start + 8]) for start in range(0, len(stream), 8)]

    def choose(self, items: Sequence[_Item], *subject: str) -> _Item:
        return items[self.numbers(1, *subject)[0] % len(items)]
