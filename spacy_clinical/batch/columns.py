"""The columns that the user named, and how a name finds its column."""

import re
from collections.abc import Mapping, Sequence
from enum import StrEnum
from functools import lru_cache
from typing import Any, NamedTuple

from ..icd.visit import read_setting
from ..text.context import ContextError, read_context, read_day
from .errors import Unreadable

_CONTEXT = ("patient", "date", "birth_date", "sex", "setting")


class Faulty(NamedTuple):
    """Stands for a cell that cannot be trusted, which matters only if its column is used."""

    cause: str


class Join(StrEnum):
    NEWLINE = "newline"
    SPACE = "space"
    NOTHING = "nothing"


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """The same for "Note Text", " note_text" and "NoteText"."""
    return re.sub(r"[\W_]", "", name.casefold()) or name.strip()


def find_field(fields: Mapping[str, Any], name: str) -> str | None:
    return name if name in fields else next((each for each in fields if plain_name(each) == plain_name(name)), None)


def read_field(fields: Mapping[str, Any], name: str) -> Any:
    """It may be null but not absent, or a misspelt name would pass for a record with nothing to remove."""
    if (found := find_field(fields, name)) is None:
        raise Unreadable(f'it has no "{name}" field')
    if isinstance(value := fields[found], Faulty):
        raise Unreadable(f'its "{name}" {value.cause}')
    return value


class Columns(NamedTuple):
    patient: str | None = None
    date: str | None = None
    birth_date: str | None = None
    known: Sequence[str] = ()
    sex: str | None = None
    setting: str | None = None
    text: str | None = None
    id: str | None = None
    line: str | None = None
    keep: Sequence[str] = ()
    join: Join | None = None
    # Copied like `keep`, where a record has them.
    optional: Sequence[str] = ()

    @property
    def named(self) -> list[str]:
        single = (getattr(self, part) for part in (*_CONTEXT, "text", "id", "line"))
        return [*filter(None, single), *self.known, *self.keep]

    def context_of(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        context = {part: read_field(fields, name) for part in _CONTEXT if (name := getattr(self, part))}
        if self.known:
            context["known"] = [read_field(fields, name) for name in self.known]
        try:
            for part, name in (("date", self.date), ("birth_date", self.birth_date)):
                read_day(context.get(part), f'its "{name}"')
            read_setting(context.get("setting"), f'its "{self.setting}"')
            has_patient = read_context(context).patient is not None
        except ContextError as error:
            raise Unreadable(str(error).removesuffix(".")) from None
        if self.patient and not has_patient:
            # Such notes would all share one date shift.
            raise Unreadable(f'its "{self.patient}" names no patient')
        return context
