"""Drops a code that another one makes needless, and flags the pairs that only a coder can settle."""

import re
from collections.abc import Mapping
from functools import cache
from itertools import combinations
from pathlib import Path

from ..editions import Edition
from ..finding import Finding, is_within
from ..note import MaskedNote

_VAGUE = re.compile(r"(?P<heading>[A-Y]\d\w\.\d??)(?:9|90|909)|(?P<depression>F32)\.A")
_SEPARATORS = frozenset(", ; and also plus".split())


@cache
def _symptoms() -> list[list[str]]:
    lines = Path(__file__).with_name("symptoms.tsv").read_text(encoding="utf-8").splitlines()
    return [line.split("\t") for line in lines if line and not line.startswith("#")]


def _is_on_other_side(title: str, other: str) -> bool:
    return {"right", "left"} == {
        side for side in ("right", "left") for each in (title, other) if side in each.lower().split()
    }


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
        match = _VAGUE.fullmatch(finding.code)
        if not match or "unspecified" not in titles[finding.code].lower():
            return False
        headings = ("F32", "F33") if match["depression"] else match["heading"]
        return any(other.code.startswith(headings) and other.code not in (finding.code, "F32.A") for other in findings)

    return [finding for finding in findings if not is_specified(finding)]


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

    kept: list[Finding] = []
    for finding in findings:
        if not any(_is_one_statement(other, finding, note) and exclude(other, finding) for other in kept):
            kept.append(finding)
    for first, second in combinations(kept, 2):
        if exclude(first, second):
            first.flags.append(f"excludes1:{second.code}")
            second.flags.append(f"excludes1:{first.code}")
    return kept
