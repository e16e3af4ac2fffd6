"""Results for people to read: one after another, or as a folder of files."""

import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import cache
from itertools import chain, count
from pathlib import Path, PurePosixPath
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from .formats import as_json_line, printable, quote_of

FILE_WIDTH = 120
_CODES, _RENAMED = "codes.jsonl", "renamed.jsonl"
_UNFIT = re.compile(r'[\x00-\x1f\x7f/\\:*?"<>|\ud800-\udfff]|^\.|[. ]$')
_LONGEST_NAME = 200


def _code_table(result: dict[str, Any], width: int) -> str:
    if not result["codes"]:
        return "No codes.\n"
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in ("Code", "Score", "Description", "Evidence"):
        table.add_column(heading, no_wrap=heading in ("Code", "Score"), overflow="fold")
    for code in result["codes"]:
        quote = quote_of(code["evidence"][0], result) if code["evidence"] else ""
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


def safe_name(name: str) -> str:
    return _UNFIT.sub("_", name.encode(errors="replace")[:_LONGEST_NAME].decode(errors="ignore")) or "_"


def _names(entry: dict[str, Any]) -> Iterator[str]:
    """Paths for a note inside the folder, best first. An id never leads out of it."""
    name = str(entry["result"]["id"])
    whole = stem = safe_name(name)
    if entry["is_file"]:
        path = PurePosixPath(name)
        parents = "".join(f"{safe_name(part)}/" for part in path.parent.parts if part not in ("/", ".."))
        whole, stem = (
            parents + safe_name(path.name),
            parents + safe_name(PurePosixPath(path.name.removesuffix(".gz")).stem),
        )
    # The last need no folder, whose name a file may have taken.
    return chain([f"{stem}.txt", f"{whole}.txt"], (f"{safe_name(name)} ({number}).txt" for number in count(2)))


def _create(folder: Path, names: Iterator[str], text: str) -> str:
    while True:
        path = folder / (name := next(names))
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("x", encoding="utf-8", newline="") as file:
                file.write(text)
            return name
        except (FileExistsError, NotADirectoryError):
            continue


def write_folder(entries: Iterable[dict[str, Any]], folder: Path) -> None:
    """A file holds its note's text alone, so that offsets point into it. With no text, it holds the table."""
    with ExitStack() as stack:
        open_list = cache(lambda name: stack.enter_context((folder / name).open("w", encoding="utf-8", newline="")))
        for entry in entries:
            result = entry["result"]
            text = result["text"] if "text" in result else _code_table(result, FILE_WIDTH)
            name = _create(folder, _names(entry), text)
            if "codes" in result:
                open_list(_CODES).write(as_json_line({"id": result["id"], "file": name, "codes": result["codes"]}))
            elif name != next(_names(entry)):
                open_list(_RENAMED).write(as_json_line({"id": result["id"], "file": name}))
