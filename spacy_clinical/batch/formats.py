"""How results are written."""

import json
import re
from enum import StrEnum
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from .errors import RunError

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


class Format(StrEnum):
    JSONL = "jsonl"
    TEXT = "text"


_BY_SUFFIX = {".jsonl": Format.JSONL, ".ndjson": Format.JSONL, ".txt": Format.TEXT}


def format_of(path: Path) -> Format:
    if path.suffix.lower() not in _BY_SUFFIX:
        raise RunError(f"{path}: name the output .jsonl or .txt, or choose with --format.")
    return _BY_SUFFIX[path.suffix.lower()]


def printable(text: str) -> str:
    """Without the control characters by which a note or a file name could drive a terminal."""
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n").replace("\r", "\n"))


def as_json_line(record: dict[str, Any]) -> str:
    return json.dumps(record) + "\n"


def _code_table(result: dict[str, Any], width: int) -> str:
    if not result["codes"]:
        return "No codes.\n"
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in ("Code", "Score", "Description", "Evidence"):
        table.add_column(heading, no_wrap=heading in ("Code", "Score"), overflow="fold")
    for code in result["codes"]:
        first = code["evidence"][0]
        quote = first["text"] if "text" in first else result["text"][first["start"] : first["end"]]
        description = " ".join([code["description"], *(f"({flag})" for flag in code["flags"])])
        # Text, unlike a string, is never read as markup.
        cells = (code["code"], f"{code['score']:.2f}", description, " ".join(quote.split()))
        table.add_row(*(Text(printable(cell)) for cell in cells))
    console = Console(width=width, color_system=None)
    with console.capture() as capture:
        console.print(table)
    return "".join(f"{line.rstrip()}\n" for line in capture.get().splitlines())


def as_text(result: dict[str, Any], *, titled: bool, width: int) -> str:
    """The redacted text, then a table of codes. With `titled`, under the note's id."""
    parts = [result["text"].removesuffix("\n") + "\n"] if "text" in result else []
    if "codes" in result:
        parts.append(_code_table(result, width))
    body = "\n".join(parts)
    return f"==> {printable(str(result['id']))} <==\n{body}\n" if titled else body
