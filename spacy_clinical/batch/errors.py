"""What can go wrong in a run. No message holds text from a note."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import NamedTuple


class RunError(Exception):
    """Nothing can be done."""


class Unreadable(Exception):
    """A file or a record cannot be read. The message is the cause, and is safe to show."""


class Failure(NamedTuple):
    """One file or record could not be done, and the run goes on."""

    where: str
    cause: str


@contextmanager
def reading_as(kind: str) -> Iterator[None]:
    """Around a library's reader, whose own errors may quote the file."""
    try:
        yield
    except Unreadable:
        raise
    except Exception as error:
        raise Unreadable(f"it is damaged, cut short or not {kind} ({type(error).__name__})") from None


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError:
        raise Unreadable(f"its format needs an extra. Run: pip install 'en_clinical_icd_deid[{extra}]'") from None
