"""Tells ordinary words from names. `spacy project run list-words` writes words.txt from our training notes."""

from functools import cache
from pathlib import Path

# Below this chance the network is sure that a word is no identifier.
PLAUSIBLE = 0.01
TITLES = frozenset("dr drs mr mrs ms miss mx doctor prof nurse".split())
RELATIVES = frozenset(
    "wife husband spouse partner mother father mom dad son daughter sister brother aunt uncle niece nephew cousin "
    "grandson granddaughter grandchild grandmother grandfather friend neighbor".split()
)
_NAME_CAPTIONS = frozenset("name surname patient pt guardian contact".split())


@cache
def _words() -> frozenset[str]:
    return frozenset(Path(__file__).with_name("words.txt").read_text(encoding="utf-8").split())


def is_ordinary(word: str) -> bool:
    """Whether clinicians write this lower-case word with no capital, as they do "will"."""
    return word in _words()


def is_familiar(word: str) -> bool:
    """Whether it is ordinary, or else a brand, an eponym or an abbreviation."""
    return word in _words() or word.title() in _words()


def follows_name_cue(words: list[str], index: int) -> bool:
    """Whether a title or a caption such as "Name:" comes before that word, or "daughter" before its capital."""
    *_, earlier, last = ["", "", *(word.lower() for word in words[max(0, index - 2) : index])]
    if last in (":", "-") and earlier in _NAME_CAPTIONS:
        return True
    is_relative = (earlier if last in (",", ":", "-", "(") else last) in RELATIVES
    return (earlier if last == "." else last) in TITLES or (is_relative and words[index].istitle())
