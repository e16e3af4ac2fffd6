"""Open corpora of people, places and organisations, in CoNLL's columns."""

import gzip
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from ..text.decoding import open_text
from ..text.spans import Identifier
from .notes import LabelledNote

# Any other kind, such as a product or a nationality, becomes MISC.
_KINDS = {"PER": "PER", "person": "PER", "LOC": "LOC", "location": "LOC", "ORG": "ORG", "corporation": "ORG"}
_JOINS_LEFT = re.compile(r"[.,;:!?)%]+|n't|'(?:s|m|d|re|ve|ll)", re.IGNORECASE)


def _sentence(name: str, rows: list[tuple[str, str]]) -> LabelledNote:
    text, previous = "", "O"
    entities: list[Identifier] = []
    for word, tag in rows:
        if text and not (_JOINS_LEFT.fullmatch(word) or text[-1] in "(@#$"):
            text += " "
        start, text = len(text), text + word
        if tag.startswith("I-") and tag[2:] == previous[2:] and entities:
            entities[-1] = entities[-1]._replace(end=len(text))
        elif tag[2:] not in ("", "O"):
            entities.append(Identifier(start, len(text), _KINDS.get(tag[2:], "MISC")))
        previous = tag
    return LabelledNote.from_spans(name, "entities", text, entities)


def read_entities(path: Path) -> Iterator[LabelledNote]:
    """Sentences labelled PER, LOC, ORG and MISC. In an `.iob2` file a line starts with the token's number."""
    first = 1 if ".iob2" in path.suffixes else 0
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as stream:
        lines = [line.split() for line in open_text(stream) if not (first and line.startswith("#"))]  # type: ignore[arg-type]
    blocks = (block for is_filled, block in groupby(lines, key=bool) if is_filled)
    for number, block in enumerate(blocks):
        rows = [(line[first], line[first + 1]) for line in block if len(line) > first + 1]
        if rows and rows[0][0] != "-DOCSTART-":
            yield _sentence(f"{path.name}-{number}", rows)
