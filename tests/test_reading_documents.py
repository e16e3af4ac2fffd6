"""Documents, and FHIR's attachments."""

import gzip
import json
import os
import socket
from random import Random

import pytest
from docx.oxml import parse_xml
from reportlab.lib.utils import ImageReader
from sample_files import (
    DOCUMENTS,
    TABLES,
    as_bundle,
    as_bytes,
    as_docx,
    as_lines,
    as_pdf,
    as_xlsx,
    document_reference,
    picture,
    read,
    scan,
    with_part,
)

from spacy_clinical.batch.columns import Columns
from spacy_clinical.batch.reading import limits
from spacy_clinical.batch.reading.inputs import read_inputs
from spacy_clinical.batch.reading.markup import plain_text
from spacy_clinical.batch.sources import Inputs

TEXT = "Zelda Núñez has gout.\nShe is well."
WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


@pytest.mark.parametrize("kind", DOCUMENTS)
def test_every_format_gives_the_same_note_alone_packed_or_attached(tmp_path, kind):
    content = as_bytes(DOCUMENTS[kind](TEXT))
    assert read(tmp_path / f"a.{kind}", content) == [(f"a.{kind}", TEXT)]
    assert read(tmp_path / "a.gz", gzip.compress(content)) == [("a.gz", TEXT)]
    assert read(tmp_path / "a.ndjson", as_lines([document_reference("d1", content)])) == [("d1", TEXT)]


def test_every_part_of_a_word_document_is_read(tmp_path):
    def fill(document):
        document.sections[0].header.paragraphs[0].text = "In the header"
        document.sections[0].footer.paragraphs[0].text = "In the footer"
        document.add_comment(document.paragraphs[0].runs, "In a comment")
        for cell, text in zip(document.add_table(1, 2).rows[0].cells, ("Name", "Zelda"), strict=True):
            cell.text = text
        runs = "<w:r><w:t>Zel</w:t></w:r><w:del><w:r><w:delText>gone</w:delText></w:r></w:del>"
        runs += "<w:ins><w:r><w:t>da</w:t><w:sym w:char='F0B3'/></w:r></w:ins>"
        box = "<w:r><w:pict><w:txbxContent><w:p><w:r><w:t>In a box</w:t></w:r></w:p></w:txbxContent></w:pict></w:r>"
        document.element.body.insert(2, parse_xml(f"<w:p {WORD}>{runs}{box}</w:p>"))

    ((_, text),) = read(tmp_path / "a.docx", as_docx("The body", fill))
    assert text == "In the header\n\nThe body\nName\tZelda\nZelda≥\nIn a box\n\nIn the footer\n\nIn a comment"


@pytest.mark.parametrize(
    ("marked", "plain"),
    [
        (r"{\rtf1{\header Zelda\par}Gout.{\footnote Since May.}}", "Zelda\nGout.\nSince May."),
        (r"{\rtf1 Gout \{left\}.}{\rtf1 Addendum.} Signed.", "Gout {left}.\nAddendum.\nSigned."),
        (r"Re: {\rtf1 {\b\deleted no }pain}", "Re:\npain"),
        ("<table border><!-- <p>old</p> --><td>Zelda<td>Strand<xml><o:Author>Yun</o:Author></xml>", "Zelda\tStrand"),
        (r"{\rtf1 \u-10179?\u-8704?}", "😀"),
        ("<table><tr><td>Name</td><td>Zel<b>da</b></td></tr></table>\n<p>A&amp;B<br>C</p>", "Name\tZelda\nA&B\nC"),
        ("<b>Plan</b>\nK <3.5 and Na >130, <zelda@example.org>", "Plan\nK <3.5 and Na >130, <zelda@example.org>"),
        ("PSA <LOD, R&D &lt; <a few> cells", "PSA <LOD, R&D &lt; <a few> cells"),
    ],
)
def test_markup_goes_and_all_the_text_stays(marked, plain):
    assert plain_text(marked) == plain


