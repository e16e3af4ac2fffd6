"""What a policy is given, and what it gives back."""

from collections.abc import Callable
from datetime import date
from typing import NamedTuple

from ...text.context import Context
from ...text.spans import Identifier
from ...text.visible import visible


class Mention(NamedTuple):
    """An identifier, and its text as a reader sees it."""

    identifier: Identifier
    text: str

    @property
    def label(self) -> str:
        return self.identifier.label

    @property
    def tag(self) -> str:
        return f"[{self.label or 'PHI'}]"


class Note(NamedTuple):
    text: str
    mentions: list[Mention]
    context: Context
    # The day as of which a birth date reveals an age.
    as_of: date


# A replacement for each mention, or None for one that stays.
Policy = Callable[[Note], list[str | None]]


def mention_of(identifier: Identifier, text: str) -> Mention:
    return Mention(identifier, visible(text[identifier.start : identifier.end]).text)
