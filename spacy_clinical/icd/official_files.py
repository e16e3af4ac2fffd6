"""Published files, read from the zip that they come in or from its unpacked folder."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..text.decoding import DecodingError, open_text
from .dotting import CodeForm


class Download:
    """Its files go by their paths inside it, with forward slashes."""

    def __init__(self, path: Path, archive: zipfile.ZipFile | None) -> None:
        self.path = path
        self._archive = archive
        self._folder = path if path.is_dir() else path.parent
        if archive:
            names = archive.namelist()
        else:
            files = path.rglob("*") if path.is_dir() else [path]
            names = [file.relative_to(self._folder).as_posix() for file in files]
        # Hidden files are litter, such as the "._" twins that macOS makes.
        self._names = sorted(name for name in names if not re.search(r"(^|/)\.[^./]", name))

    def find(self, pattern: str) -> list[str]:
        """The files, at any depth, whose paths end in this regular expression, in any case."""
        ending = re.compile(rf"(^|/){pattern}$", re.IGNORECASE)
        return [name for name in self._names if ending.search(name)]

    def find_one(self, pattern: str, example: str) -> str:
        names = self.find(pattern)
        if not names:
            raise ValueError(
                f"{self.path}: it holds no file named like {example}. Give the official zip or its folder."
            )
        if len(names) > 1:
            raise ValueError(f"{self.path}: it holds both {names[0]} and {names[1]}. Give a path with only one.")
        return names[0]

    def where(self, name: str) -> Path:
        return (self.path if self._archive else self._folder) / name

    def read(self, name: str) -> str:
        try:
            content = self._archive.read(name) if self._archive else self.where(name).read_bytes()
            return open_text(io.BufferedReader(io.BytesIO(content))).read()
        except DecodingError as error:
            raise ValueError(f"{self.where(name)}: {error}.") from None
        except (zipfile.BadZipFile, zlib.error, EOFError):
            raise ValueError(f"{self.where(name)}: the zip is damaged. Download it again.") from None

    def lines(self, name: str) -> Iterator[tuple[str, str]]:
        """Each line that is not blank, after the words that place it in an error."""
        where = self.where(name)
        for number, line in enumerate(self.read(name).split("\n"), start=1):
            if line := line.strip("\ufeff\x1a").strip():
                yield f"{where}, line {number}", line


@contextmanager
def open_download(path: Path) -> Iterator[Download]:
    """`path` is a zip, a folder or a single file."""
    if not path.exists():
        raise ValueError(f"{path}: there is no such file or folder.")
    if path.is_dir() or not (path.suffix.lower() == ".zip" or zipfile.is_zipfile(path)):
        yield Download(path, None)
        return
    try:
        archive = zipfile.ZipFile(path)
    except zipfile.BadZipFile:
        raise ValueError(f"{path}: the zip is damaged or cut short. Download it again.") from None
    with archive:
        yield Download(path, archive)


def read_titles(download: Download, name: str, form: CodeForm) -> dict[str, str]:
    """A list as CMS publishes it: on each line an undotted code, spaces and the title."""
    titles: dict[str, str] = {}
    for where, line in download.lines(name):
        written, *words = line.split()
        code, title = form.dotted(written), " ".join(words)
        if not code or not title:
            raise ValueError(f"{where}: a line must hold an {form.name} code, a space and the title.")
        if titles.setdefault(code, title) != title:
            raise ValueError(f"{where}: {code} already has another title.")
    if not titles:
        raise ValueError(f"{download.where(name)}: it is empty.")
    return titles
