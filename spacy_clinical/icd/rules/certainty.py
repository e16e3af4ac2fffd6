"""Refuses a code whose every mention is plainly denied, supposed, someone else's or over.

These cues must stand right beside the mention, so they are rarely wrong. Looser ones are left to the network.
"""

import re
from collections.abc import Mapping
from dataclasses import replace

from ...text.sections import SECTIONS
from ..finding import Finding, is_within
from ..note import MaskedNote
from ..proposals import Mention

_FILLERS = (
    r"(?:(?:evidence|signs?|symptoms?|findings?|history|hx|h / o|diagnosis|of|for|any|an?|the|known|acute|prior|have|"
    r"has|had|to|be|suggest|further|new|obvious|definite|clinical|significant|underlying|personal|active|current|"
    r"recent|early|mild|developing|recurrent|right|left|bilateral|been|ever|represents?) ){0,5}"
)
_NO_ITEM = "but|however|although|though|with|and|has|have|is|was|does|on|in|from|of|since|reports|endorses"
_ITEM = rf"(?:(?!(?:{_NO_ITEM}) )[a-z]+ ){{1,3}}"
_MORE_ITEMS = rf"(?:{_ITEM}(?:, )?(?:,|/|or|nor) ){{0,12}}"
_OR_ITEMS = rf"(?:(?:{_ITEM}, ){{0,12}}{_ITEM}(?:, )?(?:or|nor|/) )?"
_RELATIVE = (
    r"(?:grand)?(?:mother|father|parent)s?|mom|dad|sisters?|brothers?|siblings?|aunt|uncle|cousin|wife|husband|son|"
    r"daughter"
)
_END = r"(?= $| [.,;)]| (?:by|on|with|given|at|after|as)\b)"

# For each doubt, the words that end just before the mention, and those that start just after it.
_CUES = {
    "negated": (
        rf"(?:(?:denie[sd]|deny|negative for|neg for|no (?:evidence|signs?|history|hx) of) {_FILLERS}{_MORE_ITEMS}|"
        rf"(?:no|without|w / o|free of|absence of|neither|ruled out(?: for)?) {_FILLERS}{_OR_ITEMS}|"
        rf"(?:ruled out|excluded) {_MORE_ITEMS}{_ITEM}and |this is not |"
        rf"(?:not|never|n ' t) (?:have|had|has) ){_FILLERS}",
        rf"(?:[:?=-] (?:no|none|denies|denied|negative|absent)(?= $| [.,;])|"
        rf"(?:[-:,] )?(?:(?:is|was|were|are|has been|have been|now) )*(?:ruled out|excluded|unlikely){_END})",
    ),
    "hypothetical": (
        rf"(?:(?:if|should) (?:you|he|she|they|(?:the )?patient) (?:develops?|experiences?|notices?|gets?)|"
        rf"(?:watch|monitor|screen|screening|prophylaxis|vaccinated) (?:for|against)|risks? (?:of|for|include)|"
        rf"to (?:prevent|avoid)|prevention of|(?:can|could|may|might) (?:lead to|cause)|in case of) "
        rf"{_FILLERS}{_OR_ITEMS}",
        r"(?:prophylaxis|ppx|vaccine|vaccination|prevention)\b",
    ),
    "relative": (
        rf"(?:(?:family (?:history|hx)|fhx?) (?:of|:|is (?:significant|positive|notable) for)|(?:{_RELATIVE}) "
        rf"(?:also )?(?:has|had|have|died (?:of|from)|was diagnosed with|suffers from)) {_FILLERS}{_OR_ITEMS}",
        rf"(?:runs )?in (?:his|her|the|a|both) (?:{_RELATIVE}|family)\b",
    ),
    "past": (
        rf"(?:remote|childhood) (?:history|hx) of {_FILLERS}",
        r"(?:[,(] )?(?:as a child|in childhood|(?:\w+ )?years ago)(?: [,)])? (?:\w+ )?(?:resolved|cured)\b",
    ),
    "uncertain": (
        rf"(?:possibl[ey]|probabl[ey]|likely|suspect(?:ed)?|presum(?:ed|ptive)|questionable|r / o|rule - out|rule out|"
        rf"suspicio(?:n|us) (?:of|for)|concern(?:ing)? for|(?:consistent|compatible) with|can ?not exclude|"
        rf"working diagnosis(?: is| :)?|versus|vs(?: \.)?|(?<![a-z] )\?) (?:due to |secondary to )?{_FILLERS}",
        r"(?:(?:[-:,(] )?(?:is |are )?(?:suspected|likely|possible|probable)(?= $| [.;)])|"
        r"(?:is|are) (?:\w+ly )?(?:suspected|possible)(?! (?:to|due|secondary|from)\b)|"
        r"(?:can ?not be|(?:is )?not) (?:excluded|ruled out)|versus\b|vs\b)",
    ),
}
_PATTERNS = {name: (re.compile(rf"(?<= ){before}$"), re.compile(after)) for name, (before, after) in _CUES.items()}
_CUE_WORDS = frozenset("no not denies denied without negative possible probable likely suspected history risk".split())
# History, status and screening codes are about what the patient does not have now.
_NOT_CONDITIONS = "Z"
CODED_ONLY_IF_CONFIRMED = "B20 U07.1 A92.5 J09 J10 J12.82"
_FAMILY = SECTIONS.index("family")
_NEAR_THE_BEST = 0.12


