"""The text of a DOCX. Its XML is walked, since python-docx leaves out text boxes, insertions and footnotes."""

import re
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from ..errors import Unreadable, reading_as
from . import limits

_PARTS = ("header", "document", "footnotes", "endnotes", "footer", "comments")
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Formatting, tracked removals, and the second copy of a text box.
_UNSHOWN = frozenset({"pPr", "rPr", "del", "moveFrom", "Fallback"})


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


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
        texts = {part.filename: _inside(ElementTree.fromstring(archive.read(part))).strip("\n") for part in parts}
    has_pictures = any(name.startswith("word/media/") for name in archive.namelist())
    if has_pictures and not any(text.strip() for name, text in texts.items() if "document" in name):
        raise Unreadable("it holds only a picture. Run it through OCR first")
    # The first, odd and even pages often have the same header.
    return "\n\n".join(dict.fromkeys(text for text in texts.values() if text.strip()))
