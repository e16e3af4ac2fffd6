"""Joins the notes that an export split over rows."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import pairwise

from ..columns import Join
from ..errors import Failure, RunError
from ..note import Note
from ..tally import Tally
from . import limits
from .markup import is_rtf

_JOINTS = {Join.NEWLINE: "\n", Join.SPACE: " ", Join.NOTHING: ""}
_SHORTEST_FIELD = 250


def _is_cut_at_a_width(lengths: list[int]) -> bool:
    """A database cuts wherever its field ends, even inside a name."""
    width = lengths[0]
    is_round = width % 50 == 0 or width.bit_count() == 1 or (width + 1).bit_count() == 1
    is_even = set(lengths[:-1]) == {width} and lengths[-1] <= width
    return is_even and width >= _SHORTEST_FIELD and (is_round or len(lengths) > 2)


def _joined_text(texts: list[str], join: Join | None) -> str:
    if join:
        return _JOINTS[join].join(texts)
    # A line end may have been two characters there.
    measures = ([len(text) + more * text.count("\n") for text in texts] for more in (0, 1))
    if is_rtf(texts[0]) or any(map(_is_cut_at_a_width, measures)):
        return "".join(texts)
    return texts[0] + "".join("\n" * (not a[-1:].isspace()) + b for a, b in pairwise(texts))


def _joined(parts: list[Note], join: Join | None) -> Note | Failure:
    where = parts[0].where
    parts = sorted(parts, key=lambda part: part.line or 0)
    lines = [part.line or 0 for part in parts]
    if lines[0] < 0:
        return Failure(where, "a row of this note could not be read, so the note was left out")
    if len(set(lines)) < len(lines):
        return Failure(where, "two rows of this note have the same line number")
    if len({str(part.context.get("patient")) for part in parts}) > 1:
        return Failure(where, "the rows with this id belong to different patients")
    context = dict(parts[0].context)
    if "known" in context:
        context["known"] = list({repr(each): each for part in parts for each in part.context["known"]}.values())
    text = _joined_text([part.text for part in parts], join)
    return parts[0]._replace(text=text, where=where, context=context, line=None)


def _join_neighbours(records: Iterable[Note | Failure], join: Join | None) -> Iterator[Note | Failure]:
    parts: list[Note] = []
    size = 0
    for record in records:
        if isinstance(record, Failure):
            yield record
            continue
        if parts and str(record.id) != str(parts[0].id):
            yield _joined(parts, join)
            parts, size = [], 0
        parts.append(record)
        _check_waiting(size := size + len(record.text))
    if parts:
        yield _joined(parts, join)


def _check_waiting(size: int) -> None:
    if size > limits.WAITING_CHARACTERS:
        raise RunError(
            f"Over {limits.WAITING_CHARACTERS:,} characters are waiting for the rest of their notes. "
            "Sort the export by its id."
        )


def join_rows(
    records: Iterable[Note | Failure], again: Iterable[Note | Failure] | None, join: Join | None
) -> Iterator[Note | Failure]:
    """In the order of their first rows.

    again: the same records, from which each note's rows are counted first. Without them its rows must be together.
    """
    if again is None:
        yield from _join_neighbours(records, join)
        return
    with closing(Tally()) as to_come:
        for record in again:
            if isinstance(record, Note):
                to_come.add(record.id)
        queue: deque[list[Note]] = deque()
        unfinished: dict[str, list[Note]] = {}
        size = 0
        for record in records:
            if isinstance(record, Failure):
                yield record
                continue
            if (name := str(record.id)) not in unfinished:
                queue.append(unfinished.setdefault(name, []))
            unfinished[name].append(record)
            # A part costs memory beyond its text.
            _check_waiting(size := size + len(record.text) + 200)
            if to_come.add(name, -1) <= 0:
                del unfinished[name]
            while queue and str(queue[0][0].id) not in unfinished:
                size -= sum(len(part.text) + 200 for part in queue[0])
                yield _joined(queue.popleft(), join)
        yield from (Failure(parts[0].where, "the input changed while it was read") for parts in queue)
