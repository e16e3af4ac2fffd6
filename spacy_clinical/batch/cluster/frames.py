"""From a DataFrame of notes to one of results, with no shuffle, so that Spark spills no note to disk."""

from collections.abc import Iterator
from datetime import date
from functools import cache, partial
from typing import Any, cast

from ..columns import Columns, find_field, plain_name
from ..errors import Failure, RunError, Unreadable
from ..note import Note
from ..pipeline import Recipe, Task
from ..provenance import pipeline_fingerprint
from ..pseudonyms import Pseudonyms, with_ids_known
from ..reading.header import Header, listing
from ..reading.markup import plain_text
from ..reading.parquet import rows_of
from ..reading.rows import Layout, Row
from ..results import Processor
from ..workers import processor_for, use_one_thread

_ROWS_AT_ONCE = 64
_OWN_COLUMNS = ("id", "text", "codes", "error")
# Only for the command, which takes them out again.
LABELS, CROSSWALK = "_labels", "_crosswalk"


def _schema(frame: Any, task: Task, columns: Columns, *, is_random: bool, for_command: bool) -> Any:
    from pyspark.sql.types import StringType, StructType

    quote = ", text: string" * (task == Task.CODE)
    names = "code: string, system: string, edition: string, description: string"
    code = f"{names}, score: double, flags: array<string>, evidence: array<struct<start: int, end: int{quote}>>"
    own = ["text string"] * (task != Task.CODE) + [f"codes array<struct<{code}>>"] * (task != Task.REDACT)
    own.append("error string")
    if for_command:
        crosswalk = "id: string, original_id: string, patient: string, original_patient: string"
        own += [f"{LABELS} array<struct<label: string, count: int>>", f"{CROSSWALK} struct<{crosswalk}>"]
    types = {field.name: field.dataType for field in frame.schema}
    schema = StructType().add("id", StringType() if is_random else types[find_field(types, columns.id or "")])
    for field in cast(StructType, StructType.fromDDL(", ".join(own))):
        schema.add(field)
    for name in columns.keep:
        schema.add(name, StringType() if is_random else types[find_field(types, name)])
    return schema


@cache
def _checked(recipe: Recipe, fingerprint: str) -> Processor:
    use_one_thread()
    processor = processor_for(recipe)
    if pipeline_fingerprint(processor) != fingerprint:
        raise RunError("This executor's model, editions, settings file or key differ from the driver's.")
    return processor


def _as_note(layout: Layout, fields: dict[str, Any]) -> Note | Failure:
    try:
        note = layout.note(Row("", "", fields))
        return note._replace(text=plain_text(note.text)) if note.id != "" else Failure("", "it has no id")
    except Unreadable as error:
        return Failure("", str(error))


def _result(fields: dict[str, Any], layout: Layout, processor: Processor, ids: Pseudonyms | None) -> dict[str, Any]:
    note = _as_note(layout, fields)
    entry = processor(with_ids_known(note, own=bool(ids))) if isinstance(note, Note) else note
    if isinstance(entry, Failure):
        failed = {"error": entry.cause}
        if not ids:
            return failed
        old = str(fields[find_field(fields, layout.id or "") or ""])
        return failed | {"id": ids.of("n", old), CROSSWALK: {"id": ids.of("n", old), "original_id": old}}
    if ids and isinstance(note, Note):
        ids.replace(entry, note)
        entry["result"] |= {name: str(value) for name in note.kept if (value := entry["result"][name]) is not None}
        entry["result"][CROSSWALK] = {name: str(value) for name, value in entry["crosswalk"].items()}
    return entry["result"] | {LABELS: [{"label": label, "count": n} for label, n in entry["labels"].items()]}


def _process_batches(
    batches: Iterator[Any], *, recipe: Recipe, fingerprint: str, columns: Columns, schema: Any, secret: str | None
) -> Iterator[Any]:
    processor = _checked(recipe, fingerprint)
    import pyarrow
    from pyspark.sql.pandas.types import to_arrow_schema

    types, ids = to_arrow_schema(schema), Pseudonyms(secret, columns) if secret else None
    for whole in batches:
        header = Header(whole.schema.names)
        layout = Layout([header.fields([])], columns, is_table=True)
        # These pass as they came, with their own types.
        copied = {} if ids else {"id": columns.id or "", **{name: name for name in columns.keep}}
        for batch in (whole.slice(start, _ROWS_AT_ONCE) for start in range(0, len(whole), _ROWS_AT_ONCE)):
            results = [_result(header.fields(cells), layout, processor, ids) for cells in rows_of(batch)]
            arrays = [
                batch.column(find_field(dict.fromkeys(batch.schema.names), copied[field.name]))
                if field.name in copied
                else pyarrow.array([result.get(field.name) for result in results], field.type)
                for field in types
            ]
            yield pyarrow.RecordBatch.from_arrays(arrays, names=types.names)


def transform(
    frame: Any, processor: Processor, columns: Columns, *, secret: str | None = None, for_command: bool = False
) -> Any:
    """columns: with `text` and `id` named. secret: from which to derive random ids."""
    names = dict.fromkeys(frame.columns)
    if absent := [name for name in columns.named if find_field(names, name) is None]:
        raise RunError(f'The notes have no column "{absent[0]}". {listing(names)}.')
    if taken := [name for name in columns.keep if plain_name(name) in (*_OWN_COLUMNS, plain_name(columns.text or ""))]:
        raise RunError(f'The column "{taken[0]}" cannot be kept: it holds the notes, or the results have its name.')
    if plain_name(columns.text or "") == plain_name(columns.id or ""):
        raise RunError("The column of the notes cannot be that of their ids.")
    processor.fix_today(date.today())
    schema = _schema(frame, processor.recipe.task, columns, is_random=bool(secret), for_command=for_command)
    used = dict.fromkeys(find_field(names, name) or "" for name in columns.named)
    recipe, fingerprint = processor.recipe.portable(), pipeline_fingerprint(processor)
    work = partial(
        _process_batches, recipe=recipe, fingerprint=fingerprint, columns=columns, schema=schema, secret=secret
    )
    return frame.select(*(f"`{name.replace('`', '``')}`" for name in used)).mapInArrow(work, schema)
