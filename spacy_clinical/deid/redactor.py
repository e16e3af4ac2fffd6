"""The `redactor` component."""

from datetime import date
from functools import partial
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from ..text.context import read_context, read_day
from ..text.extensions import PHI, context_of, register_extensions
from ..text.privacy import ReadsNotes, keep_notes_out_of_saves
from ..text.spans import Identifier, get_identifiers, get_mixed_starts
from .exemptions import get_exempt
from .policies.key import Key
from .policies.note import Note, Policy, mention_of
from .policies.numbered import numbered
from .policies.safe_harbor import safe_harbor
from .policies.simple import mask, tags
from .policies.surrogate import surrogate

_KEYLESS: dict[str, Policy] = {"tags": tags, "numbered": numbered, "mask": mask, "safe-harbor": safe_harbor}
_POLICIES = (*_KEYLESS, "surrogate")
_NO_EXEMPTIONS = "Under safe-harbor no label can be exempted. Remove `labels` from the settings file."


class Redactor(ReadsNotes):
    """Replaces the spans in `doc.spans["phi"]`, and writes `doc._.redacted` and `doc._.replacements`."""

    def __init__(
        self, name: str = "redactor", *, policy: str, key_file: str | None = None, as_of: str | None = None
    ) -> None:
        if policy not in _POLICIES:
            raise ValueError(f"Unknown policy {policy!r}. Choose from: {', '.join(_POLICIES)}.")
        register_extensions()
        keep_notes_out_of_saves()
        self.name = name
        self._policy = _KEYLESS.get(policy) or partial(surrogate, Key(key_file))
        if key_file and policy in _KEYLESS:
            # A key that was given in place of its file's name would be saved with the config.
            Key(key_file)
        self.as_of = read_day(as_of, "as_of")

    def refuse_exemptions(self) -> None:
        if self._policy is safe_harbor:
            raise ValueError(_NO_EXEMPTIONS)

    def __call__(self, doc: Doc) -> Doc:
        doc._.redacted = doc._.replacements = None
        if PHI not in doc.spans:
            # Passing the note on unchanged would look like a note with no identifiers.
            raise ValueError(
                f"'{self.name}' found no doc.spans[\"{PHI}\"]. Put deid_tagger, or a component that sets it, first."
            )
        if (exempt := get_exempt(doc)) is not None:
            self.refuse_exemptions()
        text = doc.text
        mentions = [mention_of(each, text) for each in get_identifiers(doc) if each[:2] not in (exempt or ())]
        note = Note(text, mentions, read_context(context_of(doc)), self.as_of or date.today())
        replacements = self._replace(note)
        mixed = get_mixed_starts(doc)
        # A span that is also part of something else is never let through on the strength of one label.
        changes = [
            (mention.identifier, mention.tag if new is None else new)
            for mention, new in zip(mentions, replacements, strict=True)
            if new is not None or mention.identifier.start in mixed
        ]
        doc._.redacted, doc._.replacements = _splice(text, changes)
        return doc

    def _replace(self, note: Note) -> list[str | None]:
        try:
            return self._policy(note)
        except Exception as error:
            kind = type(error).__name__
        # Raised out here, so that the first error, which may quote the note, is not attached.
        raise ValueError(f"'{self.name}' failed with {kind}, so the note has no redacted text.")


def _splice(text: str, changes: list[tuple[Identifier, str]]) -> tuple[str, list[dict[str, Any]]]:
    parts, replacements = [], []
    position = length = 0
    for identifier, replacement in changes:
        kept = text[position : identifier.start]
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
    return "".join([*parts, text[position:]]), replacements


@Language.factory(
    "redactor",
    requires=["doc.spans"],
    assigns=["doc._.redacted", "doc._.replacements"],
    default_config={"policy": "tags", "key_file": None, "as_of": None},
)
def make_redactor(
    nlp: Language, name: str, policy: str, key_file: str | None = None, as_of: str | None = None
) -> Redactor:
    """Create the redactor.

    policy: tags, numbered, mask, safe-harbor or surrogate. Shifted dates, as surrogate gives, do not meet Safe Harbor.
    key_file: the file of the surrogates' secret key. Without it the key is read from SPACY_CLINICAL_KEY.
    as_of: the day, as 2024-03-31, on which a birth date must not reveal an age over 89. The default is today.
    """
    redactor = Redactor(name, policy=policy, key_file=key_file, as_of=as_of)
    if any(getattr(component, "exempts_labels", False) is True for _, component in nlp.pipeline):
        redactor.refuse_exemptions()
    return redactor
