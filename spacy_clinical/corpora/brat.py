"""brat standoff: a note in `<id>.txt`, and its spans in `<id>.ann`."""

import codecs
import io
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ..text.decoding import DecodingError, open_text
from ..text.spans import Identifier
from .annotated import AnnotatedNote, check_offsets
from .note_files import write_files

_BOM = "\ufeff"
_LINE_END = re.compile(r"\r\n?|\n")
_SPAN_LINE = re.compile(r"T\S*\t(\S+) ([0-9]{1,12} [0-9]{1,12}(?:;[0-9]{1,12} [0-9]{1,12})*)\t(.*)")
# Relations, events, attributes, normalisations, comments and equivalences.
_OTHER_LINE = re.compile(r"[REAMN*]\S*\t|#")
# Whatever `str.splitlines` cuts at would end the line for some reader.
_BREAKS = re.compile(r"[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]+")


class _Annotation(NamedTuple):
    line: int
    label: str
    fragments: list[tuple[int, int]]
    quoted: str

    def fits(self, text: str) -> bool:
        # Tools and editors treat the white space of a quotation in different ways.
        marked = " ".join(text[start:end] for start, end in self.fragments)
        return marked.split() == self.quoted.split() and all(start <= end <= len(text) for start, end in self.fragments)


def _decode(data: bytes, where: str) -> str:
    """With its line ends and a UTF-8 byte-order mark, which offsets count."""
    try:
        stream = open_text(io.BufferedReader(io.BytesIO(data)))
    except DecodingError as error:
        raise ValueError(f"{where}: {error}.") from None
    stream.reconfigure(newline="")
    return _BOM * data.startswith(codecs.BOM_UTF8) + stream.read()


def _parse_annotations(content: str, where: str) -> Iterator[_Annotation]:
    for number, line in enumerate(_LINE_END.split(content.removeprefix(_BOM)), start=1):
        if match := _SPAN_LINE.fullmatch(line):
            offsets = [int(offset) for offset in re.split("[ ;]", match[2])]
            yield _Annotation(number, match[1], list(zip(offsets[::2], offsets[1::2], strict=True)), match[3])
        elif line.strip() and not _OTHER_LINE.match(line):
            raise ValueError(f"{where}, line {number}: expected 'T1', a tab, 'LABEL start end', a tab, and the text.")


def _places(annotations: list[_Annotation], text: str) -> tuple[int, ...]:
    """Where the fragments start, whatever the text's line ends and byte-order mark."""
    extras = [match.start() for match in re.finditer(rf"\A{_BOM}|\r\n", text)]
    return tuple(start - bisect_left(extras, start) for each in annotations for start, _ in each.fragments)


def _as_annotated(text: str, annotations: list[_Annotation], where: str) -> str:
    """The text as it was before an editor changed its line ends or its byte-order mark."""
    misfit = next((each for each in annotations if not each.fits(text)), None)
    if misfit is None:
        return text
    bare = text.removeprefix(_BOM)
    bodies = (bare, _LINE_END.sub("\n", bare), _LINE_END.sub("\r\n", bare))
    versions = (mark + body for body in bodies for mark in ("", _BOM))
    fitting = [version for version in versions if all(each.fits(version) for each in annotations)]
    if len({_places(annotations, version) for version in fitting}) != 1:
        raise ValueError(
            f"{where}, line {misfit.line}: the quoted text is not what the .txt has at these offsets. "
            "Restore the .txt that was annotated."
        )
    return fitting[0]


def _join_fragments(annotation: _Annotation, text: str) -> list[tuple[int, int]]:
    """Fragments with only white space between them are one span. The words between others are no identifier."""
    spans: list[tuple[int, int]] = []
    for start, end in sorted(annotation.fragments):
        if spans and not text[spans[-1][1] : start].strip():
            spans[-1] = (spans[-1][0], max(spans[-1][1], end))
        else:
            spans.append((start, end))
    return spans


def parse_brat(id: str, txt: bytes, ann: bytes, where: str) -> AnnotatedNote:
    """`where` names the pair of files in errors, without a suffix."""
    annotations = list(_parse_annotations(_decode(ann, f"{where}.ann"), f"{where}.ann"))
    text = _as_annotated(_decode(txt, f"{where}.txt"), annotations, f"{where}.ann")
    identifiers = []
    for annotation in annotations:
        for start, end in _join_fragments(annotation, text):
            check_offsets(start, end, text, f"{where}.ann, line {annotation.line}")
            identifiers.append(Identifier(start, end, annotation.label))
    return AnnotatedNote(id, text, tuple(sorted(identifiers)))


def _render(note: AnnotatedNote) -> dict[str, str]:
    lines = []
    for number, (start, end, label, _) in enumerate(note.identifiers, start=1):
        if label.split() != [label]:
            raise ValueError(f"Note {note.id!r}: brat cannot hold the label {label!r}, which has white space.")
        # A line break at an edge leaves an empty fragment, so that the span comes back the same.
        edges = [start, *(edge for found in _BREAKS.finditer(note.text, start, end) for edge in found.span()), end]
        offsets = ";".join(f"{first} {last}" for first, last in zip(edges[::2], edges[1::2], strict=True))
        lines.append(f"T{number}\t{label} {offsets}\t{_BREAKS.sub(' ', note.text[start:end])}\n")
    return {".txt": note.text, ".ann": "".join(lines)}


def write_brat(notes: Iterable[AnnotatedNote], folder: Path) -> None:
    """Write `<id>.txt` and `<id>.ann` for each note."""
    write_files(notes, folder, _render)
