"""CSV, TSV and their kin. A broken quote costs its own row, and never merges it with the next."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

from ..columns import Columns, plain_name
from ..errors import Failure, Unreadable
from ..sources import Source
from . import limits
from .header import ID_NAMES, NO_HEADER, SAMPLED_ROWS, Header, find_header, header_merit, looks_like_names
from .lines import Line, Lines
from .row_shapes import row_end, row_start, swallowed_rows
from .rows import NULLS, Row

_DELIMITERS = ",\t;|"
# The rule under a database client's header, and its count of rows.
_DECORATION = re.compile(
    r"[-+=\s,;|]*|\(?\d+ rows?(?: affected| selected)?[.)]?\s*|Completion time: \S+\s*", re.IGNORECASE
)
_NEEDS_QUOTES = "A note with separators needs quotes, and without them one with line ends is cut at the first"
_DOUBTFUL_QUOTE = "a quote may not be closed, since its cell seems to hold another row. Export with every cell quoted"
_BROKEN_QUOTE = "a quote is not closed, or is not doubled inside its cell"


def _bare(text: str) -> str:
    return text.replace("\0", "").lstrip("\ufeff").removesuffix("\x1a")


def _split(line: Line, delimiter: str) -> list[str]:
    with suppress(csv.Error):
        return next(csv.reader([_bare(line.text[:100_000])], delimiter=delimiter, skipinitialspace=True), [])
    return []


def is_table(first: Sequence[Line]) -> bool:
    """Whether the first lines of what might be one note show an export of many."""
    for line, below in pairwise(first):
        for delimiter in _DELIMITERS:
            cells = _split(line, delimiter)
            if any(header_merit(cells, Columns())[1:]) and looks_like_names(cells) and delimiter in below.text:
                return True
        if any(header_merit(line.text[:5000].split(), Columns())[1:]) and re.fullmatch(r"-+(?: +-+)+\s*", below.text):
            raise Unreadable("it is a table of fixed-width columns. Export it as CSV")
    return False


def _read_header(lines: Lines, columns: Columns, usual: str) -> tuple[Line, str]:
    """RETURNS: its line, and the delimiter."""
    first = lines.peek(SAMPLED_ROWS)
    found = []
    for delimiter in dict.fromkeys(usual + _DELIMITERS):
        rows = [_split(line, delimiter) for line in first]
        if (at := find_header(rows, columns)) is not None:
            found.append((header_merit(rows[at], columns), len(Header(rows[at]).names), delimiter, at))
    if not found:
        raise Unreadable(NO_HEADER if first else "it is empty")
    *_, delimiter, at = max(found, key=lambda each: each[:2])
    while next(lines) is not first[at]:
        pass
    return first[at], delimiter


class _Table:
    def __init__(self, lines: Lines, header: Line, delimiter: str, columns: Columns) -> None:
        self._lines, self._header, self._delimiter = lines, Header(_split(header, delimiter)), delimiter
        self._is_padded = f"{delimiter} " in header.text
        names, ids = [*map(plain_name, self._header.names)], [plain_name(columns.id)] if columns.id else ID_NAMES
        self._id = next((names.index(name) for name in ids if name in names), None)
        self._taken: list[Line] = []
        self._previous: list[str] = []

    def _feed(self) -> Iterator[str]:
        size = closed = 0
        for line in self._lines:
            self._taken.append(line)
            # Reading on past a row's worth of cells would make a file of broken rows quadratic.
            if (size := size + len(line.text)) >= limits.RECORD_CHARACTERS or closed > 2 * len(self._header.names):
                raise csv.Error
            yield _bare(line.text)
            closed += line.text.replace('""', "").count(f'"{self._delimiter}')

    def _fits(self, cells: Sequence[str]) -> bool:
        width = len(self._header.names)
        return len(cells) >= width and not "".join(cells[width:]).strip()

    def _parse(self) -> list[str] | None:
        """None if the quotes are broken."""
        with suppress(csv.Error):
            reader = csv.reader(self._feed(), delimiter=self._delimiter, strict=True, skipinitialspace=self._is_padded)
            cells = next(reader)
            return cells if len(self._taken) == 1 or self._fits(cells) else None
        first = self._taken[0]
        # An export that quotes nothing may still start a cell with a quotation, and padding may follow a quote.
        if not first.is_cut and first.text.count('"') % 2 == 0:
            literal = [cell.strip() for cell in _bare(first.text).split(self._delimiter)]
            literal = [cell[1:-1].replace('""', '"') if cell[:1] == cell[-1:] == '"' else cell for cell in literal]
            for cells in (literal, _split(first, self._delimiter) if len(first.text) < 100_000 else []):
                if self._fits(cells):
                    self._give_back()
                    return cells
        return None

    def _swallowed(self, cells: Sequence[str]) -> list[bool]:
        """Where every cell is quoted, a swallowed row would have broken the quotes."""
        edges = _bare(self._taken[0].text)[:1], self._taken[-1].text.rstrip()[-1:]
        is_quoted = edges[-1 if "\n" in cells[0] else 0] == '"'
        return [] if is_quoted else swallowed_rows(cells, self._delimiter, is_padded=self._is_padded)

    def _give_back(self) -> None:
        self._lines.put_back(self._taken[1:])
        del self._taken[1:]

    def _skip_to_a_row(self) -> int:
        """The lines of a broken note must not be taken for rows, or its words would become ids. RETURNS: the last."""
        self._give_back()
        last, delimiter = self._taken[0], self._delimiter
        self._lines.finish(last)
        text = _bare(last.text[:100_000])
        if text.startswith('"') and f'{delimiter}"' not in text and (others := len(self._header.names) - 1):
            after = (self._previous or text.rstrip("\n").split(delimiter))[-others:]
            end = re.compile(row_end(after, delimiter, is_padded=self._is_padded))
            while not end.search(last.text[-1000:]) and (line := next(self._lines, None)):
                last = line
            return last.number
        before = text[:1000].lstrip('"').partition(f'{delimiter}"')[0].split(delimiter)
        models = filter(None, (before, self._previous[:1]))
        start = re.compile("|".join(row_start(cells, delimiter, is_padded=self._is_padded) for cells in models))
        for line in self._lines:
            if start.match(_bare(line.text[:1000])):
                self._lines.put_back([line])
                break
            last = line
        return last.number

    def _is_prose(self, cells: Sequence[str]) -> bool:
        """Whether it is the next line of a note with no quotes, which its commas cut into as many cells as a row."""
        if self._id is None or not self._previous or not re.fullmatch(r"\S*\d\S*", self._previous[self._id].strip()):
            return False
        name = cells[self._id].strip()
        is_spaced = not self._is_padded and any(cell.startswith(" ") for cell in cells[1:])
        is_word = not re.search(r"\d", name) and (is_spaced or not name.islower())
        return (
            bool(name)
            and name not in NULLS
            and f'"{name}"' not in self._taken[0].text
            and (is_word or name.count(" ") > 1)
        )

    def rows(self, source: Source) -> Iterator[Row | Failure]:
        count = 0
        while first := next(self._lines, None):
            if _DECORATION.fullmatch(_bare(first.text).replace('""', "")):
                continue
            self._lines.put_back([first])
            self._taken = []
            cells, where = self._parse(), f"{source}, line {first.number}"
            if cells and self._header.is_repeated_in(cells):
                continue
            count += 1
            swallowed = self._swallowed(cells) if cells else []
            if cells is None or swallowed:
                # Unless they are plainly rows, those lines may be the note's own, and must not be read again.
                is_plain = cells is None or (len(swallowed) > 1 and all(swallowed))
                last = self._skip_to_a_row() if is_plain else self._taken[-1].number
                cause = limits.RECORD_TOO_LONG if first.is_cut else _BROKEN_QUOTE if is_plain else _DOUBTFUL_QUOTE
                yield Failure(where, cause + f". Lines {first.number} to {last} were left out" * (last > first.number))
            elif not self._fits(cells) or self._is_prose(cells):
                yield Failure(where, f"it is not a row of {len(self._header.names)} cells with an id. {_NEEDS_QUOTES}")
            else:
                self._previous = cells
                yield Row(where, f"{source.id}:{count}", self._header.fields(cells))


def read_delimited(lines: Lines, source: Source, columns: Columns) -> Iterator[Row | Failure]:
    # The module has one limit for the whole process, and its default is shorter than many notes.
    csv.field_size_limit(max(csv.field_size_limit(), limits.RECORD_CHARACTERS))
    header, delimiter = _read_header(lines, columns, {".tsv": "\t", ".tab": "\t", ".psv": "|"}.get(source.suffix, ","))
    yield from _Table(lines, header, delimiter, columns).rows(source)
