"""A site's settings file, in TOML. docs/settings.md has the format. No message quotes a known identifier."""

import tomllib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import regex

from ...text.context import ContextError, known_values
from ...text.decoding import read_text
from ...text.spans import Identifier
from ..windows import TokenizedNote
from .allowed import AllowList
from .known import KnownIdentifiers

_FORMAT_VERSION = 1
_KEYS = ("version", "labels", "allow", "known", "patterns")
_LARGEST_FILE = 20_000_000
_PATTERN_SECONDS = 10


def require_labels(labels: Collection[str | None], valid: Collection[str], where: str, *, quote: bool = True) -> None:
    """quote: whether an unknown label may be shown. Under `known` it may be an identifier in the wrong place."""
    for label in labels:
        if label is not None and label not in valid:
            shown = f" {label!r}" if quote else ""
            raise ContextError(f"{where} has an unknown label{shown}. Choose from: {', '.join(valid)}.")


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise ValueError(f"{path}: it is over the limit of {_LARGEST_FILE:,} bytes.")
        return tomllib.loads(read_text(path).rstrip("\0\x1a"))
    except OSError as error:
        problem = f"it cannot be read: {error.strerror}"
    except RecursionError:
        problem = "it is nested too deeply"
    except tomllib.TOMLDecodeError as error:
        place = regex.search(r" \(at [^()]*\)$", str(error))
        problem = f"it is not valid TOML{place[0] if place else ''}. Text needs quotes, and a pattern 'single' ones"
    raise ValueError(f"{path}: {problem}.")


class SiteSettings:
    def __init__(self, path: Path | None) -> None:
        self._path = path
        table = _read_toml(path) if path else {}
        if path and not table:
            raise ValueError(f"{path}: it holds no settings.")
        if table.keys() - set(_KEYS):
            unknown = min(table.keys() - set(_KEYS))
            shown = f" {unknown!r}" if regex.fullmatch(r"[a-z_-]+", unknown) else ""
            raise ValueError(f"{path}: it has an unknown setting{shown}. Choose from: {', '.join(_KEYS)}.")
        if table.get("version", _FORMAT_VERSION) != _FORMAT_VERSION:
            raise ValueError(f"{path}: this release reads only version = {_FORMAT_VERSION}.")
        # The labels to replace, or None for all.
        self.labels = self._texts(table["labels"], "labels") if "labels" in table else None
        if self.labels == []:
            raise ValueError(f"{path}: `labels` is empty, so nothing would be replaced.")
        self.allowed = AllowList(self._texts(table.get("allow", []), "allow"))
        try:
            values = list(known_values(table.get("known")))
        except ContextError:
            raise ValueError(f"{path}: `known` must be a list of text, or a table of such lists by label.") from None
        self._known_labels = {value.label for value in values}
        self.known = KnownIdentifiers(values)
        self._patterns = list(self._compile(table.get("patterns", {})))

    def _texts(self, value: Any, name: str) -> list[str]:
        values = value if isinstance(value, list) else [value]
        if not all(isinstance(each, str) for each in values):
            raise ValueError(f"{self._path}: `{name}` must be a list of text in quotes.")
        return values

    def _compile(self, table: Any) -> Iterator[tuple[str, regex.Pattern[str]]]:
        if not isinstance(table, dict):
            raise ValueError(f"{self._path}: `patterns` must be a table, with lines such as IDNUM = 'S\\d{{5}}'.")
        for label, patterns in table.items():
            for number, pattern in enumerate(self._texts(patterns, f"patterns.{label}"), start=1):
                where = f"{self._path}: pattern {number} of {label}"
                if "\b" in pattern:
                    raise ValueError(f"{where} is in double quotes, where \\b is a backspace. Use 'single' ones.")
                try:
                    yield label, regex.compile(pattern, regex.IGNORECASE | regex.MULTILINE)
                except regex.error as error:
                    raise ValueError(f"{where} is not a regular expression: {error}.") from None

    def check_labels(self, valid: Collection[str]) -> None:
        require_labels(self.labels or (), valid, f"{self._path}: `labels`")
        # In TOML a setting that follows a table's heading falls into that table.
        if misplaced := set(_KEYS) & {*self._known_labels, *(label for label, _ in self._patterns)}:
            raise ValueError(f"{self._path}: `{min(misplaced)}` must come before the first [table].")
        require_labels([label for label, _ in self._patterns], valid, f"{self._path}: `patterns`")
        require_labels(self._known_labels, valid, f"{self._path}: `known`", quote=False)

    def find_patterns(self, note: TokenizedNote) -> Iterator[Identifier]:
        """A pattern that runs out of time raises, which fails the note."""
        for label, pattern in self._patterns:
            for view in note.views:
                for match in pattern.finditer(view.text, timeout=_PATTERN_SECONDS):
                    start, end = match.span(0 if match.groupdict().get("id") is None else "id")
                    if start < end:
                        yield Identifier(*view.to_source(start, end), label)
