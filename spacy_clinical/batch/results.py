"""Runs the pipeline on a note, and keeps only what is safe to hand on."""

from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from ..text.context import ContextError
from ..text.offsets import to_redacted
from .errors import Failure, RunError
from .readers import Note

DEFAULT_MODEL = "en_clinical_icd_deid"
_COMPONENTS = {
    **dict.fromkeys(("profile", "sensitivity", "settings"), "deid_tagger"),
    **dict.fromkeys(("policy", "key_file", "as_of"), "redactor"),
    **dict.fromkeys(("mode", "threshold", "top_k"), "icd_coder"),
}


class Task(StrEnum):
    RUN = "run"
    REDACT = "redact"
    CODE = "code"


class Options(NamedTuple):
    """The components' settings that the user gave. None leaves one as the pipeline has it."""

    profile: str | None = None
    sensitivity: float | None = None
    settings: Path | None = None
    policy: str | None = None
    key_file: Path | None = None
    as_of: str | None = None
    mode: str | None = None
    threshold: float | None = None
    top_k: int | None = None

    def config(self) -> dict[str, Any]:
        return {
            f"components.{_COMPONENTS[name]}.{name}": (str(value) if isinstance(value, Path) else value)
            for name, value in self._asdict().items()
            if value is not None
        }


class Processed(NamedTuple):
    result: dict[str, Any]
    details: dict[str, Any]


class Processor:
    def __init__(self, task: Task, model: str, options: Options) -> None:
        # spaCy takes seconds to import, which neither `--help` nor a bad input should wait for.
        import spacy

        self._task = task
        try:
            self._nlp = spacy.load(model, exclude=["icd_coder"] if task == Task.REDACT else [], config=options.config())
        except Exception as error:
            raise RunError(f"The pipeline {model} cannot be loaded: {str(error).strip()}") from None
        factories = {self._nlp.get_pipe_meta(name).factory for name in self._nlp.pipe_names}
        needed = {"redactor"} if task == Task.REDACT else {"redactor", "icd_coder"}
        if missing := needed - factories:
            raise RunError(f"'{task}' needs a pipeline with {' and '.join(sorted(missing))}, and {model} has none.")

    def __call__(self, note: Note) -> Processed | Failure:
        try:
            # The zone frees the note's strings, so memory does not grow with the run.
            with self._nlp.memory_zone():
                doc = self._nlp.make_doc(note.text)
                doc._.context = note.context
                doc = self._nlp(doc)
                return self._collect(note, doc._.redacted, doc._.replacements, doc._.icd_codes)
        except ContextError as error:
            return Failure(note.where, str(error).removesuffix("."))
        except Exception as error:
            # The message is left out because another library's may quote the note.
            return Failure(note.where, f"the pipeline failed with {type(error).__name__}")

    def _collect(
        self, note: Note, text: str, replacements: list[dict[str, Any]], codes: list[dict[str, Any]]
    ) -> Processed:
        def point(evidence: dict[str, int]) -> dict[str, Any]:
            start, end = to_redacted(evidence["start"], evidence["end"], replacements)
            return {"start": start, "end": end} | ({"text": text[start:end]} if self._task == Task.CODE else {})

        result: dict[str, Any] = {"id": note.id}
        if self._task != Task.CODE:
            result["text"] = text
        if self._task != Task.REDACT:
            result["codes"] = [code | {"evidence": [point(each) for each in code["evidence"]]} for code in codes]
        return Processed(result, {"id": note.id, "replacements": replacements})
