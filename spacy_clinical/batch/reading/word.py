"""The text of a DOCX. Its XML is walked, since python-docx leaves out text boxes, insertions and footnotes."""

import re
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from ..errors import Unreadable, reading_as
from . import limits
from .office import WORD_BODY

_PARTS = ("header", "document", "footnotes", "endnotes", "footer", "comments")
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# By their places in the Symbol and Wingdings fonts.
_SYMBOLS = dict(zip("B3 A3 6D B0 B1 AD AF AE 62 44 B7 FE FD A8 FC".split(), "≥≤µ°±↑↓→βΔ•☒☒☐✓", strict=True))
# A quarter of a page, in the format's units, and the most text that its caption may be.
_SCAN_AREA = 7_772_400 * 10_058_400 // 4
_CAPTION_CHARACTERS = 200
# Formatting, tracked removals, and the second copy of a text box.
_UNSHOWN = frozenset({"pPr", "rPr", "del", "moveFrom", "Fallback"})


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _attribute(element: Element, name: str, default: str = "") -> str:
    return next((value for key, value in element.attrib.items() if key.endswith(f"}}{name}")), default)


def _choice(field: Element) -> str:
    """What a form's drop-down list or check box shows."""
    values = {_name(child): _attribute(child, "val", "1") for child in field}
    chosen = values.get("result") or values.get("checked") or values.get("default", "0")
    if _name(field) == "checkBox":
        return "☐" if chosen in ("0", "false") else "☒"
    entries = [_attribute(child, "val") for child in field if _name(child) == "listEntry"]
    return entries[int(chosen)] if entries else ""


def _inside(element: Element) -> str:
    return "".join([piece for child in element for piece in _pieces(child)])


def _pieces(element: Element) -> Iterator[str]:
    name = _name(element)
    if name == "altChunk":
        raise Unreadable("it embeds another document. Open it in Word and save it again")
    if name == "t":
        yield element.text or ""
    elif name in _CHARACTERS:
        yield _CHARACTERS[name]
    elif name == "sym":
        yield _SYMBOLS.get(_attribute(element, "char").upper()[-2:], "\ufffd")
    elif name in ("ddList", "checkBox"):
        yield _choice(element)
    elif name == "tc":
        yield _inside(element).strip("\n") + "\t"
    elif name == "tr":
        yield _inside(element).removesuffix("\t") + "\n"
    elif name not in _UNSHOWN:
        yield "\n" * (name == "txbxContent") + _inside(element) + "\n" * (name == "p")


def read_word(archive: zipfile.ZipFile) -> str:
    """Headers, the body, notes, footers and comments, in that order."""
    parts = [
        each for kind in _PARTS for each in archive.infolist() if re.fullmatch(rf"word/{kind}\d*\.xml", each.filename)
    ]
    if sum(part.file_size for part in parts) > limits.RECORD_CHARACTERS:
        raise Unreadable(limits.RECORD_TOO_LONG)
    with reading_as("a Word document"):
        roots = {part.filename: ElementTree.fromstring(archive.read(part)) for part in parts}
        texts = {name: _inside(root).strip("\n") for name, root in roots.items()}
        body = next(filter(WORD_BODY.fullmatch, roots))
        extents = (each for each in roots[body].iter() if _name(each) == "extent")
        area = sum(int(each.get("cx", 0)) * int(each.get("cy", 0)) for each in extents)
    has_pictures = any(name.startswith("word/media/") for name in archive.namelist())
    if has_pictures and len(texts[body].strip()) <= _CAPTION_CHARACTERS * (area > _SCAN_AREA):
        raise Unreadable("it holds only a picture. Run it through OCR first")
    # The first, odd and even pages often have the same header.
    return "\n\n".join(dict.fromkeys(text for text in texts.values() if text.strip()))
