"""Finds the identifiers that the user named."""

import re
from collections.abc import Iterable, Iterator

import numpy

from ...text.context import KnownValue
from ...text.spans import Identifier
from ...text.tokenizer import essence
from ...text.visible import visible
from ..labels import NAME_LABELS
from ..windows import TokenizedNote
from .known_dates import KnownDates, read_known_date
from .known_names import KnownNames
from .typos import TypoIndex
from .vocabulary import PLAUSIBLE, is_ordinary

# With fewer characters, a slip would turn a number into some other number of the note.
_SHORTEST_WITH_SLIPS = 7
_MAX_RUN_CHARACTERS = 120
# A row of measurements, such as 120/80, 76, is one slip from some record number.
_MEASURING = frozenset("/,")


def _forms(text: str) -> set[str]:
    """A value as a note may give it: a number without its prefix, its zeros, or its country or area code."""
    text = re.sub(r"^(\d+)\.0$", r"\1", text)
    whole = essence(text)
    numbers = [*re.findall(r"\d+", text), *re.findall(r"^\D*(\d+)$", whole)]
    if re.fullmatch(r"1?\d{10}", whole):
        numbers += [whole[-10:], whole[-7:]]
    return {whole.lstrip("0") or whole, *(number.lstrip("0") for number in numbers if len(number.lstrip("0")) >= 5)}


def _default_label(text: str) -> str:
    if re.search(r"\S@\S", text):
        return "EMAIL"
    return "IDNUM" if any(map(str.isdigit, text)) else "PATIENT"


class KnownIdentifiers:
    """A name is matched word by word. Any other value is matched whole, whatever its spaces and punctuation."""

    def __init__(self, values: Iterable[KnownValue]) -> None:
        self._values: dict[str, KnownValue] = {}
        names, dates = [], []
        for text, label in values:
            text = visible(text).text
            if label in (None, "DATE") and (written := read_known_date(text)):
                dates.append(written)
                continue
            if (label or _default_label(text)) in NAME_LABELS:
                names.append(KnownValue(text, label))
            # A name with a number in the same field is both.
            elif label is None and re.search(r"[^\W\d_]{3}\W+\d|\d\W+[^\W\d_]{3}", text) and "@" not in text:
                names.append(KnownValue(" ".join(re.findall(r"[^\W\d_]{4,}", text)), label))
            if (label or _default_label(text)) not in NAME_LABELS or any(map(str.isdigit, text)):
                self._values |= dict.fromkeys(_forms(text), KnownValue(text, label))
        self._names = KnownNames(names)
        self._dates = KnownDates(dates)
        self._typos = TypoIndex(form for form in self._values if len(form) >= _SHORTEST_WITH_SLIPS)
        self._lengths = {len(form) + slip for form in self._values for slip in (-1, 0, 1)}
        self._longest = min(max(self._lengths, default=0), _MAX_RUN_CHARACTERS)

    def find(self, note: TokenizedNote, chances: numpy.ndarray) -> Iterator[tuple[Identifier, bool]]:
        """chances: each token's, of being in an identifier. YIELDS: each, and whether the user gave its label."""
        for first, last, label in self._names.find(note, chances):
            yield Identifier(note.tokens[first].start, note.tokens[last].end, label or "PATIENT"), bool(label)
        for first, last in self._dates.find(note):
            yield Identifier(note.tokens[first].start, note.tokens[last].end, "DATE"), True
        for first, last, (text, label) in self._find_values(note) if self._values else ():
            word = note.words[first]
            # A town called Reading does not erase "BP reading", nor "leading".
            is_word = first == last and word.islower() and is_ordinary(word)
            if is_word and word != text and chances[first] < PLAUSIBLE:
                continue
            yield (
                Identifier(note.tokens[first].start, note.tokens[last].end, label or _default_label(text)),
                bool(label),
            )

    def _find_values(self, note: TokenizedNote) -> Iterator[tuple[int, int, KnownValue]]:
        words = [(index, essence(word)) for index, word in enumerate(note.words) if word[0].isalnum()]
        exact, slipped = [], []
        for position, (first, _) in enumerate(words):
            run = ""
            for last, word in words[position : position + self._longest]:
                run = (run + word).lstrip("0")
                if len(run) > self._longest:
                    break
                if run in self._values:
                    exact.append((first, last, self._values[run]))
                elif (
                    len(run) in self._lengths
                    and _MEASURING.isdisjoint(note.words[first:last])
                    and (near := self._typos.find(run))
                ):
                    slipped.append((first, last, self._values[near[0]]))
                if not run and last > first:
                    break
        # An exact match is also one slip from itself with the next digit, or without its last.
        matched = {index for first, last, _ in exact for index in range(first, last + 1)}
        yield from exact
        yield from (each for each in slipped if matched.isdisjoint(range(each[0], each[1] + 1)))
