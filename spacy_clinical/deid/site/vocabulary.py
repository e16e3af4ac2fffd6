"""Tells ordinary words from names. `spacy project run list-words` writes words.txt from our training notes."""

from functools import cache
from pathlib import Path

TITLES = frozenset("dr drs mr mrs ms miss mx doctor prof nurse".split())


@cache
def _words() -> frozenset[str]:
    return frozenset(Path(__file__).with_name("words.txt").read_text(encoding="utf-8").split())


def is_ordinary(word: str) -> bool:
    """Whether clinicians write this lower-case word with no capital, as they do "will"."""
    return word in _words()


def is_familiar(word: str) -> bool:
    """Whether it is ordinary, or else a brand, an eponym or an abbreviation."""
    return word in _words() or word.title() in _words()
