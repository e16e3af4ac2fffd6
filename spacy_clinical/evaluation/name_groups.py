"""Recall of names by their origin, case and accents. Every group is tried in the same places of the same notes."""

import re
from collections.abc import Callable, Iterator
from random import Random
from typing import NamedTuple

from spacy.language import Language

from ..corpora.notes import LabelledNote
from ..deid.labels import NAME_LABELS
from ..deid.policies.words import kind_of_name
from ..deid.scorer import score_spans
from ..text.spans import Identifier, get_identifiers
from ..text.tokenizer import plain

_CONTEXT_WORDS = 14
_CASES: dict[str, Callable[[str], str]] = {"as written": str, "lower case": str.lower, "capitals": str.upper}
_CONTEXT = re.compile(rf"(?:\s*\S+){{0,{_CONTEXT_WORDS}}}")

# The given and family names of one origin.
Names = dict[str, list[str]]


class _Place(NamedTuple):
    before: str
    kinds: tuple[str, ...]
    after: str


def _places(notes: list[LabelledNote]) -> Iterator[_Place]:
    """Around each name of one or two plain words."""
    for note in notes:
        text = note.text
        for start, end, label, _ in note.identifiers:
            words = text[start:end].split(" ")
            if label in NAME_LABELS and len(words) <= 2 and all(w.isalpha() and w.istitle() for w in words):
                alone = "family" if kind_of_name(words[0]) == "surnames" else "given"
                before, after = _CONTEXT.match(text[:start][::-1]), _CONTEXT.match(text, end)
                assert before and after
                yield _Place(before[0][::-1], ("given", "family") if len(words) == 2 else (alone,), after[0])


def _recall(nlp: Language, places: list[_Place], names: list[str], recase: Callable[[str], str]) -> float:
    results = []
    for place, name in zip(places, names, strict=True):
        before, name, after = map(recase, (place.before, name, place.after))
        doc = nlp(before + name + after)
        results.append((doc.text, [Identifier(len(before), len(before + name), "NAME")], get_identifiers(doc)))
    return score_spans(results)["phi_word_r"]


def recall_by_group(
    nlp: Language, notes: list[LabelledNote], origins: dict[str, Names], most_places: int = 200
) -> dict[str, dict[str, float]]:
    """Word recall by group of names, then by the case of the whole excerpt, and with nothing before the name."""
    rng = Random(0)
    places = list(_places(notes))
    places = rng.sample(places, min(len(places), most_places))

    def draw(names: Names) -> list[str]:
        return [" ".join(rng.choice(names[kind]) for kind in place.kinds) for place in places]

    groups = {origin: draw(names) for origin, names in origins.items() if all(names.values())}
    accented = {
        kind: [name for names in origins.values() for name in names[kind] if not name.isascii()]
        for kind in ("given", "family")
    }
    if all(accented.values()):
        groups["With accents"] = draw(accented)
        groups["The same without"] = [" ".join(map(plain, name.split())) for name in groups["With accents"]]
    trials = {case: (places, recase) for case, recase in _CASES.items()}
    trials["nothing before"] = ([place._replace(before="") for place in places], str)
    return {
        group: {case: _recall(nlp, where, names, recase) for case, (where, recase) in trials.items()}
        for group, names in groups.items()
    }
