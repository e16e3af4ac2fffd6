"""The text layer of a PDF. A page that shows more than its text holds is refused."""

import re
from contextlib import closing
from typing import Any

from ..errors import Unreadable, import_extra, reading_as
from . import limits

# A scan may carry a stamp as real text, and in its margins a fax header or a notice of any length.
_STAMP_CHARACTERS = 200
_MARGIN = 0.12
# Of a page, the share that pictures must cover to be a scan: beside some text, and with none.
_SCAN_SHARE, _PICTURE_SHARE = 0.25, 0.05
# Text that was turned into outlines has a path for each letter or word.
_OUTLINES = 50
_NO_LETTER = re.compile("[\x00-\x08\x0e-\x1f\ufffd\ue000-\uf8ff]")
_MOST_PAGES_NAMED = 10


def _pictured_area(objects: list[Any], raw: Any) -> float:
    area, scales = 0.0, [1.0]
    for each in objects:
        del scales[each.level + 1 :]
        if each.type in (raw.FPDF_PAGEOBJ_FORM, raw.FPDF_PAGEOBJ_IMAGE):
            matrix = each.get_matrix()
            scales.append(scales[-1] * abs(matrix.a * matrix.d - matrix.b * matrix.c))
            # An image is a unit square before its own matrix and those of the forms around it.
            area += scales[-1] * (each.type == raw.FPDF_PAGEOBJ_IMAGE)
    return area


def _is_scan(page: Any, layer: Any, raw: Any) -> bool:
    left, bottom, right, top = page.get_bbox()
    margin = _MARGIN * (top - bottom)
    if len(body := layer.get_text_bounded(left, bottom + margin, right, top - margin).strip()) > _STAMP_CHARACTERS:
        return False
    objects = list(page.get_objects())
    texts = (each for each in objects if each.type == raw.FPDF_PAGEOBJ_TEXT)
    if any(raw.FPDFTextObj_GetTextRenderMode(each) == raw.FPDF_TEXTRENDERMODE_INVISIBLE for each in texts):
        # OCR has been run.
        return False
    share = _pictured_area(objects, raw) / ((right - left) * (top - bottom))
    paths = sum(each.type == raw.FPDF_PAGEOBJ_PATH for each in objects)
    return share > _SCAN_SHARE if body else share > _PICTURE_SHARE or paths > _OUTLINES


def _read_page(document: Any, number: int, raw: Any) -> str | None:
    """None for a scan."""
    with closing(document[number]) as page:
        # Makes the values of form fields, and typed annotations, part of the page.
        raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)
    with closing(document[number]) as page:
        # PDFium gives a hyphen at a line's end as a mark of its own.
        text = (
            re.sub("[\x02\ufffe]", "-\n", (layer := page.get_textpage()).get_text_range()).replace("\r\n", "\n").strip()
        )
        is_garbled = len(_NO_LETTER.findall(text)) > len(text) / 4
        return None if is_garbled or _is_scan(page, layer, raw) else text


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
