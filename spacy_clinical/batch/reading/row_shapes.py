"""What the edges of a CSV's rows look like, to find them where the quotes cannot be trusted."""

import re
from collections.abc import Sequence

_RUNS = re.compile(r"\d+|[^\W\d]+|.", re.DOTALL)
_HEIGHT = re.compile(r"\d' ?\d+$")


def _shape(cell: str, delimiter: str, *, exact: bool = False) -> str:
    """A pattern for other values of its column. Unless `exact`, a number may be a digit shorter, or any longer."""
    cell, others = cell.strip(' "'), f"[^{re.escape(delimiter)}\n]"
    runs = _RUNS.findall(cell[:81])
    if len(cell) > 80 or not any(map(str.isdecimal, runs)):
        return f"{others}{{0,80}}"
    if " " in cell or sum(map(str.isalpha, runs)) > 2:
        # A hash, or a date in words.
        return rf'"?(?={others}*\d){others}{{{len(cell) - 1},{len(cell) + 1}}}"?'

    def pattern(run: str) -> str:
        if run.isdecimal():
            return rf"\d{{{len(run)}}}" if exact else rf"\d{{{max(1, len(run) - 1)},}}"
        return rf"[^\W\d]{{{len(run)}}}" if run[0].isalpha() else re.escape(run)

    return f'"?{"".join(map(pattern, runs))}"?'


def row_start(before: Sequence[str], delimiter: str, *, is_padded: bool, exact: bool = False) -> str:
    """A pattern for the start of a row, from the cells that stand before the text in one."""
    joint = re.escape(delimiter) + (" *" if is_padded else "(?! )")
    pattern = "".join(_shape(cell, delimiter, exact=exact) + joint for cell in before)
    if any(re.search(r"\d", cell) for cell in before):
        # "120,000 platelets" starts no row.
        return rf"(?!\d{{1,3}},\d{{3}}(?![\d,])){pattern}"
    # Prose glued at a comma would pass for a row with no numbers, unless the lengths must agree too.
    return rf"(?=[^\n]{{{len(before[0])}}}{re.escape(delimiter)}){pattern}"


def row_end(after: Sequence[str], delimiter: str, *, is_padded: bool) -> str:
    """The same for the end of a row whose text comes first."""
    joint = re.escape(delimiter) + (" *" if is_padded else "(?! )")
    return r"(?!(?<=\d),\d{3}$)" + "".join(joint + _shape(cell, delimiter) for cell in after) + "$"


def swallowed_rows(cells: Sequence[str], delimiter: str, *, is_padded: bool) -> list[bool]:
    """For a cell that may hold other rows, whether each of its lines is like one. Otherwise nothing.

    An open quote that a stray one closes, as in 5'10", is valid CSV. The cell then ends inside another row.
    """
    for at, cell in enumerate(cells):
        if "\n" not in cell or delimiter not in cell or len(cells) < 2:
            continue
        lines = cell.split("\n")
        if not at:
            end = re.compile(row_end(cells[1:], delimiter, is_padded=is_padded))
            alike = [bool(end.search(line[-1000:])) for line in lines[:-1]]
            is_suspect = alike[0]
        else:
            start = re.compile(row_start(cells[:at], delimiter, is_padded=is_padded))
            alike = [bool(start.match(line)) for line in lines[1:]]
            same = re.compile(row_start(cells[:at], delimiter, is_padded=is_padded, exact=True))
            has_same_id = len(cells[0]) > 2 and re.search(r"\d", cells[0]) and any(map(same.match, lines[1:]))
            ends_in_inches = _HEIGHT.search(lines[-1][-20:]) and lines[-1].count(delimiter) >= at
            is_suspect = bool(alike[-1] or has_same_id or ends_in_inches)
        if is_suspect:
            return alike
    return []
