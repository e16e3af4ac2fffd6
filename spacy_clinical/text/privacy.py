"""Keeps the words of notes out of a saved pipeline.

spaCy interns every token that it sees and saves them all with the vocab. It has no hook for that step, so a
pipeline that creates one of our components gets its own `to_disk` and `to_bytes`. No class is changed.
"""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

import srsly
from spacy.language import Language


def keep_notes_out_of_saves(nlp: Language) -> None:
    vars(nlp).update(to_disk=partial(_to_disk, nlp), to_bytes=partial(_to_bytes, nlp))


def _needed_strings(nlp: Language) -> list[str]:
    """The components' labels and the words of pretrained vectors. Components add their other strings on loading."""
    labels = {label for _, pipe in nlp.components for label in getattr(pipe, "labels", ()) if isinstance(label, str)}
    # The parser joins two labels for an arc that it had to lift.
    parts = {part for label in labels for part in label.split("||")}
    store = nlp.vocab.strings
    words = {store[key] for key in getattr(nlp.vocab.vectors, "key2row", ()) if key in store}
    return sorted(labels | parts | words)


def _to_disk(nlp: Language, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
    exclude = list(exclude)
    type(nlp).to_disk(nlp, path, exclude=[*exclude, "strings"])
    if "vocab" not in exclude and "strings" not in exclude:
        srsly.write_json(Path(path, "vocab", "strings.json"), _needed_strings(nlp))


def _to_bytes(nlp: Language, *, exclude: Iterable[str] = ()) -> bytes:
    exclude = list(exclude)
    parts = srsly.msgpack_loads(type(nlp).to_bytes(nlp, exclude=[*exclude, "strings"]))
    if "vocab" not in exclude and "strings" not in exclude:
        vocab = srsly.msgpack_loads(parts["vocab"])
        parts["vocab"] = srsly.msgpack_dumps({"strings": srsly.json_dumps(_needed_strings(nlp)), **vocab})
    return srsly.msgpack_dumps(parts)
