"""The `numbered` policy: one number in a note for each person or value."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import product

from ...text.tokenizer import essence
from ..labels import ID_LABELS, NAME_LABELS
from .dates import DateReader
from .note import Mention, Note
from .words import NAME_WORD, STATE_OF, initials_of, kind_of_name

_MAX_NAME_WORDS = 5
_TITLES = {"mr": "male", "mrs": "female", "ms": "female", "miss": "female"}
_TITLE = re.compile(rf"\b({'|'.join(_TITLES)})\.?\s*$", re.IGNORECASE)

# A name's words, sorted, so that `Smith, John` is `John Smith`.
_Name = tuple[str, ...]


def _short_forms(words: list[str]) -> Iterator[_Name]:
    """The name with any of its words left out or cut to an initial."""
    if len(words) > _MAX_NAME_WORDS:
        yield from (tuple(sorted(words)), *((word,) for word in words))
        return
    for choice in product(*(dict.fromkeys((word, word[0], "")) for word in words)):
        yield tuple(sorted(filter(None, choice)))
    yield from ((initials,) for initials in initials_of(words))


def _sex(note: Note, mention: Mention, words: list[str]) -> str | None:
    start = mention.identifier.start
    if title := _TITLE.search(note.text[max(0, start - 8) : start]):
        return _TITLES[title[1].lower()]
    kinds = {kind_of_name(word) for word in words} & {"female", "male"}
    return kinds.pop() if len(kinds) == 1 and len(words) > 1 else None


def _people(note: Note) -> dict[int, int]:
    """By the index of each name, that of its person's fullest mention. A short form joins the first that it fits."""
    names = {
        index: words
        for index, mention in enumerate(note.mentions)
        if mention.label in NAME_LABELS and (words := [*filter(None, map(essence, NAME_WORD.findall(mention.text)))])
    }
    # For each label and form, the first person of each sex who may be called that.
    called: dict[tuple[str, _Name], dict[str | None, int]] = defaultdict(dict)
    people = {}
    for index in sorted(names, key=lambda index: (-sum(len(word) > 1 for word in names[index]), -len(names[index]))):
        mention, words = note.mentions[index], names[index]
        sex = _sex(note, mention, words)
        fitting = called[mention.label, tuple(sorted(words))]
        if sex and len(words) == 1:
            people[index] = fitting.get(sex, fitting.get(None, index))
        else:
            people[index] = min(fitting.values(), default=index)
        if people[index] == index:
            for form in _short_forms(words):
                called[mention.label, form].setdefault(sex, index)
    return people


def numbered(note: Note) -> list[str | None]:
    people, dates = _people(note), DateReader(note)
    numbers: dict[str, dict[Hashable, int]] = defaultdict(dict)
    replacements: list[str | None] = []
    for index, mention in enumerate(note.mentions):
        value: Hashable = people.get(index, essence(mention.text))
        if mention.label == "DATE" and (written := dates.read(mention)):
            value = tuple(each.identity(note.as_of) for each in written)
        elif mention.label == "STATE":
            value = STATE_OF.get(essence(mention.text), value)
        elif mention.label in ("PHONE", "FAX"):
            value = re.sub(r"^1(?=\d{10})", "", essence(mention.text))
        elif mention.label in ID_LABELS:
            value = essence(mention.text).lstrip("0")
        known = numbers[mention.label]
        replacements.append(f"{mention.tag[:-1]}-{known.setdefault(value, len(known) + 1)}]")
    return replacements
