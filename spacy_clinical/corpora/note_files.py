"""Corpora that keep each note in files of its own: reading them from a folder or an archive, and writing them."""

import gzip
import os
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import NoReturn

from .annotated import AnnotatedNote, check_offsets

# A file's name, and a function that gives its content.
_Entry = tuple[str, Callable[[], bytes]]
# zipfile raises RuntimeError for a password or an unknown compression, and tarfile KeyError for a broken link.
_UNREADABLE = (OSError, EOFError, KeyError, RuntimeError, zlib.error, tarfile.TarError, zipfile.BadZipFile)


def _raise(error: OSError) -> NoReturn:
    raise error


def _folder_entries(path: Path) -> Iterator[_Entry]:
    for folder, _, names in os.walk(path, onerror=_raise, followlinks=True):
        for file in (Path(folder, name) for name in names):
            yield file.relative_to(path).as_posix(), file.read_bytes


def _zip_entries(path: Path) -> Iterator[_Entry]:
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            if not member.is_dir():
                yield member.filename.replace("\\", "/"), partial(archive.read, member)


def _tar_entries(path: Path) -> Iterator[_Entry]:
    with gzip.open(path) as stream, tarfile.open(fileobj=stream, mode="r:") as archive:
        for member in archive:
            if content := archive.extractfile(member):
                yield member.name, content.read
        # The checksum is at the end.
        stream.read()


def _entries(path: Path) -> Iterator[_Entry]:
    if path.is_dir():
        return _folder_entries(path)
    if not path.exists():
        raise ValueError(f"{path}: there is no such folder or archive.")
    if path.name.lower().endswith(".zip"):
        return _zip_entries(path)
    if path.name.lower().endswith((".tar.gz", ".tgz")):
        return _tar_entries(path)
    raise ValueError(f"{path}: a corpus must be a folder, a .zip or a .tar.gz.")


def read_files(path: Path, suffixes: Collection[str]) -> dict[PurePosixPath, bytes]:
    """The files under `path` with one of these suffixes, which are put in lower case. Hidden files are left out."""
    files: dict[PurePosixPath, bytes] = {}
    where = path
    try:
        for stored, read in _entries(path):
            name = PurePosixPath(stored.removesuffix(".gz"))
            hidden = any(part.startswith(".") and part != ".." for part in name.parts)
            if hidden or name.suffix.lower() not in suffixes:
                continue
            where = path / stored
            name = name.with_suffix(name.suffix.lower())
            if name in files:
                raise ValueError(f"{where}: the corpus holds this file twice.")
            files[name] = gzip.decompress(read()) if stored.endswith(".gz") else read()
            where = path
    except _UNREADABLE as error:
        # Only the system's own messages are sure not to quote the content.
        cause = getattr(error, "strerror", None) or "it is damaged, encrypted or not what its name says"
        raise ValueError(f"{getattr(error, 'filename', None) or where}: it cannot be read: {cause}.") from None
    return files


def write_files(
    notes: Iterable[AnnotatedNote], folder: Path, render: Callable[[AnnotatedNote], dict[str, str]]
) -> None:
    """`render` gives a note's files by suffix. Nothing is written if any note is refused."""
    files: dict[str, bytes] = {}
    ids: set[str] = set()
    for note in notes:
        where = f"Note {note.id!r}"
        # Windows' rules are the stricter: both kinds of slash, and drives.
        if note.id[:1] in ("", ".") or not note.id.isprintable() or PureWindowsPath(note.id).name != note.id:
            raise ValueError(f"{where}: an id must be a plain file name that does not start with a dot.")
        if note.id.casefold() in ids:
            raise ValueError(f"{where}: the id is used twice. Some file systems ignore case.")
        ids.add(note.id.casefold())
        for start, end, label, _ in note.identifiers:
            check_offsets(start, end, note.text, where)
            if not label.strip():
                raise ValueError(f"{where}: the span {start}-{end} has no label.")
        try:
            files |= {note.id + suffix: content.encode() for suffix, content in render(note).items()}
        except UnicodeEncodeError:
            raise ValueError(f"{where}: it is not valid Unicode: it holds half of a surrogate pair.") from None
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, data in files.items():
        Path(folder, name).write_bytes(data)
