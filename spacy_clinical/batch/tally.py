"""Counts of ids, in a bounded amount of memory."""

import errno
import hashlib
import secrets
import sqlite3


class Tally:
    """SQLite spills to a temporary file, so an id is kept only as a hash whose key is forgotten with the process."""

    def __init__(self) -> None:
        self._key = secrets.token_bytes(16)
        self._store = sqlite3.connect("")
        self._store.execute("CREATE TABLE counts (id BLOB PRIMARY KEY, count INTEGER) WITHOUT ROWID")

    def add(self, name: object, step: int = 1) -> int:
        """RETURNS: the new count."""
        digest = hashlib.blake2b(ascii(str(name)).encode(), digest_size=16, key=self._key).digest()
        try:
            found = self._store.execute("SELECT count FROM counts WHERE id = ?", [digest]).fetchone()
            count = (found[0] if found else 0) + step
            self._store.execute("INSERT OR REPLACE INTO counts VALUES (?, ?)", [digest, count])
        except sqlite3.Error:
            raise OSError(errno.ENOSPC, "The temporary folder is full, or cannot be written") from None
        return count

    def close(self) -> None:
        self._store.close()
