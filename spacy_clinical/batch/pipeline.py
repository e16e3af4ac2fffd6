"""A pipeline, loaded with the user's settings."""

import gc
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import date
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from .errors import RunError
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


class Pipeline:
    @_without_collecting()
    def __init__(self, recipe: Recipe) -> None:
        for name, size in _KERNEL_CACHES.items():
            os.environ.setdefault(name, size)
        # spaCy takes seconds to import, which neither `--help` nor a bad input should wait for.
        import spacy

        from ..text.extensions import register_extensions

        self.recipe = recipe
        task, model, options, *_ = recipe
        try:
            if recipe.gpu:
                from ..base.device import use_gpu

                use_gpu(0)
            self.nlp = spacy.load(model, exclude=["icd_coder"] if task == Task.REDACT else [], config=options.config())
        except Exception as error:
            how = " with these options" * (isinstance(error, ValueError) and options != Options())
            raise RunError(f"The pipeline {model} cannot be loaded{how}: {str(error).strip()}") from None
        register_extensions()
        self._names = {self.nlp.get_pipe_meta(name).factory: name for name in self.nlp.pipe_names}

    def component(self, factory: str) -> Any:
        """None if the pipeline has none."""
        return self.nlp.get_pipe(self._names[factory]) if factory in self._names else None

    def settings(self) -> dict[str, dict[str, Any]]:
        """Of each of our components, as they are in force."""
        settings = {
            factory: {key: each for key, each in self.nlp.get_pipe_config(name).items() if not isinstance(each, dict)}
            for factory, name in self._names.items()
            if factory in _COMPONENTS.values()
        }
        if "deid_tagger" in settings:
            settings["deid_tagger"]["sensitivity"] = self.component("deid_tagger").sensitivity
        return {factory: {k: v for k, v in each.items() if k != "factory"} for factory, each in settings.items()}

    def identity(self) -> dict[str, str]:
        meta, path = self.nlp.meta, self.nlp.path
        return {
            "name": f"{meta['lang']}_{meta['name']}",
            "version": meta["version"],
            "sha256": hash_files(path)[0] if path else "",
        }

    def editions(self) -> dict[str, str]:
        """Those of ICD-10-CM that a note's date may choose, each with its hash."""
        editions = getattr(coder.model, "editions", ()) if (coder := self.component("icd_coder")) else ()
        return {edition.name: edition.digest() for edition in editions}

    def make_doc(self, text: str, context: Mapping[str, Any]) -> Any:
        doc = self.nlp.make_doc(text)
        doc._.context = dict(context)
        return doc
