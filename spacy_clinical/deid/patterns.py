"""A safety net under the network, for identifiers whose form alone gives them away.

No value is checked for validity: a mistyped SSN still identifies. Every repeat is bounded, so time is linear.
"""

import ipaddress
import re
from collections.abc import Iterator

from ..text.spans import Identifier

_DASH = "[-\u2010-\u2015\u2212]"
_OCTET = r"(?:25[0-5]|2[0-4]\d|1?\d?\d)"
_MONTH, _DAY = "(?:0?[1-9]|1[0-2])", r"(?:0?[1-9]|[12]\d|3[01])"
_YEAR = r"(?:19|2[01])\d\d"
_PATTERNS = [
    (label, re.compile(pattern, re.IGNORECASE))
    for label, pattern in [
        ("EMAIL", r"(?<![\w.+-])[\w.+-]{1,64}@(?:[\w-]{1,63}\.){1,6}[a-z]{2,24}\b"),
        # As it is dictated.
        ("EMAIL", r"\b(?:\w{1,40} dot ){0,4}\w{1,40} at (?:\w{1,40} dot ){1,4}(?:com|net|org|edu|gov)\b"),
        ("URL", r"\b(?:https?://|www\.)[^\s<>\"|^]{0,2000}[\w/]"),
        ("IPADDR", rf"(?<![\d.]){_OCTET}(?:\.{_OCTET}){{3}}(?!\.?\d)"),
        ("SSN", rf"(?<!\d)\d{{3}}{_DASH}\d\d{_DASH}\d{{4}}(?!\d)"),
        ("PHONE", rf"(?:\(\d{{3}}\) ?|(?<!\d)\d{{3}}(?:{_DASH}|\.))\d{{3}}(?:{_DASH}|\.)\d{{4}}(?!\d)"),
        # Without its country code, a number in this form may be a row of measurements.
        ("PHONE", r"\+1 ?\d{3} \d{3} \d{4}(?!\d)"),
        # No measurement has this many significant digits.
        ("IDNUM", r"(?<!\d)(?<!\b0\.)(?!\d{1,4}0{3,9}\b)\d{7,40}"),
        ("DATE", rf"(?<![\d/])(?:{_MONTH}(/|{_DASH}|\.){_DAY}\1|{_DAY}(/|{_DASH}|\.){_MONTH}\2){_YEAR}(?!\d)"),
        ("DATE", rf"(?<!\d){_YEAR}(/|{_DASH}){_MONTH}\1{_DAY}(?!\d)"),
    ]
]
_MAYBE_IPV6 = re.compile(r"(?<!\w)[0-9a-f]{1,4}(?::[0-9a-f]{0,4}){2,7}(?<!:)(?![\w:])", re.IGNORECASE)


def find_patterns(text: str) -> Iterator[Identifier]:
    for label, pattern in _PATTERNS:
        for match in pattern.finditer(text):
            yield Identifier(*match.span(), label)
    for match in _MAYBE_IPV6.finditer(text):
        if match[0].count(":") > 2:
            try:
                ipaddress.IPv6Address(match[0])
            except ValueError:
                continue
            yield Identifier(*match.span(), "IPADDR")
