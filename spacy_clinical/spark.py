"""Notes on Spark. This module is public: docs/spark.md describes it."""

from collections.abc import Sequence
from typing import Any

from .batch.cluster.frames import transform
from .batch.columns import Columns
from .batch.errors import RunError
from .batch.pipeline import DEFAULT_MODEL, Options, Recipe, Task
from .batch.results import Processor

__all__ = ["process_notes"]


def process_notes(
    notes: Any,
    command: str = "run",
    *,
    model: str = DEFAULT_MODEL,
    text_column: str = "text",
    id_column: str = "id",
    patient_column: str | None = None,
    date_column: str | None = None,
    birth_date_column: str | None = None,
    sex_column: str | None = None,
    setting_column: str | None = None,
    known_columns: Sequence[str] = (),
    keep_columns: Sequence[str] = (),
    any_language: bool = False,
    **settings: Any,
) -> Any:
    """A DataFrame with a row for each note: its `id`, its `text` and `codes` or else its `error`, and the kept columns.

    command: "run", "redact" or "code".
    settings: as the command's flags, such as `policy`, `key_file`, `profile` and `mode`.
    """
    if unknown := settings.keys() - set(Options._fields):
        raise ValueError(f"Unknown setting {min(unknown)!r}. Choose from: {', '.join(Options._fields)}.")
    if command not in list(Task):
        raise ValueError(f"Unknown command {command!r}. Choose from: {', '.join(Task)}.")
    known, keep = ([each] if isinstance(each, str) else list(each) for each in (known_columns, keep_columns))
    context = patient_column, date_column, birth_date_column, known, sex_column, setting_column
    columns = Columns(*context, text=text_column, id=id_column, keep=keep)
    try:
        processor = Processor(Recipe(Task(command), model, Options(**settings), any_language))
        return transform(notes, processor, columns)
    except RunError as error:
        raise ValueError(str(error)) from None
