"""The text of one document, whatever its format."""

import io
import re

from ...text.decoding import DecodingError, open_text
from ..errors import Unreadable
from .markup import is_html_page, plain_text
from .office import is_workbook, open_office
from .pdf import read_pdf
from .word import read_word

ZIP = b"PK\x03\x04"
_PDF = re.compile(rb"(?:\xef\xbb\xbf)?\s*%PDF-")


def is_pdf(head: bytes) -> bool:
    return bool(_PDF.match(head))


def require_text(text: str) -> str:
    if not text.strip():
        raise Unreadable("it is empty")
    return text


def _decode(data: bytes, charset: str | None) -> str:
    # What claims to be UTF-8 or Latin-1 is often Windows-1252, which `open_text` allows for.
    if charset and not re.fullmatch(r"utf-?(8|16)|(us-)?ascii|iso-8859-1", charset, re.IGNORECASE):
        try:
            return io.TextIOWrapper(io.BytesIO(data), charset).read()
        except (LookupError, ValueError):
            raise Unreadable("its charset is unknown, or is not that of its text") from None
    try:
        return open_text(io.BufferedReader(io.BytesIO(data)), allow_rtf=True).read()
    except DecodingError as error:
        raise Unreadable(str(error)) from None


def read_document(data: bytes, *, charset: str | None = None, may_be_html: bool = False) -> str:
    if is_pdf(data):
        return plain_text(read_pdf(data), may_be_html=False)
    if data.startswith(ZIP):
        if is_workbook(archive := open_office(io.BytesIO(data))):
            raise Unreadable("it is a workbook, not one note")
        return plain_text(read_word(archive), may_be_html=False)
    text = _decode(data, charset)
    return plain_text(text, may_be_html=may_be_html or is_html_page(text))
