"""How a command ends when nothing can be done."""

from collections.abc import Iterator
from contextlib import contextmanager

import typer

from ..batch.entries import report
from ..batch.errors import RunError


@contextmanager
def stopping_on_errors() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        # Typer ends quietly when a reader such as `head` has had enough.
        raise
    except (RunError, OSError) as error:
        report(f"Error: {error}")
        raise typer.Exit(2) from None
    except Exception as error:
        # Its message may quote a note, and Python's own status, 1, would say that results were written.
        report(f"Error: the run failed with {type(error).__name__}.")
        raise typer.Exit(2) from None
