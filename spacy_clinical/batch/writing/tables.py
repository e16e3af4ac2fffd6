"""Results as CSV or Parquet, with a row for each note."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from types import ModuleType
from typing import Any, BinaryIO

from ..errors import import_extra
from .formats import as_cell

_ROWS_A_GROUP = 2000
_CHARACTERS_A_GROUP = 8_000_000


def _as_string(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value)
    # A file's name may not be valid Unicode.
    return text.encode(errors="replace").decode()


def _csv_line(cells: Iterable[Any]) -> str:
    line = io.StringIO()
    # All are quoted, for a spreadsheet that splits at semicolons would otherwise start a cell inside a note.
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow("" if c is None else as_cell(_as_string(c)) for c in cells)
    return line.getvalue()


def csv_lines(results: Iterable[dict[str, Any]]) -> Iterator[str]:
    for number, result in enumerate(results):
        if "codes" in result:
            codes = result["codes"]
            result = result | {"codes": " ".join(code["code"] for code in codes), "code_details": codes}
        if not number:
            yield _csv_line(result)
        yield _csv_line(result.values())


def _schema(arrow: ModuleType, result: dict[str, Any]) -> Any:
    quote = [] if "text" in result else [("text", arrow.string())]
    evidence = arrow.struct([("start", arrow.int32()), ("end", arrow.int32()), *quote])
    names = [(name, arrow.string()) for name in ("code", "system", "edition", "description")]
    rest = [("score", arrow.float64()), ("flags", arrow.list_(arrow.string())), ("evidence", arrow.list_(evidence))]
    codes = arrow.list_(arrow.struct([*names, *rest]))
    return arrow.schema([(name, codes if name == "codes" else arrow.string()) for name in result])


def _groups(results: Iterable[dict[str, Any]]) -> Iterator[list[dict[str, Any]]]:
    group, size = [], 0
    for result in results:
        group.append({name: v if name == "codes" or v is None else _as_string(v) for name, v in result.items()})
        size += len(result.get("text", ""))
        if len(group) >= _ROWS_A_GROUP or size >= _CHARACTERS_A_GROUP:
            yield group
            group, size = [], 0
    if group:
        yield group


def write_parquet(results: Iterable[dict[str, Any]], stream: BinaryIO) -> None:
    arrow, parquet = import_extra("pyarrow", "parquet"), import_extra("pyarrow.parquet", "parquet")
    groups = _groups(results)
    first = next(groups)
    schema = _schema(arrow, first[0])
    with parquet.ParquetWriter(stream, schema) as writer:
        writer.write_table(arrow.Table.from_pylist(first, schema))
        for group in groups:
            writer.write_table(arrow.Table.from_pylist(group, schema))
