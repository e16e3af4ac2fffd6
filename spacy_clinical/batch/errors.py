"""What can go wrong in a run. No message holds text from a note."""

from typing import NamedTuple


class RunError(Exception):
    """Nothing can be done."""


class Failure(NamedTuple):
    """One file or record could not be done, and the run goes on."""

    where: str
    cause: str
