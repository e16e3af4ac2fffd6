"""The XML of the i2b2 2014 and 2016 de-identification tasks, which MEDDOCAN also uses."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NoReturn
from xml.etree.ElementTree import Element, TreeBuilder, tostring
from xml.parsers import expat

from ..deid.labels import ID_LABELS
from ..text.decoding import SNIFFED_BYTES, wide_encoding
from ..text.spans import Identifier
from .annotated import AnnotatedNote, check_offsets
from .note_files import write_files

_ROOTS = ("deIdi2b2", "NGRID_deId", "MEDDOCAN")
# The official scorers match the element as well as its TYPE.
_I2B2_TYPES = {
    "NAME": "PATIENT DOCTOR USERNAME",
    "LOCATION": "STREET CITY STATE ZIP COUNTRY HOSPITAL ORGANIZATION DEPARTMENT ROOM LOCATION-OTHER",
    "CONTACT": "PHONE FAX EMAIL URL IPADDR",
    "ID": " ".join(ID_LABELS),
    **{name: name for name in ("AGE", "DATE", "PROFESSION", "OTHER")},
}
_MEDDOCAN_TYPES = {
    "NAME": "NOMBRE_SUJETO_ASISTENCIA NOMBRE_PERSONAL_SANITARIO",
    "LOCATION": "CALLE TERRITORIO PAIS HOSPITAL CENTRO_SALUD INSTITUCION",
    "CONTACT": "NUMERO_TELEFONO NUMERO_FAX CORREO_ELECTRONICO URL_WEB DIREC_PROT_INTERNET",
    "ID": """ID_SUJETO_ASISTENCIA ID_CONTACTO_ASISTENCIAL ID_ASEGURAMIENTO ID_TITULACION_PERSONAL_SANITARIO
        ID_EMPLEO_PERSONAL_SANITARIO NUMERO_BENEF_PLAN_SALUD IDENTIF_VEHICULOS_NRSERIE_PLACAS
        IDENTIF_DISPOSITIVOS_NRSERIE IDENTIF_BIOMETRICOS OTRO_NUMERO_IDENTIF""",
    "AGE": "EDAD_SUJETO_ASISTENCIA",
    "DATE": "FECHAS",
    "PROFESSION": "PROFESION",
    "OTHER": "SEXO_SUJETO_ASISTENCIA FAMILIARES_SUJETO_ASISTENCIA OTROS_SUJETO_ASISTENCIA",
}
_ELEMENTS = {
    label: element
    for scheme in (_I2B2_TYPES, _MEDDOCAN_TYPES)
    for element, labels in scheme.items()
    for label in labels.split()
}
_OFFSET = re.compile(r"\s*-?[0-9]{1,12}\s*")
NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def _refuse_dtd(*_: object) -> NoReturn:
    raise ValueError("it has a DOCTYPE, whose entities could change the text. Remove it")


def _parse_xml(data: bytes, where: str) -> Element:
    builder = TreeBuilder()
    # An editor that saves as UTF-16 leaves the declaration saying UTF-8.
    parser = expat.ParserCreate("UTF-16" if wide_encoding(data[:SNIFFED_BYTES]) else None)
    parser.buffer_text = True
    parser.StartDoctypeDeclHandler = _refuse_dtd
    parser.StartElementHandler = builder.start
    parser.EndElementHandler = builder.end
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(data, True)
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise ValueError(f"{where}: it cannot be read as XML: {error}.") from None
    return builder.close()


def _parse_tag(tag: Element, text: str, where: str) -> Identifier:
    start, end, label = (tag.get(name, "") for name in ("start", "end", "TYPE"))
    if not (_OFFSET.fullmatch(start) and _OFFSET.fullmatch(end) and label.strip()):
        raise ValueError(f"{where}: a tag needs a TYPE, and whole numbers as start and end.")
    check_offsets(int(start), int(end), text, where)
    return Identifier(int(start), int(end), label.strip())


def _refuse_shifted_text(tags: list[Element], identifiers: list[Identifier], text: str, where: str) -> None:
    """A stray `text` attribute is not to be trusted, but when most disagree, TEXT has moved under the offsets."""
    wrong = sum(
        "".join(quoted.split()) != "".join(text[start:end].split())
        for tag, (start, end, *_) in zip(tags, identifiers, strict=True)
        if (quoted := tag.get("text"))
    )
    if wrong > max(1, len(tags) / 2):
        raise ValueError(
            f"{where}: {wrong} of {len(tags)} tags quote other text than their offsets give. "
            "Was TEXT edited or indented, or do the offsets count CR LF as two characters?"
        )


def parse_i2b2(id: str, data: bytes, where: str) -> AnnotatedNote:
    """`where` names the file in errors."""
    root = _parse_xml(data, where)
    if root.tag not in _ROOTS:
        raise ValueError(f"{where}: the root element must be one of {', '.join(_ROOTS)}.")
    bodies = root.findall("TEXT")
    if len(bodies) != 1 or len(bodies[0]) or root.find("TAGS") is None:
        raise ValueError(f"{where}: a note needs one TEXT element with no elements inside, and a TAGS element.")
    text = bodies[0].text or ""
    tags = root.findall("TAGS//*")
    identifiers = [_parse_tag(tag, text, f"{where}, tag {number}") for number, tag in enumerate(tags, start=1)]
    _refuse_shifted_text(tags, identifiers, text, where)
    return AnnotatedNote(id, text, tuple(sorted(identifiers)))


def _render(note: AnnotatedNote) -> dict[str, str]:
    if found := NOT_XML.search(note.text):
        raise ValueError(
            f"Note {note.id!r}: XML cannot hold the control character at offset {found.start()}. "
            "Replace it with a space, or write brat."
        )
    # CDATA cannot hold its own end mark, and a parser would turn a bare CR into LF.
    text = note.text.replace("]]>", "]]]]><![CDATA[>").replace("\r", "]]>&#13;<![CDATA[")
    lines = ['<?xml version="1.0" encoding="UTF-8"?>', "<deIdi2b2>", f"<TEXT><![CDATA[{text}]]></TEXT>", "<TAGS>"]
    for number, (start, end, label, _) in enumerate(note.identifiers):
        if NOT_XML.search(label):
            raise ValueError(f"Note {note.id!r}: the label of the span {start}-{end} holds a control character.")
        attributes = {"id": f"P{number}", "start": str(start), "end": str(end), "text": note.text[start:end]}
        tag = Element(_ELEMENTS.get(label, "PHI"), attributes, TYPE=label, comment="")
        lines.append(tostring(tag, encoding="unicode"))
    return {".xml": "\n".join([*lines, "</TAGS>", "</deIdi2b2>", ""])}


def write_i2b2(notes: Iterable[AnnotatedNote], folder: Path) -> None:
    """Write `<id>.xml` for each note, as the official scorer reads it."""
    write_files(notes, folder, _render)