def stamped_scan(canvas):
    scan(canvas)
    for line in range(4):
        canvas.drawString(
            20, 820 - 12 * line, "FAX 05/06 10:15 page 2 of 3. This page is confidential, and for you alone."
        )


def scaled_scan(canvas):
    canvas.beginForm("small")
    canvas.drawImage(ImageReader(picture()), 0, 0, 59, 84)
    canvas.endForm()
    canvas.drawString(300, 400, "COPY")
    canvas.scale(10, 10)
    canvas.doForm("small")


def recognised_scan(canvas):
    scan(canvas)
    text = canvas.beginText(72, 700)
    text.setTextRenderMode(3)
    text.textLine("Gout.")
    canvas.drawText(text)


def form(canvas):
    canvas.drawString(72, 750, "Name:")
    canvas.acroForm.textfield(name="name", value="Zelda", x=120, y=735)


def test_a_pdf_may_have_blank_pages_recognised_scans_and_forms(tmp_path):
    ((_, text),) = read(tmp_path / "a.pdf", as_pdf("Well.", "", recognised_scan, form))
    assert text.split() == ["Well.", "Gout.", "Name:", "Zelda"]


def declare_entity(xml):
    return xml.replace(b"?>", b'?><!DOCTYPE a [<!ENTITY b SYSTEM "secret.txt">]>', 1).replace(b"Zelda", b"&b;")


