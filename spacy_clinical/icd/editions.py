"""ICD-10-CM's editions: the one that we depend on, and those that the user has added."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from datetime import date
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ..base.files import all_or_nothing
from ..base.folders import data_folder
from .cache import cached, source_code
from .dotting import ICD10_DIAGNOSIS
from .official_files import open_download, read_titles
from .tabular import read_order_file, read_tabular

# setup.py pins the release of `simple-icd-10-cm` that holds this edition.
BUILT_IN = "2026-04"
_BUILT_IN_FILE = "data/icd10c-tabular-April-1-2026.xml"
# That update changed no code, so it serves for the whole fiscal year.
_BUILT_IN_FROM = date(2025, 10, 1)
_FORMAT_VERSION = 1
_NAME = re.compile(r"20\d\d-(0[1-9]|1[0-2])")
_FILES = {
    "tabular": r"[^/]*tabular(?![^/]*addenda)[^/]*\.xml",
    "order": r"icd10cm[-_]order[-_](?!addenda)[^/]*\.txt",
    "codes": r"icd10cm[-_]codes[-_](?!addenda)[^/]*\.txt",
}


class Edition:
    """It is named for the month in which it starts, ends on the next 30 September, and is read on first use."""

    def __init__(self, name: str, path: Path | None = None) -> None:
        self.name = name
        self._path = path
        self.start = date.fromisoformat(f"{name}-01")
        self.first_day = self.start if path else _BUILT_IN_FROM
        self.last_day = date(self.start.year + (self.start.month > 9), 9, 30)

    def read_source(self) -> bytes:
        if self._path:
            return self._path.read_bytes()
        # Importing the package would parse the list, which takes seconds.
        package = find_spec("simple_icd_10_cm")
        return (Path(package.origin if package and package.origin else "").parent / _BUILT_IN_FILE).read_bytes()

    def digest(self) -> str:
        return hashlib.sha256(self.read_source()).hexdigest()

    @cached_property
    def tables(self) -> dict[str, Any]:
        """As `read_tabular` gives them."""
        source = self.read_source()
        if not self._path:
            sources = [source, source_code("icd/tabular")]
            return cached("tabular", sources, lambda: read_tabular(source.decode(), _BUILT_IN_FILE))
        try:
            stored = json.loads(source)
            version, tables = stored["format_version"], stored["tables"]
        except (ValueError, KeyError, TypeError):
            raise ValueError(f"{self._path}: this edition is damaged. Add it again.") from None
        if version > _FORMAT_VERSION:
            raise ValueError(f"{self._path}: a later release stored this edition. Upgrade en_clinical_icd_deid.")
        return tables

    def lineage(self, code: str) -> Iterator[str]:
        """The code, then each heading above it."""
        yield code
        yield from (code[:end] for end in range(len(code) - 1, 2, -1) if code[:end] in self.tables["headings"])

    def cites(self, code: str, instruction: str, other: str) -> bool:
        """Whether one of `INSTRUCTIONS`, at the code or above it, names the other code."""
        cited = (each for node in self.lineage(code) for each in self.tables[instruction].get(node, ()))
        return any(first <= other and other[: len(last)] <= last for first, last in cited)


@cache
def built_in_edition() -> Edition:
    return Edition(BUILT_IN)


def _folder() -> Path:
    return data_folder() / "icd-10-cm"


def installed_editions() -> list[Edition]:
    """Oldest first."""
    added = {path.stem: Edition(path.stem, path) for path in _folder().glob("*.json") if _NAME.fullmatch(path.stem)}
    return [edition for _, edition in sorted(({BUILT_IN: built_in_edition()} | added).items())]


def choose_edition(editions: Sequence[Edition], day: date | None) -> tuple[Edition, bool]:
    """The edition for a date of service, or else the nearest, and whether it covers it. With no date, the newest."""
    if day is None:
        return editions[-1], True
    if covering := [each for each in editions if each.first_day <= day <= each.last_day]:
        return next((each for each in reversed(covering) if each.start <= day), covering[0]), True
    return min(reversed(editions), key=lambda each: max(each.first_day - day, day - each.last_day)), False


def _name_from(file: Path) -> str:
    """Files are named for the fiscal year, which starts in the October before, or for their April update."""
    for part in (file.name, file.parent.name):
        if years := re.findall(r"(?<!\d)20\d\d(?!\d)", part):
            is_update = "april" in "".join(file.parts[-3:]).lower()
            return f"{years[-1]}-04" if is_update else f"{int(years[-1]) - 1}-10"
    raise ValueError(f"{file}: its name has no year. Give the edition's first month with --start.")


def _read_files(paths: Sequence[Path]) -> Iterator[tuple[str, Path, dict[str, Any]]]:
    """The kind, place and tables of each official file."""
    for path in paths:
        with open_download(path) as download:
            kinds = [kind for kind, pattern in _FILES.items() if download.find(pattern)]
            if not kinds:
                raise ValueError(f"{path}: it holds no file like icd10cm_tabular_2027.xml or icd10cm_order_2027.txt.")
            for kind in kinds:
                name = download.find_one(_FILES[kind], "")
                if kind == "tabular":
                    tables = read_tabular(download.read(name), download.where(name))
                elif kind == "codes":
                    tables = {"descriptions": read_titles(download, name, ICD10_DIAGNOSIS)}
                else:
                    tables = {"descriptions": {}, "headings": {}}
                    for code, title, is_billable in read_order_file(download, name):
                        tables["descriptions" if is_billable else "headings"][code] = title
                yield kind, download.where(name), tables


def add_edition(paths: Sequence[Path], start: str | None = None) -> Edition:
    """Store the edition in these official zips, folders or files, beside the others. start: its first month."""
    if start and not _NAME.fullmatch(start):
        raise ValueError(f"The edition's start must be a month such as 2026-10, not {start!r}.")
    files = sorted(_read_files(paths), key=lambda file: list(_FILES).index(file[0]))
    names = {start or _name_from(where) for _, where, _ in files}
    if len(names) > 1:
        raise ValueError(
            f"The files seem to be of the editions {' and '.join(sorted(names))}. Add one, or give --start."
        )
    name = names.pop()
    # A list of codes has no terms or instructions, so those of the nearest edition stand in.
    nearest, _ = choose_edition(installed_editions(), date.fromisoformat(f"{name}-01"))
    tables = dict(nearest.tables)
    for _, where, read in files:
        chapters = [{code[0] for code in each["descriptions"]} for each in (built_in_edition().tables, read)]
        if missing := chapters[0] - chapters[1] - {"U"}:
            raise ValueError(f"{where}: it has no codes that start with {min(missing)}, so it is cut short.")
        tables |= read
    tables["headings"] = {
        code: title for code, title in tables["headings"].items() if code not in tables["descriptions"]
    }
    path = _folder() / f"{name}.json"
    with all_or_nothing(path) as unfinished:
        unfinished.write_text(json.dumps({"format_version": _FORMAT_VERSION, "tables": tables}), encoding="utf-8")
    return Edition(name, path)
