"""Coding order: the main diagnosis first, subject to the tabular list's instructions."""

from ...text.sections import SECTIONS
from ..editions import Edition
from ..finding import Finding, is_within
from ..note import MaskedNote

_CONCLUSIONS = {SECTIONS.index("assessment"), SECTIONS.index("plan")}
# External causes, organisms, and codes that only add to another.
_NEVER_FIRST = "V-Y B95-B97 R65.2 Z16 Z17 Z37 Z3A Z66 Z68 Z79 Z80-Z99"
_REASONS_FOR_A_VISIT = "Z00 Z01.4 Z01.81 Z08 Z09 Z38 Z47 Z48 Z51.0 Z51.1"


def _rank(finding: Finding, note: MaskedNote) -> tuple[int, bool, int]:
    """Clinicians put the main problem first in their assessment."""
    kind = 2 if is_within(finding.code, _NEVER_FIRST) else int(not is_within(finding.code, _REASONS_FOR_A_VISIT))
    least = max(mention.quality for mention in finding.mentions) - 0.1
    mentions = [*finding.strongest, *(mention for mention in finding.mentions if mention.quality >= least)]
    concluded = [mention for mention in mentions if note.sections[mention.sentence] in _CONCLUSIONS]
    # An assessment may open by reciting the history.
    current = [mention for mention in concluded if not note.statuses[mention.anchor].any()]
    return kind, not concluded, min(mention.extent.start for mention in current or concluded or finding.strongest)


def sequence(findings: list[Finding], note: MaskedNote, edition: Edition) -> list[Finding]:
    def must_precede(first: str, second: str) -> bool:
        return edition.cites(second, "codeFirst", first) or edition.cites(first, "useAdditionalCode", second)

    ranked = sorted(findings, key=lambda finding: _rank(finding, note))
    ordered: dict[Finding, None] = {}
    entered: set[Finding] = set()

    def place(finding: Finding) -> None:
        if finding not in entered:
            entered.add(finding)
            for other in ranked:
                # Where each cites the other, the note's order decides.
                if must_precede(other.code, finding.code) and not must_precede(finding.code, other.code):
                    place(other)
            ordered[finding] = None

    for finding in ranked:
        is_manifestation = "classified elsewhere" in edition.tables["descriptions"][finding.code]
        if is_manifestation and not any(must_precede(other.code, finding.code) for other in ranked):
            finding.flags.append("code-first")
        place(finding)
    return list(ordered)
