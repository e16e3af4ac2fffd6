"""The text layer of a PDF. A page that shows more than its text holds is refused."""

import re
from contextlib import closing
from typing import Any

from ..errors import Unreadable, import_extra, reading_as
from . import limits

# A scan may carry a fax header or a stamp as real text.
_STAMP_CHARACTERS = 200
_SCAN_SHARE = 0.4
# Text that was turned into outlines has a path for each letter or word.
_OUTLINES = 50
_NO_LETTER = re.compile("[\x00-\x08\x0e-\x1f\ufffd\ue000-\uf8ff]")
_MOST_PAGES_NAMED = 10


def _is_scan(page: Any, text: str, raw: Any) -> bool:
    if len(text) > _STAMP_CHARACTERS:
        return False
    objects = list(page.get_objects())
    images = [each for each in objects if each.type == raw.FPDF_PAGEOBJ_IMAGE]
    if not text:
        return bool(images) or len(objects) > _OUTLINES
    texts = (each for each in objects if each.type == raw.FPDF_PAGEOBJ_TEXT)
    is_ocr = any(raw.FPDFTextObj_GetTextRenderMode(each) == raw.FPDF_TEXTRENDERMODE_INVISIBLE for each in texts)
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in (each.get_bounds() for each in images))
    return not is_ocr and area > _SCAN_SHARE * page.get_width() * page.get_height()


def _read_page(document: Any, number: int, raw: Any) -> str | None:
    """None for a scan."""
    with closing(document[number]) as page:
        # Makes the values of form fields, and typed annotations, part of the page.
        raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)
    with closing(document[number]) as page:
        # PDFium gives a hyphen at a line's end as a mark of its own.
        text = re.sub("[\x02\ufffe]", "-\n", page.get_textpage().get_text_range()).replace("\r\n", "\n").strip()
        is_garbled = len(_NO_LETTER.findall(text)) > len(text) / 4
        return None if is_garbled or _is_scan(page, text, raw) else text


def read_pdf(data: bytes) -> str:
    pdfium = import_extra("pypdfium2", "pdf")
    texts, scans, size = [], [], 0
    with reading_as("a PDF"):
        try:
            document = pdfium.PdfDocument(data)
        except pdfium.PdfiumError as error:
            if error.err_code == pdfium.raw.FPDF_ERR_PASSWORD:
                raise Unreadable("it needs a password. Save a copy without one") from None
            raise
        with closing(document):
            if len(document) > limits.PDF_PAGES:
                raise Unreadable(f"it is over the limit of {limits.PDF_PAGES:,} pages")
            document.init_forms()
            for number in range(len(document)):
                if (text := _read_page(document, number, pdfium.raw)) is None:
                    scans.append(str(number + 1))
                elif (size := size + len(text)) > limits.NOTE_CHARACTERS:
                    raise Unreadable(limits.NOTE_TOO_LONG)
                texts.append(text)
    if scans:
        pages = ", ".join(scans[:_MOST_PAGES_NAMED]) + " and more" * (len(scans) > _MOST_PAGES_NAMED)
        named = f"pages {pages} are" if len(scans) > 1 else f"page {pages} is"
        raise Unreadable(f"{named} scanned, with no text that can be read. Run it through OCR first")
    return "\n\n".join(filter(None, texts))
