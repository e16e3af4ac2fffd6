"""The `redactor` component."""

from collections.abc import Callable

from spacy.language import Language
from spacy.tokens import Doc

from ..text.extensions import PHI, register_extensions
from ..text.privacy import ReadsNotes, keep_notes_out_of_saves
from ..text.spans import Identifier, get_identifiers


def _tag(identifier: Identifier) -> str:
    return f"[{identifier.label or 'PHI'}]"


_POLICIES: dict[str, Callable[[Identifier], str]] = {"tags": _tag}


class Redactor(ReadsNotes):
    """Replaces the spans in `doc.spans["phi"]`, and writes `doc._.redacted` and `doc._.replacements`."""

    def __init__(self, name: str = "redactor", *, policy: str) -> None:
        if policy not in _POLICIES:
            raise ValueError(f"Unknown policy {policy!r}. Choose from: {', '.join(_POLICIES)}.")
        register_extensions()
        keep_notes_out_of_saves()
        self.name = name
        self._replace = _POLICIES[policy]

    def __call__(self, doc: Doc) -> Doc:
        doc._.redacted = doc._.replacements = None
        if PHI not in doc.spans:
            # Passing the note on unchanged would look like a note with no identifiers.
            raise ValueError(
                f"'{self.name}' found no doc.spans[\"{PHI}\"]. Put deid_tagger, or a component that sets it, first."
            )
        text = doc.text
        parts, replacements = [], []
        position = length = 0
        for identifier in get_identifiers(doc):
            kept, replacement = text[position : identifier.start], self._replace(identifier)
            parts += [kept, replacement]
            length += len(kept) + len(replacement)
            position = identifier.end
            replacements.append(
                {
                    "label": identifier.label,
                    "score": identifier.score,
                    "start": identifier.start,
                    "end": identifier.end,
                    "redacted_start": length - len(replacement),
                    "redacted_end": length,
                }
            )
        doc._.redacted = "".join([*parts, text[position:]])
        doc._.replacements = replacements
        return doc


@Language.factory(
    "redactor",
    requires=["doc.spans"],
    assigns=["doc._.redacted", "doc._.replacements"],
    default_config={"policy": "tags"},
)
def make_redactor(nlp: Language, name: str, policy: str) -> Redactor:
    return Redactor(name, policy=policy)
