"""The formats of results, and what keeps a note's text harmless in them."""

import json
import re
from enum import StrEnum
from pathlib import Path
from typing import Any

from ..errors import RunError

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_FORMULA = re.compile(r"[\t\r]|[\s\ufeff]*[-=+@\uff1d\uff0b\uff0d\uff20]")


class Format(StrEnum):
    JSONL = "jsonl"
    TEXT = "text"
    CSV = "csv"
    PARQUET = "parquet"
    FHIR = "fhir"


_BY_SUFFIX = {
    ".jsonl": Format.JSONL,
    ".ndjson": Format.JSONL,
    ".txt": Format.TEXT,
    ".csv": Format.CSV,
    ".parquet": Format.PARQUET,
}


def format_of(path: Path) -> Format:
    if path.suffix.lower() not in _BY_SUFFIX:
        raise RunError(f"{path}: name the output .jsonl, .csv, .parquet, .txt or a folder, or choose with --format.")
    return _BY_SUFFIX[path.suffix.lower()]


def printable(text: str) -> str:
    """Without the control characters by which a note or a file name could drive a terminal."""
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n").replace("\r", "\n"))


def as_cell(text: str) -> str:
    """A spreadsheet shows it as text, and never runs it."""
    return f"'{text}" if _FORMULA.match(text) else text


def as_json_line(record: dict[str, Any]) -> str:
    return json.dumps(record) + "\n"


def quote_of(evidence: dict[str, Any], result: dict[str, Any]) -> str:
    return evidence["text"] if "text" in evidence else result["text"][evidence["start"] : evidence["end"]]
