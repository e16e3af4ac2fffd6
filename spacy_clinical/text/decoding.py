"""Text from files as people save them. It imports nothing heavy, so bad input is refused before a model loads."""

import codecs
import io
import re
from pathlib import Path

SNIFFED_BYTES = 4096
_BOMS = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
]
_SIGNATURES = {
    b"%PDF-": "a PDF",
    b"PK\x03\x04": "a ZIP archive or an Office document",
    b"\xd0\xcf\x11\xe0": "an old Office document",
    b"\x1f\x8b": "compressed with gzip",
    b"{\\rtf": "RTF",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
}
# Tabs, line and page breaks, HL7 framing, the DOS end mark and terminal escapes all turn up in exported text.
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")


class DecodingError(ValueError):
    """Its message never quotes the input."""


def wide_encoding(head: bytes) -> str | None:
    """The UTF-16 or UTF-32 codec for a file that starts with `head`, or None for a one-byte encoding."""
    for bom, encoding in _BOMS:
        if head.startswith(bom):
            return encoding
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 3 and min(even, odd) < len(head) / 20:
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def refuse_binary(head: bytes, *, allow_rtf: bool = False) -> None:
    """Raise if the start of a file shows that it is not plain text."""
    for signature, kind in _SIGNATURES.items():
        if head.startswith(signature) and not (allow_rtf and kind == "RTF"):
            raise DecodingError(f"it is {kind}, not plain text. Save it as text first")
    # Exports pad their cells with NULs, so only a file of nothing else is binary for them.
    sample = head.decode(wide_encoding(head) or "latin-1", errors="replace").replace("\0", "") or "\0" * len(head)
    if len(_CONTROL.findall(sample)) > len(sample) / 50:
        raise DecodingError("it is binary, not text")


def _windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", errors="replace"), error.end


_FALLBACK = "spacy_clinical.cp1252"
codecs.register_error(_FALLBACK, _windows_1252)


def open_text(stream: io.BufferedReader, *, allow_rtf: bool = False) -> io.TextIOWrapper:
    """Decode UTF-8, UTF-16 or UTF-32, with every line end as "\\n". Bytes that are not UTF-8 are Windows-1252."""
    head = stream.peek(SNIFFED_BYTES)[:SNIFFED_BYTES]
    refuse_binary(head, allow_rtf=allow_rtf)
    if encoding := wide_encoding(head):
        return io.TextIOWrapper(stream, encoding, errors="replace")
    return io.TextIOWrapper(stream, "utf-8-sig", errors=_FALLBACK)


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            return open_text(stream).read()
    except DecodingError as error:
        raise DecodingError(f"{path}: {error}.") from None
