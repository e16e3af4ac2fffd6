"""Runs the pipeline on a note, and keeps only what is safe to hand on."""

from collections import Counter
from contextlib import suppress
from datetime import date
from typing import Any

from ..deid.policies.key import Key
from ..text.context import ContextError, read_context
from ..text.offsets import to_redacted
from .errors import Failure, RunError
from .language import other_language
from .note import Note
from .pipeline import Pipeline, Recipe, Task


def derive_secret(policy: str, key_file: str | None, purpose: str) -> str | None:
    """From the surrogates' key, if the policy has one."""
    return "".join(f"{each:016x}" for each in Key(key_file).numbers(4, purpose)) if policy == "surrogate" else None


def make_entry(task: Task, note: Note, doc: Any, codes: list[dict[str, Any]]) -> dict[str, Any]:
    """doc: the note, redacted."""
    text, replacements = doc._.redacted, doc._.replacements

    def point(evidence: dict[str, int]) -> dict[str, Any]:
        start, end = to_redacted(evidence["start"], evidence["end"], replacements)
        return {"start": start, "end": end} | ({"text": text[start:end]} if task == Task.CODE else {})

    result: dict[str, Any] = {"id": note.id}
    if task != Task.CODE:
        result["text"] = text
    if task != Task.REDACT:
        result["codes"] = [code | {"evidence": [point(each) for each in code["evidence"]]} for code in codes]
    return {
        "result": result | dict(note.kept),
        "patient": read_context(note.context).patient,
        "subject": note.subject,
        "is_file": note.is_file,
        "labels": Counter(each["label"] for each in replacements),
        "replacements": replacements,
    }


class Processor(Pipeline):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        task, model, *_ = recipe
        if missing := self._needed() - self._names.keys():
            raise RunError(f"'{task}' needs a pipeline with {' and '.join(sorted(missing))}, and {model} has none.")
        if recipe.today:
            self.fix_today(recipe.today)

    def _needed(self) -> set[str]:
        return {"redactor"} if self.recipe.task == Task.REDACT else {"redactor", "icd_coder"}

    @property
    def policy(self) -> str:
        return self.settings()["redactor"]["policy"]

    def secret(self, purpose: str) -> str | None:
        return derive_secret(self.policy, self.settings()["redactor"]["key_file"], purpose)

    def fix_today(self, day: date) -> None:
        """So that a run gives the same results after midnight."""
        redactor = self.component("redactor")
        redactor.as_of = redactor.as_of or day
        self.recipe = self.recipe._replace(today=day)

    def refusal(self, note: Note) -> Failure | None:
        ours = self.nlp.lang or ""
        if self.recipe.any_language or not (other := other_language(note.text, ours, self.nlp.Defaults.stop_words)):
            return None
        cause = f'it seems to be in the language "{other}", and the pipeline reads "{ours}"'
        return Failure(note.where, f"{cause}. --any-language would let it through")

    def _together(self, notes: list[Note]) -> list[dict[str, Any]]:
        # The zone frees the notes' strings, so memory does not grow with the run.
        with self.nlp.memory_zone():
            docs = [self.make_doc(note.text, note.context) for note in notes]
            pairs = zip(notes, self.nlp.pipe(docs), strict=True)
            return [make_entry(self.recipe.task, note, doc, doc._.icd_codes) for note, doc in pairs]

    def __call__(self, note: Note) -> dict[str, Any] | Failure:
        """RETURNS: the note's entry, of which only "result" is for handing on."""
        try:
            return self.refusal(note) or self._together([note])[0]
        except ContextError as error:
            return Failure(note.where, str(error).removesuffix("."))
        except Exception as error:
            # The message is left out because another library's may quote the note.
            return Failure(note.where, f"the pipeline failed with {type(error).__name__}")

    def process(self, notes: list[Note]) -> list[dict[str, Any] | Failure]:
        """As a batch, which a GPU needs. If that fails, each note is tried alone."""
        with suppress(Exception):
            if len(notes) > 1 and not any(map(self.refusal, notes)):
                return [*self._together(notes)]
        return [*map(self, notes)]
