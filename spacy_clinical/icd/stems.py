"""Reduces the words of notes and of terms to the stems on which they are matched."""

import re
from functools import lru_cache

from ..text.tokenizer import find_tokens, plain

_STOP_WORDS = frozenset("of the and or in to with due for by on at as an from his her is was has s w".split())
_SAME_WORDS = {
    "right": "rt",
    "left": "lt",
    "bilateral": "bilat both bilaterally",
    "fracture": "fx broken",
    "history": "hx",
    "abdominal": "abd abdomen belly",
    "kidney": "renal",
    "liver": "hepatic",
    "cancer": "carcinoma malignancy adenocarcinoma malignant",
    "pain": "painful ache aching hurts",
    "exacerbation": "flare exac",
    "foot": "feet",
    "tooth": "teeth",
    "tear": "torn",
    "1": "i",
    "2": "ii",
    "3": "iii",
}
_CANONICAL = {variant: word for word, variants in _SAME_WORDS.items() for variant in variants.split()}
_SIDES = {"r": "right", "l": "left"}
_SUFFIX = re.compile(
    r"(?<=\w{4})(?:ically|ical|ions?|ive|ies|ias?|ics?|ous|ing|ity|als?|ed|es|us|um|is|ae|[aey]|(?<!s)s)$"
)
_PLURAL = re.compile(r"(?<=^\w{3})(?<![siua])s$")


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    """For a lower-case word. Stop words and punctuation give ""."""
    if word in _STOP_WORDS or not word[0].isalnum():
        return ""
    return _PLURAL.sub("", _SUFFIX.sub("", _CANONICAL.get(word, word)))


def stem_words(words: list[str]) -> list[str]:
    """One stem a word. A lone R or L is a side before a word, unless a number makes it litres."""
    return [
        _SIDES[word] if word in _SIDES and after.isalpha() and not before.isdigit() else stem(word)
        for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False)
    ]


def lower_words(text: str) -> list[str]:
    return [plain(token.text).lower() for token in find_tokens(text)]