BODY = "word/document.xml"
REFUSED = {
    "scan.pdf": (lambda: as_pdf(scan), "page 1 is scanned"),
    "mixed.pdf": (lambda: as_pdf(TEXT, scan, stamped_scan, scaled_scan), "pages 2, 3, 4 are scanned"),
    "blank.pdf": (lambda: as_pdf(""), "it is empty"),
    "locked.pdf": (lambda: as_pdf(TEXT, encrypt="word"), "needs a password"),
    "cut.pdf": (lambda: as_pdf(TEXT)[:300], "damaged"),
    "renamed.pdf": (lambda: TEXT, "not a PDF"),
    "scan.docx": (lambda: as_docx("", lambda document: document.add_picture(picture())), "only a picture"),
    "titled.docx": (lambda: as_docx("Letter", lambda each: each.add_picture(picture(), 6_000_000)), "only a picture"),
    "cut.docx": (lambda: as_docx(TEXT)[:9000], "damaged"),
    "entity.docx": (lambda: with_part(as_docx(TEXT), BODY, declare_entity), "DOCTYPE"),
    "entity.xlsx": (
        lambda: with_part(as_xlsx([["text"], [TEXT]]), "xl/workbook.xml", lambda xml: b"<!DOCTYPE a []><a/>"),
        "DOCTYPE",
    ),
    "deep.docx": (lambda: with_part(as_docx(TEXT), BODY, lambda _: b"<a>" * 300 + b"</a>" * 300), limits.TOO_DEEP),
    "bomb.docx": (lambda: with_part(as_docx(TEXT), BODY, lambda _: b" " * 90_000_000), "expands more than"),
    "cut.rtf": (lambda: r"{\rtf1 Zelda has", "cut short"),
    "deep.rtf": (lambda: r"{\rtf1" + "{" * 300 + "}" * 301, limits.TOO_DEEP),
    "old.doc": (lambda: b"\xd0\xcf\x11\xe0" + bytes(99), "an old Office document"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_cannot_be_read_whole_is_reported(tmp_path, name):
    make, cause = REFUSED[name]
    (failure,) = read(tmp_path / name, make())
    assert failure.startswith(f"{name}: ")
    assert cause in failure
    assert "Zelda" not in failure


def test_a_pipe_in_a_folder_is_reported_and_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert "not a regular file" in read(tmp_path)[0]


def test_a_document_reference_gives_its_context_and_other_resources_are_passed_over(tmp_path):
    fields = {"subject": {"reference": "Patient/007", "display": "Will Strand"}, "date": "2026-03-05T10:00:00Z"}
    fields["context"] = {"period": {"start": "2026-03-04"}, "encounter": [{"reference": "Encounter/e1"}]}
    resource = document_reference("d1", TEXT.encode("utf-16-be"), "text/plain; charset=UTF-16BE", **fields)
    (tmp_path / "a.json").write_text(as_bundle([{"resourceType": "Patient", "id": "007"}, resource]))
    (note,) = read_inputs(Inputs([tmp_path / "a.json"]), Columns(keep=["context.encounter.reference"]))
    assert (note.text, note.kept) == (TEXT, {"context.encounter.reference": "Encounter/e1"})
    assert note.context == {"patient": "007", "date": "2026-03-04", "known": [["Will Strand"]]}


def test_an_attachments_url_is_never_fetched(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        linked = {"attachment": {"contentType": "text/html", "url": f"http://127.0.0.1:{server.getsockname()[1]}/a"}}
        both, bad = document_reference("d2", TEXT), document_reference("d3", "")
        both["content"] += [linked, *both["content"]]
        bad["content"][0]["attachment"]["data"] = "Zelda!"
        found = read(tmp_path / "a.ndjson", as_lines([both | {"id": "d1", "content": [linked]}, both, bad]))
        with pytest.raises(BlockingIOError):
            server.accept()
    assert found == [
        "a.ndjson, line 1: its attachment is behind a URL, which is never fetched",
        ("d2", TEXT),
        "a.ndjson, line 3: its attachment is not valid base64",
    ]


def mutate(content, rng):
    content = bytearray(content)
    for _ in range(rng.randint(1, 4)):
        at, size = rng.randrange(len(content) + 1), rng.choice([0, 1, 1, 5, 40])
        pieces = [b"", rng.randbytes(2), content[at : at + 60] * 3, *(bytes([each]) for each in b'",\n\0{}[]\\<>')]
        content[at : at + size] = rng.choice(pieces)
    return bytes(content[: rng.randrange(len(content) + 1)] if rng.random() < 0.1 else content)


@pytest.mark.parametrize("kind", [*TABLES, *DOCUMENTS])
def test_a_damaged_file_never_crashes_a_reader_or_shows_its_text(tmp_path, kind, capfd, recwarn):
    rng = Random(kind)
    rows = [("id", "text"), ("n1", TEXT), ("n2", f"<p>{TEXT}</p>"), ("n3", DOCUMENTS["rtf"](TEXT))]
    whole = as_bytes(TABLES[kind](rows) if kind in TABLES else DOCUMENTS[kind](TEXT))
    part = {"docx": BODY, "xlsx": "xl/worksheets/sheet1.xml"}.get(kind)
    for _ in range(40 if part else 300):
        content = (
            with_part(whole, part, lambda xml: mutate(xml, rng)) if part and rng.random() < 0.8 else mutate(whole, rng)
        )
        found = read(tmp_path / f"a.{kind}", content)
        failures = " ".join(each for each in found if isinstance(each, str))
        assert found
        assert "the reader failed" not in failures
        assert "Zelda" not in failures + "".join(capfd.readouterr()) + str([each.message for each in recwarn])


def test_any_shape_of_a_resource_is_a_note_or_a_failure(tmp_path):
    rng = Random(0)
    names = "resourceType content attachment data contentType subject reference display date entry resource id text"

    def value(depth):
        if depth and rng.random() < 0.7:
            parts = {name: value(depth - 1) for name in rng.sample(names.split(), 3)}
            return parts if rng.random() < 0.7 else list(parts.values())
        return rng.choice([None, 1, 1.5, True, "", "WmVsZGE=", "Bundle", "DocumentReference", [], {}])

    resources = [document_reference(f"d{n}", TEXT) | {rng.choice(names.split()): value(3)} for n in range(500)]
    for name, content in {"a.ndjson": as_lines(resources), "a.json": json.dumps(resources)}.items():
        found = read(tmp_path / name, content)
        assert len(found) > 400
        assert not [each for each in found if isinstance(each, str) and "the reader failed" in each]
