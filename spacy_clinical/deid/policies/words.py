"""The words of names, and the lists that stand-ins are drawn from."""

import json
from functools import cache
from pathlib import Path

import regex

from ...text.tokenizer import essence

# A line break after a hyphen, with a small letter after it, is a word that was split to fit.
NAME_WORD = regex.compile(r"\p{L}(?:[\p{L}\p{M}]|(?:'(?!s\b)|-\r?\n(?=\p{Ll}))\p{L})*")
_STATES = (
    "AL Alabama|AK Alaska|AZ Arizona|AR Arkansas|CA California|CO Colorado|CT Connecticut|DE Delaware|FL Florida|"
    "GA Georgia|HI Hawaii|ID Idaho|IL Illinois|IN Indiana|IA Iowa|KS Kansas|KY Kentucky|LA Louisiana|ME Maine|"
    "MD Maryland|MA Massachusetts|MI Michigan|MN Minnesota|MS Mississippi|MO Missouri|MT Montana|NE Nebraska|"
    "NV Nevada|NH New Hampshire|NJ New Jersey|NM New Mexico|NY New York|NC North Carolina|ND North Dakota|OH Ohio|"
    "OK Oklahoma|OR Oregon|PA Pennsylvania|RI Rhode Island|SC South Carolina|SD South Dakota|TN Tennessee|TX Texas|"
    "UT Utah|VT Vermont|VA Virginia|WA Washington|WV West Virginia|WI Wisconsin|WY Wyoming|DC District of Columbia|"
    "PR Puerto Rico"
)
# Each state's code and name.
STATES = [(state[:2], state[3:]) for state in _STATES.split("|")]
_SHORT_STATES = (
    "AL ala|AZ ariz|AR ark|CA calif|CO colo|CT conn|DE del|FL fla|IL ill|IN ind|KS kan|KS kans|MA mass|MI mich|"
    "MN minn|MS miss|MT mont|NE neb|NV nev|OK okla|OR ore|PA penn|TN tenn|TX tex|WA wash|WV wva|WI wis|WY wyo"
)
# By the essence of each way to write it.
STATE_OF = {essence(form): state for state in STATES for form in state}
STATE_OF |= {short[3:]: STATE_OF[short[:2].lower()] for short in _SHORT_STATES.split("|")}


@cache
def stand_ins() -> dict[str, list[str]]:
    """Surrogates are drawn by position, so any change to these lists changes them for every key."""
    return json.loads(Path(__file__).with_name("stand_ins.json").read_text(encoding="utf-8"))


@cache
def _given_names() -> dict[str, str]:
    """The `also_` lists are recognised and never drawn, since many of their names are words or places too."""
    lists = ("female", "male", "neutral", "also_female", "also_male")
    return {name.lower(): kind.removeprefix("also_") for kind in lists for name in stand_ins()[kind]}


def kind_of_name(word: str) -> str:
    """The list that a word belongs with. It depends on the word alone, so it is the same in every note."""
    return _given_names().get(essence(word), "surnames")


def initials_of(words: list[str]) -> list[str]:
    """With and without those of the middle names."""
    return ["".join(word[0] for word in named) for named in (words, [words[0], words[-1]])]
