"""The `tags` and `mask` policies."""

import re

from .note import Note


def tags(note: Note) -> list[str | None]:
    return [mention.tag for mention in note.mentions]


def mask(note: Note) -> list[str | None]:
    """Line breaks stay, so that columns and line numbers do."""
    return [re.sub(r"[^\r\n]", "*", note.text[start:end]) for (start, end, *_), _ in note.mentions]
