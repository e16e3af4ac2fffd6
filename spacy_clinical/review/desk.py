"""What the page asks for and changes. It knows a note by its key, a number, so no id is ever in a URL."""

import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from ..batch.note import Note
from ..batch.reading.optional_columns import patient_in
from ..batch.reading.rows import as_data
from ..batch.results import Processor
from ..corpora.corrections import CODES, IDENTIFIERS, BadChange, Event, ReviewedNote
from ..deid.labels import I2B2_LABELS
from ..icd.terminology import Terminology
from .colours import hue_of
from .inspection import Inspection, Inspector
from .log import Log
from .meanings import MEANINGS
from .ranking import Ranking
from .redaction import redact
from .search import CodeSearch

_NOTES_REMEMBERED = 32
_RUNNERS_UP = 8
_TASK_OF = {"mark": IDENTIFIERS, "unmark": IDENTIFIERS, "accept": CODES, "reject": CODES, "add": CODES}


class Desk:
    def __init__(
        self,
        notes: Sequence[Note],
        processor: Processor,
        inspector: Inspector,
        log: Log,
        *,
        tasks: Sequence[str],
        ranking: Ranking | None,
    ) -> None:
        """ranking: None keeps the order of a sample."""
        self._notes, self._log, self._tasks, self._ranking = notes, log, tasks, ranking
        self._tagger, self._redactor, self._coder = map(processor.component, ("deid_tagger", "redactor", "icd_coder"))
        self._policy = processor.policy
        self._inspect = lru_cache(_NOTES_REMEMBERED)(lambda key: inspector(notes[key]))
        self._searches: dict[str, CodeSearch] = {}
        self._visited: set[int] = set()
        self._changing, self._indexing = threading.Lock(), threading.Lock()

    def __len__(self) -> int:
        return len(self._notes)

    def _status(self, key: int) -> str:
        if not (note := self._log.corrections.notes.get(self._notes[key].id)):
            return "new"
        if self._tasks[0] in note.state.checked:
            return "done"
        return "started" if any(map(self._is_ours, note.changes)) else "new"

    def progress(self) -> str:
        return f"Notes done: {sum(self._status(key) == 'done' for key in range(len(self))):,} of {len(self):,}."

    def _order(self) -> Sequence[int]:
        return self._ranking.order() if self._ranking else range(len(self))

    def overview(self) -> dict[str, Any]:
        """It starts with a note that was left unfinished, if there is one."""
        statuses = [*map(self._status, range(len(self)))]
        order = self._order()
        labels = getattr(self._tagger, "labels", I2B2_LABELS)
        return {
            "ids": [str(note.id) for note in self._notes],
            "statuses": statuses,
            "first": min(order, key=lambda key: ("started", "new", "done").index(statuses[key])),
            "hues": {label: hue_of(label) for label in labels},
            "meanings": MEANINGS,
            "tasks": self._tasks,
            "reviewer": self._log.reviewer,
            "policy": self._policy,
            "is_sample": not self._ranking,
        } | self.queue()

    def queue(self) -> dict[str, Any]:
        ranked = len(self._ranking.scores) if self._ranking else len(self)
        return {"order": [*self._order()], "ranked": ranked}

    def _following(self) -> int | None:
        """The next unfinished note. Those that the reviewer passed over come last."""
        unfinished = [key for key in self._order() if self._status(key) != "done"]
        return min(unfinished, key=self._visited.__contains__, default=None)

    def _opening(self, key: int) -> Event:
        note, inspection = self._notes[key], self._inspect(key)
        return {
            "event": "open",
            "id": note.id,
            "patient": patient_in(note),
            "context": as_data(note.context),
            "text": note.text,
            "spans": inspection.spans,
            "codes": inspection.codes,
        }

    def _reviewed(self, key: int) -> ReviewedNote:
        return self._log.corrections.notes.get(self._notes[key].id) or ReviewedNote(self._opening(key))

    def _view(self, key: int) -> dict[str, Any]:
        note = self._reviewed(key)
        state, doc = note.state, redact(note, self._redactor, self._policy)
        return {
            "key": key,
            "status": self._status(key),
            "spans": [span._asdict() | {"hue": hue_of(span.label)} for span in state.spans],
            "redacted": doc._.redacted,
            "replacements": [each | {"hue": hue_of(each["label"])} for each in doc._.replacements],
            "codes": [{**each, "verdict": (state.verdicts or {}).get(code)} for code, each in state.codes.items()],
            "codes_judged": state.verdicts is not None and not state.undecided,
            "can_undo": bool(note.changes) and self._is_ours(note.changes[-1]),
        }

    def open(self, key: int) -> dict[str, Any]:
        self._visited.add(key)
        inspection: Inspection = self._inspect(key)
        shown = {"text": self._notes[key].text, "doubts": inspection.doubts, "attention": inspection.attention}
        return self._view(key) | shown

    def _search(self, key: int) -> CodeSearch:
        """In the edition of the note's date."""
        terminology: Terminology | None = self._inspect(key).terminology
        if not terminology:
            raise BadChange("this pipeline has no coder")
        with self._indexing:
            if terminology.edition not in self._searches:
                phrasings = self._coder.model.attrs.get("phrasings", {})
                self._searches[terminology.edition] = CodeSearch(terminology, phrasings, self._coder.labels)
        return self._searches[terminology.edition]

    def find_codes(self, key: int, query: str) -> list[dict[str, str]]:
        """With no query, those that the coder weighed and left out."""
        search, listed = self._search(key), self._reviewed(key).state.codes
        others = [code for code in self._inspect(key).runners_up if code in search and code not in listed]
        return [*map(search.describe, search.find(query) if query.strip() else others[:_RUNNERS_UP])]

    def _is_ours(self, change: Event) -> bool:
        """A coder may not change what a privacy officer did, nor undo it."""
        tasks = change.get("tasks") or [_TASK_OF.get(change["event"], self._tasks[0])]
        return set(tasks) <= set(self._tasks)

    def _fields(self, key: int, asked: Event, note: ReviewedNote) -> dict[str, Any]:
        """What is stored of the change that the page asked for."""
        state = note.state
        if not self._is_ours(note.changes[-1] if asked["event"] == "undo" and note.changes else asked):
            raise BadChange(f"this review is of {self._tasks[0]} alone")
        match asked["event"]:
            case "mark" | "unmark":
                names = ("start", "end", *["label"] * (asked["event"] == "mark"))
                return {"spans": [{name: span[name] for name in names} for span in asked["spans"]]}
            case "accept" | "reject":
                return {"codes": [*asked["codes"]]}
            case "add":
                if asked["code"] not in (search := self._search(key)):
                    raise BadChange("that is no billable code")
                return {**search.describe(asked["code"])}
            case "done":
                is_begun, is_needed = state.verdicts is not None, self._tasks[0] == CODES
                if CODES in self._tasks and ((is_begun and state.undecided) or (is_needed and not is_begun)):
                    raise BadChange("accept or reject each code first. Shift+A accepts the rest")
                return {"tasks": self._tasks}
        return {}

    def change(self, key: int, asked: Event) -> dict[str, Any]:
        """Raises `BadChange`, or `OSError` if it cannot be saved. Either way nothing has changed."""
        with self._changing:
            note = self._reviewed(key)
            try:
                event = {"event": asked["event"], "id": note.id, **self._fields(key, asked, note)}
                note.after(event)
            except (KeyError, TypeError):
                raise BadChange("a field is missing or of the wrong type") from None
            self._log.append(*([] if note.id in self._log.corrections.notes else [self._opening(key)]), event)
            return self._view(key) | ({"following": self._following()} if event["event"] == "done" else {})
