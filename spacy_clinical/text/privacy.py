"""Keeps the words of notes out of a saved pipeline.

spaCy interns every token that it sees and saves them all with the vocab. It has no hook for that step, and a
component added with `source=` never meets its new pipeline. So `Language.to_disk` and `Language.to_bytes` are
wrapped when one of our components is first made. A pipeline with none of them is saved as before.
"""

from collections.abc import Iterable
from functools import cache, wraps
from pathlib import Path

import srsly
from spacy.language import Language


class ReadsNotes:
    """Marks a component or tokenizer whose pipeline must be saved without the words that it has seen."""


def _is_guarded(nlp: Language, exclude: list[str]) -> bool:
    parts = [nlp.tokenizer, *(pipe for _, pipe in nlp.components)]
    return any(isinstance(part, ReadsNotes) for part in parts) and not {"vocab", "strings"} & set(exclude)


def _needed_strings(nlp: Language) -> list[str]:
    """The components' labels and the words of pretrained vectors. Components add their other strings on loading."""
    labels = {label for _, pipe in nlp.components for label in getattr(pipe, "labels", ()) if isinstance(label, str)}
    # The parser joins two labels for an arc that it had to lift.
    parts = {part for label in labels for part in label.split("||")}
    store = nlp.vocab.strings
    words = {store[key] for key in getattr(nlp.vocab.vectors, "key2row", ()) if key in store}
    return sorted(labels | parts | words)


@cache
def keep_notes_out_of_saves() -> None:
    plain_to_disk, plain_to_bytes = Language.to_disk, Language.to_bytes

    @wraps(plain_to_disk)
    def to_disk(self: Language, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        exclude = list(exclude)
        if not _is_guarded(self, exclude):
            return plain_to_disk(self, path, exclude=exclude)
        plain_to_disk(self, path, exclude=[*exclude, "strings"])
        srsly.write_json(Path(path, "vocab", "strings.json"), _needed_strings(self))

    @wraps(plain_to_bytes)
    def to_bytes(self: Language, *, exclude: Iterable[str] = ()) -> bytes:
        exclude = list(exclude)
        if not _is_guarded(self, exclude):
            return plain_to_bytes(self, exclude=exclude)
        parts = srsly.msgpack_loads(plain_to_bytes(self, exclude=[*exclude, "strings"]))
        vocab = {"strings": srsly.json_dumps(_needed_strings(self)), **srsly.msgpack_loads(parts["vocab"])}
        return srsly.msgpack_dumps(parts | {"vocab": srsly.msgpack_dumps(vocab)})

    Language.to_disk, Language.to_bytes = to_disk, to_bytes  # type: ignore[method-assign]
