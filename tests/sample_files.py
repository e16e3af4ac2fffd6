"""Writes real files of each format, with other libraries than those that read them. Every patient is fictional."""

import base64
import csv
import io
import json
import zipfile

import docx
import openpyxl
import pyarrow
import pyarrow.parquet
from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from spacy_clinical.batch.columns import Columns
from spacy_clinical.batch.errors import Failure
from spacy_clinical.batch.reading.inputs import read_inputs
from spacy_clinical.batch.sources import Inputs


def read(path, content=None, **columns):
    """Each note as its id and text, and each failure as a string."""
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return [
        f"{each.where}: {each.cause}".replace(f"{path.parent}/", "") if isinstance(each, Failure) else each[:2]
        for each in read_inputs(Inputs([path]), Columns(**columns))
    ]


def saved(save):
    save(stream := io.BytesIO())
    return stream.getvalue()


def as_csv(rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


def as_objects(rows):
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]


def as_xlsx(*sheets, change=None):
    book = openpyxl.Workbook()
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet() if number else book.active
        for row in rows:
            sheet.append(row)
    if change:
        change(book.active)
    return saved(book.save)


def as_parquet(rows):
    return saved(
        lambda to: pyarrow.parquet.write_table(pyarrow.Table.from_pylist(as_objects(rows)), to, row_group_size=2)
    )


def as_docx(text, change=None):
    document = docx.Document()
    for line in text.splitlines():
        document.add_paragraph(line)
    if change:
        change(document)
    return saved(document.save)


def picture():
    return io.BytesIO(saved(lambda to: Image.new("L", (60, 80), 200).save(to, "PNG")))


def scan(canvas):
    canvas.drawImage(ImageReader(picture()), 0, 0, 595, 842)


def as_pdf(*pages, **options):
    """A page is its text, or a function that draws it."""
    canvas = Canvas(stream := io.BytesIO(), invariant=True, **options)
    for page in pages:
        if callable(page):
            page(canvas)
        for number, line in enumerate(() if callable(page) else page.splitlines()):
            canvas.drawString(72, 750 - 14 * number, line)
        canvas.showPage()
    canvas.save()
    return stream.getvalue()


def as_rtf(text):
    body = text.replace("\n", "\\par\r\n").replace("ñ", "\\'f1").replace("ú", "\\u250?")
    return r"{\rtf1\ansi\deff0{\fonttbl{\f0 Arial;}}\pard " + body + "}"


def with_part(archive, name, change):
    """The zip with one part rewritten."""
    with zipfile.ZipFile(io.BytesIO(archive)) as old, zipfile.ZipFile(stream := io.BytesIO(), "w", 8) as new:
        for part in old.namelist():
            new.writestr(part, change(old.read(part)) if part == name else old.read(part))
    return stream.getvalue()


def document_reference(name, data, kind="text/plain", **fields):
    data = base64.b64encode(data.encode() if isinstance(data, str) else data).decode()
    content = [{"attachment": {"contentType": kind, "data": data}}]
    return {"resourceType": "DocumentReference", "id": name, "status": "current", "content": content, **fields}


def as_bundle(resources):
    return json.dumps({"entry": [{"resource": each} for each in resources], "resourceType": "Bundle"}, indent=1)


def as_lines(objects):
    return "".join(json.dumps(each) + "\n" for each in objects)


TABLES = {
    "csv": as_csv,
    "tsv": lambda rows: as_csv(rows, delimiter="\t"),
    "xlsx": as_xlsx,
    "parquet": as_parquet,
    "json": lambda rows: json.dumps(as_objects(rows), indent=2),
    "wrapped.json": lambda rows: json.dumps({"count": 3, "notes": as_objects(rows)}, indent=2),
    "other.json": lambda rows: json.dumps({"letters": as_objects(rows)}),
    "jsonl": lambda rows: as_lines(as_objects(rows)),
    "bundle.json": lambda rows: as_bundle(document_reference(*row) for row in rows[1:]),
    "fhir.ndjson": lambda rows: as_lines(document_reference(*row) for row in rows[1:]),
}
DOCUMENTS = {
    "txt": str,
    "docx": as_docx,
    "pdf": as_pdf,
    "rtf": as_rtf,
    "html": lambda text: "<html><style>p {}</style>" + "".join(f"<p>{line}</p>\n" for line in text.splitlines()),
}


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content
