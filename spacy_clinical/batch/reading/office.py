"""Opens a Word or Excel file, and refuses what would be unsafe to parse."""

import re
import zipfile
from typing import IO
from xml.parsers import expat

from ..errors import Unreadable, reading_as
from . import limits

WORD_BODY = re.compile(r"word/document\d*\.xml")


def _check_xml(part: IO[bytes]) -> None:
    depth = 0

    def enter(*_: object) -> None:
        nonlocal depth
        if (depth := depth + 1) > limits.NESTING:
            raise Unreadable(limits.TOO_DEEP)

    def leave(_: object) -> None:
        nonlocal depth
        depth -= 1

    def refuse(*_: object) -> None:
        raise Unreadable("its XML declares a DOCTYPE, as no Office file does. Entities are never expanded")

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler, parser.StartDoctypeDeclHandler = enter, leave, refuse
    while block := part.read(1 << 20):
        parser.Parse(block)
    parser.Parse(b"", True)


def is_workbook(archive: zipfile.ZipFile) -> bool:
    return "xl/workbook.xml" in archive.namelist()


def open_office(stream: IO[bytes]) -> zipfile.ZipFile:
    with reading_as("a Word or Excel file"):
        archive = zipfile.ZipFile(stream)
        if not is_workbook(archive) and not any(map(WORD_BODY.fullmatch, archive.namelist())):
            raise Unreadable("it is a ZIP archive, and neither DOCX nor XLSX. Unpack it, or save it as one of those")
        parts = archive.infolist()
        limits.check_expansion(sum(part.compress_size for part in parts), sum(part.file_size for part in parts))
        for part in parts:
            if part.filename.endswith((".xml", ".rels")) and part.file_size:
                with archive.open(part) as xml:
                    _check_xml(xml)
    return archive
