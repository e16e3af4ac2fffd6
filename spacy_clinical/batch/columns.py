"""Fills a note's context from the other fields of its record."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ..icd.visit import read_setting
from ..text.context import ContextError, read_context, read_day


class Columns(NamedTuple):
    """The name of the field behind each part of `doc._.context`."""

    patient: str | None = None
    date: str | None = None
    birth_date: str | None = None
    known: Sequence[str] = ()
    sex: str | None = None
    setting: str | None = None

    def context_of(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        """A field may be null but not absent, or a misspelt name would pass for a record with nothing to remove."""

        def read(name: str) -> Any:
            for key in (name, name.strip().lower()):
                if key in fields:
                    return fields[key]
            raise ContextError(f'it has no "{name}" field')

        context = {part: read(name) for part, name in self._asdict().items() if isinstance(name, str)}
        if self.known:
            context["known"] = [read(name) for name in self.known]
        for part, name in (("date", self.date), ("birth_date", self.birth_date)):
            read_day(context.get(part), f'its "{name}"')
        read_setting(context.get("setting"), f'its "{self.setting}"')
        if read_context(context).patient is None and self.patient:
            # Such notes would all share one date shift.
            raise ContextError(f'its "{self.patient}" names no patient')
        return context
