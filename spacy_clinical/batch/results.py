"""Runs the pipeline on a note, and keeps only what is safe to hand on."""

import gc
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from ..deid.policies.key import Key
from ..text.context import ContextError, read_context
from ..text.offsets import to_redacted
from .errors import Failure, RunError
from .language import other_language
from .note import Note
from .sources import hash_files

DEFAULT_MODEL = "en_clinical_icd_deid"
# torch keeps a CPU kernel for each shape that it meets, by default 1,024 in each of two caches: hundreds of megabytes.
_KERNEL_CACHES = {"ONEDNN_PRIMITIVE_CACHE_CAPACITY": "128", "LRU_CACHE_CAPACITY": "16"}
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


class Recipe(NamedTuple):
    """All that another process needs to make the same `Processor`. It holds no secret."""

    task: Task
    model: str = DEFAULT_MODEL
    options: Options = Options()
    any_language: bool = False
    gpu: bool = False
    today: date | None = None

    def portable(self) -> "Recipe":
        """For a process with another working folder."""
        given = self.options._asdict()
        paths: dict[str, Any] = {name: Path(given[name]).absolute() for name in ("settings", "key_file") if given[name]}
        is_folder = Path(self.model).is_dir() and self.model != DEFAULT_MODEL
        model = str(Path(self.model).absolute()) if is_folder else self.model
        return self._replace(model=model, options=self.options._replace(**paths))


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Importing and loading make millions of objects and no garbage, and each collection would walk them all."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_collecting:
            gc.enable()


class Processor:
    @_without_collecting()
    def __init__(self, recipe: Recipe) -> None:
        for name, size in _KERNEL_CACHES.items():
            os.environ.setdefault(name, size)
        # spaCy takes seconds to import, which neither `--help` nor a bad input should wait for.
        import spacy

        self.recipe = recipe
        task, model, options, *_ = recipe
        try:
            if recipe.gpu:
                from ..base.device import use_gpu

                use_gpu(0)
            self._nlp = spacy.load(model, exclude=["icd_coder"] if task == Task.REDACT else [], config=options.config())
        except Exception as error:
            raise RunError(f"The pipeline {model} cannot be loaded: {str(error).strip()}") from None
        self._names = {self._nlp.get_pipe_meta(name).factory: name for name in self._nlp.pipe_names}
        needed = {"redactor"} if task == Task.REDACT else {"redactor", "icd_coder"}
        if missing := needed - self._names.keys():
            raise RunError(f"'{task}' needs a pipeline with {' and '.join(sorted(missing))}, and {model} has none.")
        if recipe.today:
            self.fix_today(recipe.today)

    def _component(self, factory: str) -> Any:
        return self._nlp.get_pipe(self._names[factory])

    def settings(self) -> dict[str, dict[str, Any]]:
        """Of each of our components, as they are in force."""
        settings = {
            factory: {key: each for key, each in self._nlp.get_pipe_config(name).items() if not isinstance(each, dict)}
            for factory, name in self._names.items()
            if factory in _COMPONENTS.values()
        }
        if "deid_tagger" in settings:
            settings["deid_tagger"]["sensitivity"] = self._component("deid_tagger").sensitivity
        return {factory: {k: v for k, v in each.items() if k != "factory"} for factory, each in settings.items()}

    @property
    def policy(self) -> str:
        return self.settings()["redactor"]["policy"]

    def identity(self) -> dict[str, str]:
        meta, path = self._nlp.meta, self._nlp.path
        return {
            "name": f"{meta['lang']}_{meta['name']}",
            "version": meta["version"],
            "sha256": hash_files(path)[0] if path else "",
        }

    def editions(self) -> dict[str, str]:
        """Those of ICD-10-CM that a note's date may choose, each with its hash."""
        editions = getattr(self._component("icd_coder").model, "editions", ()) if "icd_coder" in self._names else ()
        return {edition.name: edition.digest() for edition in editions}

    def secret(self, purpose: str) -> str | None:
        """Derived from the surrogates' key, if there is one."""
        if self.policy != "surrogate":
            return None
        return "".join(f"{each:016x}" for each in Key(self.settings()["redactor"]["key_file"]).numbers(4, purpose))

    def fix_today(self, day: date) -> None:
        """So that a run gives the same results after midnight."""
        redactor = self._component("redactor")
        redactor.as_of = redactor.as_of or day
        self.recipe = self.recipe._replace(today=day)

    def _refusal(self, note: Note) -> Failure | None:
        ours = self._nlp.lang or ""
        if self.recipe.any_language or not (other := other_language(note.text, ours, self._nlp.Defaults.stop_words)):
            return None
        cause = f'it seems to be in the language "{other}", and the pipeline reads "{ours}"'
        return Failure(note.where, f"{cause}. --any-language would let it through")

    def _together(self, notes: list[Note]) -> list[dict[str, Any]]:
        # The zone frees the notes' strings, so memory does not grow with the run.
        with self._nlp.memory_zone():
            docs = [self._nlp.make_doc(note.text) for note in notes]
            for doc, note in zip(docs, notes, strict=True):
                doc._.context = dict(note.context)
            pairs = zip(notes, self._nlp.pipe(docs), strict=True)
            return [self._collect(note, doc._.redacted, doc._.replacements, doc._.icd_codes) for note, doc in pairs]

    def __call__(self, note: Note) -> dict[str, Any] | Failure:
        """RETURNS: the note's entry, of which only "result" is for handing on."""
        try:
            return self._refusal(note) or self._together([note])[0]
        except ContextError as error:
            return Failure(note.where, str(error).removesuffix("."))
        except Exception as error:
            # The message is left out because another library's may quote the note.
            return Failure(note.where, f"the pipeline failed with {type(error).__name__}")

    def process(self, notes: list[Note]) -> list[dict[str, Any] | Failure]:
        """As a batch, which a GPU needs. If that fails, each note is tried alone."""
        with suppress(Exception):
            if len(notes) > 1 and not any(map(self._refusal, notes)):
                return [*self._together(notes)]
        return [*map(self, notes)]

    def _collect(
        self, note: Note, text: str, replacements: list[dict[str, Any]], codes: list[dict[str, Any]]
    ) -> dict[str, Any]:
        def point(evidence: dict[str, int]) -> dict[str, Any]:
            start, end = to_redacted(evidence["start"], evidence["end"], replacements)
            return {"start": start, "end": end} | ({"text": text[start:end]} if self.recipe.task == Task.CODE else {})

        result: dict[str, Any] = {"id": note.id}
        if self.recipe.task != Task.CODE:
            result["text"] = text
        if self.recipe.task != Task.REDACT:
            result["codes"] = [code | {"evidence": [point(each) for each in code["evidence"]]} for code in codes]
        return {
            "result": result | dict(note.kept),
            "patient": read_context(note.context).patient,
            "subject": note.subject,
            "is_file": note.is_file,
            "labels": Counter(each["label"] for each in replacements),
            "replacements": replacements,
        }