def _doubt(mention: Mention, note: MaskedNote) -> str | None:
    words, sentence = note.words, note.sentences[mention.sentence]
    # A retrieved span may have taken in the cue itself.
    own = [at for at in mention.positions if not mention.missing or words[at] not in _CUE_WORDS] or mention.positions
    before = "".join(f" {word}" for word in words[sentence.start : min(own)]) + " "
    after = "".join(f"{word} " for word in words[max(own) + 1 : sentence.stop])
    for doubt, (ends_before, starts_after) in _PATTERNS.items():
        if ends_before.search(before) or starts_after.match(after):
            return doubt
    return "relative" if note.sections[mention.sentence] == _FAMILY and note.statuses[mention.anchor, -1] else None


def is_established(finding: Finding, note: MaskedNote) -> bool:
    """In a stay, what is still uncertain counts, unless a later sentence rules it out."""
    if not finding.mentions:
        return False
    least = max(mention.quality for mention in finding.mentions) - _NEAR_THE_BEST
    mentions = sorted({*finding.strongest[:1], *(each for each in finding.mentions if each.quality >= least)})
    doubts = [_doubt(mention, note) for mention in mentions]
    if finding.code.startswith(_NOT_CONDITIONS):
        return set(doubts) != {"negated"}
    if None in doubts:
        return True
    latest = [doubt for doubt in doubts if doubt in ("uncertain", "negated")][-1:]
    return latest == ["uncertain"] and note.visit.is_inpatient and not is_within(finding.code, CODED_ONLY_IF_CONFIRMED)


def without_what_is_denied(finding: Finding, note: MaskedNote, titles: Mapping[str, str]) -> Finding:
    """Two titles that differ only in "with" and "without" look alike to a network."""
    if not (claim := re.search(r"\bwith (\w+)", title := titles[finding.code])):
        return finding
    sentences = (note.sentences[mention.sentence] for mention in finding.strongest)
    text = " ".join(word for sentence in sentences for word in note.words[sentence.start : sentence.stop])
    if not re.search(rf"\b(?:without|no|w / o) {claim[1].lower()}\b", text):
        return finding
    code, denied = finding.code, title.replace(claim[0], f"without {claim[1]}", 1)
    siblings = (f"{code[:at]}{digit}{code[at + 1 :]}" for at in range(4, len(code)) for digit in range(10))
    return replace(finding, code=next((each for each in siblings if titles.get(each) == denied), code))
