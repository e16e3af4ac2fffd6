"""Drops a code that another one makes needless, and flags the pairs that only a coder can settle."""

import re
from collections.abc import Mapping
from functools import cache
from itertools import combinations
from pathlib import Path

from ..editions import Edition
from ..finding import Finding, is_within, without_beaten
from ..note import MaskedNote

# A final 9 usually means "unspecified" among the codes of its heading. These have their kinds elsewhere.
_VAGUE = re.compile(r"([A-Y]\d\w\.\d??)(?:9|90|909)")
_KINDS = {
    "D64.9": "D50-D53 D55-D59 D61-D63 D64.0-D64.8",
    "F32.A": "F32.0-F32.9 F33 F31",
    "F43.10": "F43.11 F43.12",
    "G62.9": "G60 G61 G62.0-G62.8 E10.4 E11.4",
    "I48.91": "I48.0-I48.2",
    "I48.92": "I48.3 I48.4",
    "J18.9": "J12-J16 J18.0-J18.8 J69",
    "M19.90": "M15-M18 M19.0-M19.2",
    "M19.91": "M15-M18 M19.0",
    "N28.9": "N17-N19",
}
_CLEARLY_BETTER = 0.15
_AFTERCARE = "Z47.89 Z48.0"
_SEPARATORS = frozenset(", ; and also plus".split())


@cache
def _symptoms() -> list[list[str]]:
    lines = Path(__file__).with_name("symptoms.tsv").read_text(encoding="utf-8").splitlines()
    return [line.split("\t") for line in lines if line and not line.startswith("#")]


def _is_on_other_side(title: str, other: str) -> bool:
    return {"right", "left"} == {
        side for side in ("right", "left") for each in (title, other) if side in each.lower().split()
    }


def drop_lookalikes(findings: list[Finding]) -> list[Finding]:
    """A code that only resembles words which name a likelier one, as diseases of one site do. Likeliest first."""

    def resembles(finding: Finding, other: Finding) -> bool:
        return bool(finding.strongest) and all(
            mention.missing
            and any(
                mention.anchor in better.positions and better.quality > mention.quality + _CLEARLY_BETTER
                for better in other.mentions
            )
            for mention in finding.strongest
        )

    return without_beaten(findings, lambda one, other: one.mentions is not other.mentions and resembles(one, other))


def drop_symptoms(findings: list[Finding], titles: Mapping[str, str]) -> list[Finding]:
    """Those that routinely belong to a coded diagnosis."""

    def is_explained(symptom: Finding) -> bool:
        causes = " ".join(causes for symptoms, causes in _symptoms() if is_within(symptom.code, symptoms))
        return any(
            is_within(other.code, causes) and not _is_on_other_side(titles[symptom.code], titles[other.code])
            for other in findings
            if other is not symptom
        )

    return [finding for finding in findings if not is_explained(finding)]


def drop_vague(findings: list[Finding], titles: Mapping[str, str]) -> list[Finding]:
    """A disease of unspecified kind, where the note also gives its kind."""

    def is_specified(finding: Finding) -> bool:
        match = "unspecified" in titles[finding.code].lower() and _VAGUE.fullmatch(finding.code)
        kinds = _KINDS.get(finding.code) or (match[1] if match else "")
        return any(is_within(other.code, kinds) and other.code not in (finding.code, *_KINDS) for other in findings)

    return [finding for finding in findings if not is_specified(finding)]


def drop_aftercare(findings: list[Finding], titles: Mapping[str, str]) -> list[Finding]:
    """An injury's 7th character already says that the visit is for its aftercare."""
    if any("subsequent encounter" in titles[each.code] and each.code.startswith("S") for each in findings):
        return [finding for finding in findings if not is_within(finding.code, _AFTERCARE)]
    return findings


def _is_one_statement(first: Finding, second: Finding, note: MaskedNote) -> bool:
    for one, other in ((a, b) for a in first.strongest for b in second.strongest if a.sentence == b.sentence):
        between = note.words[min(one.extent.stop, other.extent.stop) : max(one.extent.start, other.extent.start)]
        if _SEPARATORS.isdisjoint(between):
            return True
    return False


def settle_exclusions(findings: list[Finding], note: MaskedNote, edition: Edition) -> list[Finding]:
    """Of an Excludes1 pair from one statement the likelier stays. findings: likeliest first."""

    def exclude(first: Finding, second: Finding) -> bool:
        # Two sides of one concept share their mentions.
        return first.mentions is not second.mentions and (
            edition.cites(first.code, "excludes1", second.code) or edition.cites(second.code, "excludes1", first.code)
        )

    kept = without_beaten(findings, lambda one, other: _is_one_statement(other, one, note) and exclude(other, one))
    for first, second in combinations(kept, 2):
        if exclude(first, second):
            first.flags.append(f"excludes1:{second.code}")
            second.flags.append(f"excludes1:{first.code}")
    return kept
