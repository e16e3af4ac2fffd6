"""Finds the words of known names, in any case or order, without erasing ordinary words that are spelt the same."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise, permutations
from typing import NamedTuple

import numpy
import regex

from ...text.context import KnownValue, is_placeholder
from ...text.tokenizer import essence
from ..windows import Gap, TokenizedNote
from .typos import TypoIndex
from .vocabulary import PLAUSIBLE, TITLES, follows_name_cue, is_familiar, is_ordinary

_NOT_NAMES = TITLES | frozenset(
    "md rn np phd jr sr ii iii iv nmn nmi baby boy girl infant twin patient the of and".split()
)
_PARTICLES = frozenset("mc mac o de del la le da di du van von der den al el st".split())
_JOINERS = frozenset(",.-'^_/")
_MAX_GLUED_WORDS = 5
# What only a person does, and what a word with a capital is more often a person for doing.
_SPEAKS = frozenset("reports denies states says complains endorses".split())
_ACTS = frozenset("is was has had presents presented returns called came".split())


class _Hit(NamedTuple):
    """Tokens `first` to `last` spell a word of these names, by their numbers."""

    first: int
    last: int
    word: str
    names: frozenset[int]
    # False where only a neighbour from the same name can show that it is one.
    is_firm: bool


def _is_no_value(word: str) -> bool:
    return is_placeholder(word.title())


def _words(text: str) -> list[str]:
    words = [word for word in map(essence, regex.findall(r"[\p{L}\p{M}]+", text)) if word]
    named = [word for word in words if word not in _NOT_NAMES and not _is_no_value(word)]
    # Null is also a surname, and so it counts beside a real name.
    return [word for word in words if word not in _NOT_NAMES] if named else []


class KnownNames:
    def __init__(self, names: Sequence[KnownValue]) -> None:
        self._labels = [name.label for name in names]
        self._initials: list[set[str]] = []
        # Names of one word, as the columns of a first and a last name give, may be parts of one.
        self._parts: set[int] = set()
        owners: dict[str, set[int]] = defaultdict(set)
        # Two words run together, as in a login: such a form counts only if it is spelt exactly.
        glued: dict[str, set[int]] = defaultdict(set)
        for number, name in enumerate(names):
            words = _words(name.text)
            self._initials.append({word[0] for word in words})
            if len(words) == 1:
                self._parts.add(number)
            for word in words:
                if len(word) > 1 or not word.isascii():
                    owners[word].add(number)
            for left, right in permutations(words[:_MAX_GLUED_WORDS], 2):
                for form in (left + right, left[0] + right):
                    if len(form) > 4:
                        glued[form].add(number)
            if len(words) > 2:
                for part in (words, words[1:], words[:-1]):
                    glued["".join(part)].add(number)
        self._typos = TypoIndex(word for word in owners if not _is_no_value(word))
        self._owners = {word: frozenset(numbers) for word, numbers in owners.items()}
        self._glued = {word: frozenset(numbers) for word, numbers in glued.items()}

    def _hits(self, note: TokenizedNote, chances: numpy.ndarray) -> Iterator[_Hit]:
        slips = cache(self._typos.find)
        for index, written in enumerate(note.words):
            if not written[0].isalpha():
                continue
            word, is_plausible = essence(written), chances[index] >= PLAUSIBLE
            for last in _continuations(note, index):
                whole = essence("".join(note.words[index : last + 1]))
                if whole in self._owners and (not is_ordinary(whole) or is_plausible):
                    yield _Hit(index, last, whole, self._owners[whole], True)
            if word in self._owners:
                is_word = is_ordinary(word) and not _has_needless_capital(note, index)
                is_firm = (is_plausible or not (is_word or _is_abbreviation(note, index))) and not _is_no_value(word)
                yield _Hit(index, index, word, self._owners[word], is_firm or _is_person(note, index))
            elif word in self._glued and not is_familiar(word):
                yield _Hit(index, index, word, self._glued[word], True)
            elif near := slips(word):
                # Short words are all one slip from each other, and our list of familiar ones is far from whole.
                is_firm = not is_familiar(word) and (is_plausible or len(word) > (6 if written.islower() else 4))
                if is_firm or is_plausible or not is_familiar(word):
                    yield _Hit(index, index, near[0], self._owners[near[0]], is_firm)

    def find(self, note: TokenizedNote, chances: numpy.ndarray) -> Iterator[tuple[int, int, str | None]]:
        """YIELDS: first token, last token and label. Neighbours from one name are joined, with their initials."""
        if not self._owners:
            return
        hits = list(self._hits(note, chances))
        for hit in hits:
            if hit.is_firm:
                first, last = self._with_initials(note, hit)
                yield first, last, self._labels[min(hit.names)]
        for left, right in pairwise(hits):
            between = note.words[left.last + 1 : min(right.first, left.last + 6)]
            names = left.names & right.names
            if not names and left.names & self._parts and right.names & self._parts:
                names = left.names
            is_joined = len(between) < 5 and all(word in _JOINERS or _is_initial(word) for word in between)
            # A full stop after a whole word ends a sentence.
            is_joined = is_joined and between[:1] != ["."] and note.gaps[right.first] != Gap.PARAGRAPH
            if names and is_joined and left.word != right.word and not _is_subject_and_verb(note, left, right):
                yield left.first, right.last, self._labels[min(names)]

    def _with_initials(self, note: TokenizedNote, hit: _Hit) -> tuple[int, int]:
        def is_theirs(index: int) -> bool:
            word = note.words[index] if 0 <= index < len(note.words) else ""
            return _is_initial(word) and any(word.lower() in self._initials[name] for name in hit.names)

        before = hit.first - 1 - (hit.first > 1 and note.words[hit.first - 1] in ".'")
        return before if is_theirs(before) else hit.first, hit.last + is_theirs(hit.last + 1)


def _is_initial(word: str) -> bool:
    return len(word) == 1 and word.isupper()


def _is_subject_and_verb(note: TokenizedNote, left: _Hit, right: _Hit) -> bool:
    """As in "Turner will return": the name has a capital, and the ordinary word after it has none."""
    return not right.is_firm and note.words[left.first].istitle() and note.words[right.first].islower()


def _is_person(note: TokenizedNote, index: int) -> bool:
    after = [word.lower() for word in note.words[index + 1 : index + 4]] or [""]
    is_subject = after[0] in _SPEAKS or after == ["c", "/", "o"] or (after[0] in _ACTS and note.words[index].istitle())
    # "Nurse will call" has a title too.
    return is_subject or (note.words[index][0].isupper() and follows_name_cue(note.words, index))


def _is_abbreviation(note: TokenizedNote, index: int) -> bool:
    """As TIA is in "prior TIA", for a patient named Tia."""
    word = note.words[index]
    is_alone = any(each.islower() for each in note.words[max(0, index - 1) : index + 2])
    return word.isupper() and len(word) <= 3 and is_alone and is_familiar(word.lower())


def _has_needless_capital(note: TokenizedNote, index: int) -> bool:
    return index > 0 and note.words[index].istitle() and note.words[index - 1].islower() and note.gaps[index] < Gap.WIDE


def _continuations(note: TokenizedNote, index: int) -> Iterator[int]:
    """The tokens that may finish this one's word: after a line break, a hyphen, an inner capital or particles."""
    following = index + 1 + (note.words[index + 1 : index + 2] in (["-"], ["'"]))
    is_attached = following < len(note.words) and note.gaps[following] in (Gap.NONE, Gap.LINE)
    if is_attached and note.words[following][0].isalpha():
        yield following
    for following in range(index + 1, min(index + 3, len(note.words))):
        if note.words[following - 1].lower() not in _PARTICLES:
            break
        if note.words[following][0].isalpha():
            yield following
