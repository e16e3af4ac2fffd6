"""The note in a FHIR R4 DocumentReference. Nothing is ever fetched."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ...text.context import ContextError, read_day
from ..errors import Unreadable
from .documents import read_document, require_text
from .rows import Row

_PATIENT = re.compile(r"(?:.*/)?Patient/([^/]+)(?:/_history/.*)?")
_CHARSET = re.compile(r'charset\s*=\s*"?([\w-]+)', re.IGNORECASE)


def _paths(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Each element under its dotted path. Of a list, the first item stands for all."""
    if isinstance(value, list) and value:
        yield from _paths(value[0], path)
    elif isinstance(value, dict):
        for name, each in value.items():
            yield from _paths(each, f"{path}.{name}" if path else name)
    if path:
        yield path, value


def _read_attachment(attachment: dict[str, Any]) -> str:
    if not isinstance(data := attachment.get("data"), str):
        raise Unreadable("it has no attachment data")
    try:
        packed = "".join(data.split())
        content = base64.b64decode(packed + "=" * (-len(packed) % 4), altchars=b"-_", validate=True)
    except ValueError:
        raise Unreadable("its attachment is not valid base64") from None
    kind = str(attachment.get("contentType", ""))
    charset = _CHARSET.search(kind)
    return require_text(read_document(content, charset=charset and charset[1], may_be_html="html" in kind.lower()))


def _read_content(content: Any) -> str:
    """A link to another type of content is a rendition of the same document, so it is not missed."""
    items = [each.get("attachment") for each in content if isinstance(each, dict)] if isinstance(content, list) else []
    texts: dict[str, str] = {}
    read, linked = set(), set()
    for attachment in (each for each in items if isinstance(each, dict)):
        kind = str(attachment.get("contentType", "")).partition(";")[0]
        if "url" in attachment and not attachment.get("data"):
            linked.add(kind)
        else:
            text = _read_attachment(attachment)
            texts.setdefault("".join(text.split()), text)
            read.add(kind)
    if linked & read or (linked and not read):
        raise Unreadable("its attachment is behind a URL, which is never fetched")
    if not texts:
        raise Unreadable("it has no attachment data")
    return "\n\n".join(texts.values())


def _context(fields: dict[str, Any]) -> dict[str, Any]:
    def text(*paths: str) -> str:
        return next((value for path in paths if isinstance(value := fields.get(path), str) and value), "")

    context: dict[str, Any] = {}
    if subject := text("subject.reference", "subject.identifier.value"):
        context["patient"] = match[1] if (match := _PATIENT.fullmatch(subject[:2000])) else subject
    # A year or a month alone is no date of service.
    with suppress(ContextError):
        if day := read_day(text("context.period.start", "date"), ""):
            context["date"] = day.isoformat()
    return context | {
        "known": [value for path in ("subject.display", "subject.identifier.value") if (value := text(path))]
    }


def _subject(fields: dict[str, Any]) -> dict[str, Any] | None:
    """Without the name that it displays."""
    if isinstance(reference := fields.get("subject.reference"), str) and reference:
        return {"reference": reference}
    parts = {name: fields.get(f"subject.identifier.{name}") for name in ("system", "value")}
    identifier = {name: value for name, value in parts.items() if isinstance(value, str) and value}
    return {"identifier": identifier} if "value" in identifier else None


def read_resource(resource: dict[str, Any], where: str, default_id: str) -> Row | None:
    """None for a resource that holds no note, such as a Patient."""
    if resource["resourceType"] != "DocumentReference":
        if "presentedForm" in resource or resource["resourceType"] in ("Binary", "Composition"):
            raise Unreadable("it may hold a note, but only DocumentReferences are read")
        return None
    # The attachment, contained resources and the narrative hold the note unredacted, so no flag can keep them.
    fields = dict(
        _paths({name: each for name, each in resource.items() if name not in ("content", "contained", "text")})
    )
    return Row(
        where, default_id, fields | {"text": _read_content(resource.get("content"))}, _context(fields), _subject(fields)
    )
