"""Small numbers in words."""

import re

_UNITS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
).split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
_CARDINALS = {word: value for value, word in enumerate(_UNITS)} | {word: 20 + 10 * n for n, word in enumerate(_TENS)}
_DECADES = {"teens": 10} | {f"{word[:-1]}ies": _CARDINALS[word] for word in _TENS}
_FIRST_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth".split()
_LATER_ORDINALS = ["tenth", "eleventh", "twelfth", *(f"{word}th" for word in _UNITS[13:]), "twentieth"]
# From the first day of a month to the last.
ORDINALS = [*_FIRST_ORDINALS, *_LATER_ORDINALS, *(f"twenty-{w}" for w in _FIRST_ORDINALS), "thirtieth", "thirty-first"]

_QUALIFIER = r"(?:(?:early|mid|late|aged?)\W*)?"
_UNIT = r"(?:\W*(?:1/2|and a half|s|y|yo|y\W?o|yrs?|years?|old|[mf]))*\W*"
_AGE = re.compile(rf"{_QUALIFIER}(?:(\d{{1,3}})(?:\.\d{{1,2}})?|([a-z]+)(?:[\s-]+({'|'.join(_UNITS[1:10])}))?){_UNIT}")
_MAX_AGE_LENGTH = 40


def read_age(text: str) -> int | None:
    """The age in digits or words, a decade as its first year. None unless the whole text is one age."""
    text = text.strip().lower()
    if re.fullmatch(r"(?:(?:a|one)[\s-]+)?hundred[a-z\s-]*", text):
        return 100
    if len(text) > _MAX_AGE_LENGTH or not (match := _AGE.fullmatch(text)):
        return None
    digits, first, second = match.groups()
    if digits:
        return int(digits)
    if second:
        return _CARDINALS[first] + _CARDINALS[second] if first in _TENS else None
    return _CARDINALS.get(first, _DECADES.get(first))


def ordinal_suffix(day: int) -> str:
    return "th" if 10 < day < 14 else {1: "st", 2: "nd", 3: "rd"}.get(day % 10, "th")
