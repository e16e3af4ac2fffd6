"""Stand-in dates and ages for training text."""

import calendar
import re
from datetime import date, timedelta
from random import Random

from ..text.case import match_case
from ..text.numbers import ordinal_suffix

_FULL_FORMATS = (
    "{m}/{d}/{Y}|{m}/{d}/{y}|{mm}/{dd}/{Y}|{mm}/{dd}/{y}|{m}-{d}-{y}|{mm}-{dd}-{Y}|{Y}-{mm}-{dd}|{Y}/{mm}/{dd}|"
    "{m}.{d}.{y}|{dd}.{mm}.{Y}|{dd}/{mm}/{Y}|{B} {d}, {Y}|{B} {th}, {Y}|{b} {d}, {Y}|{b}. {d} {Y}|{b} {th} '{y}|"
    "{d} {B} {Y}|{dd}-{b}-{Y}|{dd}{b}{y}|{dd}{b}{Y}|{th} of {B} {Y}|{A}, {B} {d}, {Y}|{Y}{mm}{dd}|{B} {th} {Y}"
).split("|")
_DAY_FORMATS = "{m}/{d}|{m}/{d}|{mm}/{dd}|{B} {d}|{B} {th}|{b} {d}|{d} {b}|{a} {m}/{d}|{m}/{d}/{y}".split("|")
_PERIOD_FORMATS = "{Y}|{Y}|{B} {Y}|{B} of {Y}|{m}/{Y}|{mm}/{y}|'{y}|{b} '{y}|{b} {Y}|{B}".split("|")
_HOLIDAYS = (
    "Christmas|Christmas Eve|Thanksgiving|Easter|Halloween|Labor Day|Memorial Day|New Year's Eve|New Year's|Ramadan|"
    "Eid|Passover|Hanukkah|Yom Kippur|Rosh Hashanah|Diwali|Lent|Good Friday|Mother's Day|Father's Day|Veterans Day|"
    "Valentine's Day|Juneteenth|Mardi Gras|Lunar New Year|Independence Day|St. Patrick's Day|Xmas|MLK Day|Kwanzaa"
).split("|")
_WORD_GROUPS = [
    list(calendar.month_name[1:]),
    [*calendar.month_abbr[1:], "Sept"],
    list(calendar.day_name),
    [*calendar.day_abbr, "Tues", "Weds", "Thurs"],
    ["spring", "summer", "fall", "autumn", "winter"],
    "twenty thirty forty fifty sixty seventy eighty ninety".split(),
    "twenties thirties forties fifties sixties seventies eighties nineties".split(),
    "one two three four five six seven eight nine".split(),
    "eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen".split(),
]
_ALTERNATIVES = {word.lower(): group for group in _WORD_GROUPS for word in group}


def _ordinal(day: int) -> str:
    return f"{day}{ordinal_suffix(day)}"


def _year(rng: Random) -> int:
    # De-identified research corpora shift their dates into the future.
    return rng.choice([rng.randint(1920, 2030), *[rng.randint(1995, 2035)] * 4, rng.randint(2030, 2199)])


def _format(rng: Random, formats: list[str]) -> str:
    day = date(_year(rng), 1, 1) + timedelta(rng.randrange(365))
    names = {key: day.strftime(f"%{key}") for key in "YyBbAa"}
    return rng.choice(formats).format(
        **names, m=day.month, d=day.day, mm=f"{day.month:02}", dd=f"{day.day:02}", th=_ordinal(day.day)
    )


def _vary_part(part: str, rng: Random) -> str:
    if part.isalpha():
        group = _ALTERNATIVES.get(part.lower())
        return match_case(rng.choice(group), part) if group else part
    if not part.isdigit():
        return _ordinal(rng.randint(1, 31))
    if len(part) == 4 and 1900 < int(part) < 2100:
        return str(_year(rng))
    if len(part) > 2:
        return part
    new = rng.randint(1, 12 if int(part) <= 12 else 31 if int(part) <= 31 else 99)
    return f"{new:02}" if part[0] == "0" or int(part) > 12 else str(new)


def _vary(text: str, rng: Random) -> str:
    return re.sub(r"\d+(?:st|nd|rd|th)\b|\d+|[A-Za-z]+", lambda part: _vary_part(part[0], rng), text)


def another_date(text: str, rng: Random) -> str:
    """A date of about the same precision, in the same format or another."""
    if text.lower() in map(str.lower, _HOLIDAYS) or (text.isalpha() and rng.random() < 0.1):
        return match_case(rng.choice(_HOLIDAYS), text)
    if rng.random() < 0.35:
        if re.fullmatch(r"\d+[/.-]\d+[/.-]\d+|[A-Za-z]+ \d+, \d{4}", text):
            return _format(rng, _FULL_FORMATS)
        if re.fullmatch(r"\d\d?/\d\d?|[A-Za-z]+ \d\d?", text):
            return _format(rng, _DAY_FORMATS)
        if re.fullmatch(r"([A-Za-z]+ )?\d{4}", text):
            return _format(rng, _PERIOD_FORMATS)
    return _vary(text, rng)


def another_age(text: str, rng: Random) -> str:
    if not text.isdigit():
        return text if text[0].isdigit() else _vary(text, rng)
    if rng.random() < 0.04:
        return f"{rng.choice(_ALTERNATIVES['forty'])}-{rng.choice(_ALTERNATIVES['one'])}"
    return str(rng.randint(1, 19) if int(text) < 18 else rng.randint(18, 104))
