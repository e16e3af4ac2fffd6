"""What the edges of a CSV's rows look like, to find them where the quotes cannot be trusted."""

import re
from collections.abc import Sequence


def _shape(cell: str, delimiter: str) -> str:
    """A pattern for other values of its column."""
    cell, others = cell.strip(' "'), f"[^{re.escape(delimiter)}\n]"
    length = f"{{{max(1, len(cell) - 1)},{len(cell) + 1}}}"
    if cell.isdigit():
        return rf'"?\d{length}"?'
    if re.search(r"\d", cell) and len(cell) < 80:
        return rf'"?(?={others}*\d){others if " " in cell else rf"(?:(?! ){others})"}{length}"?'
    return f"{others}{{0,80}}"


def row_start(before: Sequence[str], delimiter: str) -> str:
    """A pattern for the start of a row, from the cells that stand before the text in one."""
    pattern = "".join(_shape(cell, delimiter) + re.escape(delimiter) for cell in before)
    if any(re.search(r"\d", cell) for cell in before):
        # "120,000 platelets" starts no row.
        return rf"(?!\d{{1,3}},\d{{3}}(?![\d,])){pattern}(?! )"
    # Prose glued at a comma would pass for a row with no numbers, unless the lengths must agree too.
    return rf"(?=[^\n]{{{len(before[0])}}}{re.escape(delimiter)}){pattern}(?! )"


def row_end(after: Sequence[str], delimiter: str) -> str:
    """The same for the end of a row whose text comes first."""
    return "".join(rf"{re.escape(delimiter)}(?! ){_shape(cell, delimiter)}" for cell in after) + "\n"


def swallows_rows(cells: Sequence[str], delimiter: str) -> bool:
    """An open quote that a stray one closes, as in 5'10", is valid CSV. Only the rows inside the cell show it."""
    return len(cells) > 1 and any(
        re.search(rf"\n{row_start(cells[:at], delimiter)}" if at else row_end(cells[1:], delimiter), cell)
        for at, cell in enumerate(cells)
        if "\n" in cell and delimiter in cell
    )
