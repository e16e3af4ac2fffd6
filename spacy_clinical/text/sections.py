"""Which part of a note each sentence is in."""

import re

from .tokenizer import Token

_HEADINGS = {
    "none": "",
    "assessment": (
        r"assessments?(?: ?(?:and|&|/) ?plan)?|a ?[/&] ?p|a|imp|impressions?(?: ?(?:and|&|/) ?\w+)?|dx|icd|"
        r"(?:[\w-]+ ){0,2}diagnos[ie]s|interpretation|medical decision making|mdm|(?:brief )?hospital course|"
        r"summary|conclusions?"
    ),
    "plan": r"plan|p|recommendations?|recs?|treatment|disposition|dispo|orders?",
    "complaint": r"cc|chief complaint|reason for \w+|indications?|clinical history|re",
    "present": r"hpi|history of (?:the )?present(?:ing)? \w+|(?:interval )?history|subjective|s|hx",
    "past": r"p[ms]hx?|(?:past )?(?:medical|surgical|psychiatric) (?:history|hx)|past history|problem(?: list|s)",
    "family": r"fhx?|fam(?:ily)? (?:medical )?(?:history|hx)",
    "social": r"shx?|soc(?:ial)?(?: history| hx)?|habits",
    "medications": r"(?:\w+ )?med(?:ication)?s",
    "allergies": r"allerg(?:y|ies)",
    "systems": r"ros|review of s(?:ystems|ymptoms)",
    "examination": r"pe|o|o/e|objective|(?:\w+ )?exam(?:ination)?|vitals?(?: signs)?|mse",
    "results": r"results?|labs?|laboratory(?: \w+)?|imaging|studies|data|findings",
    "instructions": r"(?:\w+ )?instructions|(?:return )?precautions|follow[- ]?up|patient (?:education|agreements)",
}
SECTIONS = tuple(_HEADINGS)
_HEADING = re.compile(
    r"[#*_=\- ]{0,6}(?:"
    + "|".join(f"(?P<{name}>{pattern})" for name, pattern in _HEADINGS.items() if pattern)
    + r")[*_ \t]{0,6}(?::[* \t]{0,6}(?P<alone>[\r\n])?|(?P<bare>[\r\n]))",
    re.IGNORECASE,
)
_BLANK_LINE = re.compile(r"\n[ \t\r]*\n")


def find_sections(text: str, tokens: list[Token], sentences: list[range]) -> list[int]:
    """Each sentence's index in `SECTIONS`."""
    sections = []
    current, ends_with_paragraph = "none", False
    for sentence in sentences:
        start = tokens[sentence.start].start
        if heading := _HEADING.match(text, start):
            current = next(name for name in SECTIONS[1:] if heading[name])
            # "FH: none" heads its own paragraph, but an assessment runs on over its list of problems.
            ends_with_paragraph = not (heading["alone"] or heading["bare"] or current == "assessment")
        elif ends_with_paragraph and _BLANK_LINE.search(text, tokens[sentence.start - 1].end, start):
            current = "none"
        sections.append(SECTIONS.index(current))
    return sections
