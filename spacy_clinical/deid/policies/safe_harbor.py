"""The `safe-harbor` policy, after 45 CFR 164.514(b)(2). Only what is read and found harmless stays."""

import re
from itertools import pairwise

from ...text.tokenizer import essence
from ..labels import NAME_LABELS
from .dates import OLDEST_KEPT_AGE, DateReader, years_old
from .note import Mention, Note
from .words import NAME_WORD, STATE_OF

_OLD = "[90 or older]"
_BETWEEN_STATES = re.compile(r",\s{0,3}| |,? (?:and|or) ", re.IGNORECASE)


def _age(mention: Mention, note: Note) -> str | None:
    if (age := years_old(mention, note)) is None:
        return mention.tag
    return _OLD if age > OLDEST_KEPT_AGE else None


def _year(mention: Mention, dates: DateReader, note: Note) -> str | None:
    ends = dates.read(mention)
    if any(dates.reveals_old_age(written, mention) for written in ends):
        return mention.tag if any(written.has_short_year for written in ends) else _OLD
    if not (years := [str(year) for written in ends if (year := written.year(note.as_of))]):
        return mention.tag
    kept = "-".join(dict.fromkeys(years))
    return None if kept == mention.text else kept


def _towns(note: Note) -> set[Mention]:
    """Those that are named like a state, as in "Indiana, PA". Three states in a row are a list."""
    runs: list[list[Mention]] = []
    for left, right in pairwise(each for each in note.mentions if each.label == "STATE"):
        if _BETWEEN_STATES.fullmatch(note.text, left.identifier.end, right.identifier.start):
            if not runs or runs[-1][-1] != left:
                runs.append([left])
            runs[-1].append(right)
    return {
        first
        for first, second, *rest in runs
        if len(first.text) > 2
        and (not rest or len(second.text) == 2)
        and not essence(note.text[first.identifier.end : second.identifier.start])
    }


def safe_harbor(note: Note) -> list[str | None]:
    dates, towns = DateReader(note), _towns(note)
    # A patient may be called Virginia.
    named = {
        essence(word)
        for mention in note.mentions
        if mention.label in NAME_LABELS
        for word in NAME_WORD.findall(mention.text)
        if len(word) > 2
    }

    def replace(mention: Mention) -> str | None:
        if mention.label == "AGE":
            return _age(mention, note)
        if mention.label == "DATE":
            return _year(mention, dates, note)
        if mention in towns:
            return "[CITY]"
        value = essence(mention.text)
        return None if mention.label == "STATE" and value in STATE_OF and value not in named else mention.tag

    return [replace(mention) for mention in note.mentions]
