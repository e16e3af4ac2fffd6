"""A reviewer's corrections: a JSONL file to which each change adds a line. docs/review.md has the format."""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from operator import index, itemgetter
from pathlib import Path
from typing import Any

from ..text.decoding import open_text
from ..text.spans import Identifier, merge_overlaps

FORMAT_VERSION = 1
IDENTIFIERS, CODES = TASKS = ("identifiers", "codes")
_CODE_FIELDS = ("code", "system", "edition", "description")
_EDGES = re.compile(r"[^\W_](?:.*[^\W_])?", re.DOTALL)

Event = Mapping[str, Any]


class BadChange(ValueError):
    """Its message is safe to show."""


@dataclass(frozen=True)
class State:
    spans: tuple[Identifier, ...]
    # Suggested or added, by code.
    codes: Mapping[str, Mapping[str, Any]]
    # The pipeline's spans that the site's settings leave in the text.
    exempt: frozenset[Identifier]
    # Whether each code that was judged is right. None until the reviewer turns to the codes.
    verdicts: Mapping[str, bool] | None = None
    # The tasks for which the reviewer called the note done.
    done: frozenset[str] = frozenset()

    @property
    def undecided(self) -> list[str]:
        return [code for code in self.codes if code not in (self.verdicts or {})]

    @property
    def checked(self) -> frozenset[str]:
        """A note that is done with its codes untouched says nothing of them."""
        return self.done - {CODES} if self.verdicts is None or self.undecided else self.done

    @property
    def accepted(self) -> list[Mapping[str, Any]]:
        return [each for code, each in self.codes.items() if (self.verdicts or {}).get(code)]


def _span(start: Any, end: Any, label: Any, text: str) -> Identifier:
    if not (type(start) is type(end) is int and 0 <= start < end <= len(text)):
        raise BadChange("a span is empty or outside its note")
    if not isinstance(label, str) or label.split() != [label]:
        raise BadChange("a label must be one word")
    return Identifier(start, end, label)


def _cut_out(spans: list[Identifier], cut: Identifier, new: list[Identifier], text: str) -> None:
    """What lies outside the cut stays marked, so that no change uncovers more than the reviewer chose."""

    def rest(span: Identifier, start: int, end: int) -> list[Identifier]:
        return (
            [span._replace(start=words.start(), end=words.end())] if (words := _EDGES.search(text, start, end)) else []
        )

    first, last = bisect_right(spans, cut.start, key=itemgetter(1)), bisect_left(spans, cut.end, key=itemgetter(0))
    if first < last:
        new = [
            *rest(spans[first], spans[first].start, cut.start),
            *new,
            *rest(spans[last - 1], cut.end, spans[last - 1].end),
        ]
    spans[first:last] = new


def _changed(state: State, change: Event, text: str) -> State:
    match change["event"]:
        case "mark" | "unmark" as kind:
            spans, is_mark = [*state.spans], kind == "mark"
            cuts = [
                _span(each["start"], each["end"], each["label"] if is_mark else "-", text) for each in change["spans"]
            ]
            for cut in cuts:
                _cut_out(spans, cut, [cut] * is_mark, text)
            return replace(state, spans=tuple(spans), exempt=state.exempt.difference(cuts))
        case "accept" | "reject" as kind:
            if not set(change["codes"]) <= state.codes.keys():
                raise BadChange("it judges a code that the note does not have")
            return replace(
                state, verdicts={**(state.verdicts or {}), **dict.fromkeys(change["codes"], kind == "accept")}
            )
        case "add":
            code = {name: str(change[name]) for name in _CODE_FIELDS}
            added = {code["code"]: code | {"score": 1.0, "flags": ["added-by-reviewer"], "evidence": []}}
            codes = {**state.codes, **({} if code["code"] in state.codes else added)}
            return replace(state, codes=codes, verdicts={**(state.verdicts or {}), code["code"]: True})
        case "done" if set(change["tasks"]) <= set(TASKS):
            return replace(state, done=state.done | set(change["tasks"]))
    raise BadChange("its event is unknown")


class ReviewedNote:
    def __init__(self, opened: Event) -> None:
        self.id: str | int = opened["id"]
        self.text: str = opened["text"]
        self.patient: str | None = opened["patient"]
        self.context: dict[str, Any] = dict(opened["context"])
        if not isinstance(self.text, str):
            raise BadChange("its text is not a string")
        spans = {
            _span(each["start"], each["end"], each["label"], self.text)._replace(score=float(each["score"])): each
            for each in opened["spans"]
        }
        exempt = frozenset(span for span, given in spans.items() if given.get("exempt"))
        # Those that the pipeline gave several labels, so that no policy may keep them.
        self.mixed = frozenset(span for span, given in spans.items() if given.get("mixed"))
        self.has_coder = opened["codes"] is not None
        self.shown = self.state = State(
            tuple(merge_overlaps(spans)), {each["code"]: each for each in opened["codes"] or ()}, exempt
        )
        self.changes: list[Event] = []

    def after(self, change: Event) -> State:
        if change["event"] != "undo":
            return _changed(self.state, change, self.text)
        if not self.changes:
            raise BadChange("there is nothing to undo")
        state = self.shown
        for earlier in self.changes[:-1]:
            state = _changed(state, earlier, self.text)
        return state

    def apply(self, change: Event) -> None:
        self.state = self.after(change)
        if change["event"] == "undo":
            self.changes.pop()
        else:
            self.changes.append(change)


@dataclass
class Corrections:
    notes: dict[str | int, ReviewedNote] = field(default_factory=dict)
    # One for each time that a review was started.
    starts: list[Event] = field(default_factory=list)
    # Where the notes were read from.
    inputs: set[Path] = field(default_factory=set)

    def add(self, event: Event) -> None:
        if event["format_version"] > FORMAT_VERSION:
            raise BadChange("a later release wrote it. Upgrade en_clinical_icd_deid")
        if event["event"] == "start":
            sample = event["sample"] and {"ids": [*event["sample"]["ids"]]}
            self.starts.append({"notes": index(event["notes"]), "sample": sample, "pipeline": dict(event["pipeline"])})
            self.inputs.update(map(Path, event.get("inputs", ())))
        elif event["event"] == "open":
            if event["id"] in self.notes:
                raise BadChange("it opens a note a second time. Keep the files of separate reviews apart")
            self.notes[event["id"]] = ReviewedNote(event)
        elif event["id"] not in self.notes:
            raise BadChange("it changes a note that no earlier line opens")
        else:
            self.notes[event["id"]].apply(event)


def is_corrections(path: Path) -> bool:
    try:
        with path.open("rb") as stream:
            head = open_text(stream).read(4096)
    except (OSError, ValueError):
        return False
    return head.lstrip().startswith("{") and all(f'"{name}"' in head for name in ("format_version", "event"))


def read_corrections(path: Path) -> Corrections:
    """A last line that a crash cut short is passed over: its change was never shown as saved."""
    corrections = Corrections()
    with path.open("rb") as stream:
        for number, line in enumerate(open_text(stream), start=1):
            try:
                if line.strip():
                    corrections.add(json.loads(line))
            except json.JSONDecodeError:
                if line.endswith("\n"):
                    raise ValueError(f"{path}, line {number}: it is not JSON.") from None
            except BadChange as error:
                raise ValueError(f"{path}, line {number}: {error}.") from None
            except (KeyError, TypeError, ValueError, AttributeError, RecursionError):
                raise ValueError(f"{path}, line {number}: a field is missing or of the wrong type.") from None
    return corrections
