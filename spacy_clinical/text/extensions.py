"""Where results live on a Doc. Values are plain data, so they survive `DocBin` and `n_process`."""

from datetime import date
from functools import partial
from typing import Any

from spacy.tokens import Doc, Span

PHI = "phi"


def _with_lists(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_lists(item) for key, item in value.items()}
    return [_with_lists(item) for item in value] if isinstance(value, tuple) else value


def _key(name: str) -> Any:
    """Where spaCy itself keeps a Doc extension."""
    return ("._.", name, None, None)


def _get(name: str, doc: Doc) -> Any:
    # spaCy reads a stored list back as a tuple, which would not equal the result that was stored.
    if isinstance(value := doc.user_data.get(_key(name)), tuple):
        value = doc.user_data[_key(name)] = _with_lists(value)
    return value


def _get_context(doc: Doc) -> Any:
    # Each Doc gets a dict of its own, so that `doc._.context["patient"] = ...` works.
    if doc.user_data.get(_key("context")) is None:
        doc.user_data[_key("context")] = {}
    return doc.user_data[_key("context")]


def set_context(doc: Doc, value: Any) -> None:
    doc.user_data[_key("context")] = _storable(value)


def context_of(doc: Doc) -> Any:
    """A program may have an extension of this name for its own ends. Of that, only what guards a patient is read."""
    register_extensions()
    _, _, getter, _ = Doc.get_extension("context")
    if getter is _get_context:
        return doc._.context
    theirs = doc._.context if isinstance(doc._.context, dict) else {}
    return {field: theirs[field] for field in ("known", "patient") if field in theirs}


def _storable(value: Any) -> Any:
    """Dates and sets as text and lists, which `DocBin` and `n_process` can carry."""
    if isinstance(value, dict):
        return {key: _storable(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [_storable(item) for item in value]
    return value.isoformat() if isinstance(value, date) else value


def _set(name: str, doc: Doc, value: Any) -> None:
    doc.user_data[_key(name)] = value


def register_extensions() -> None:
    for name in ("redacted", "replacements", "icd_codes"):
        if not Doc.has_extension(name):
            Doc.set_extension(name, getter=partial(_get, name), setter=partial(_set, name))
    if not Doc.has_extension("context"):
        Doc.set_extension("context", getter=_get_context, setter=set_context)
    if not Span.has_extension("phi_score"):
        # A span that someone else put in the group is taken as certain.
        Span.set_extension("phi_score", default=1.0)
