"""A code on its way to being assigned."""

from collections.abc import Callable
from dataclasses import dataclass, field

from .proposals import Mention


@dataclass(eq=False)
class Finding:
    code: str
    score: float
    mentions: list[Mention]  # all, most promising first
    strongest: list[Mention]  # those that the network attended to
    extents: list[range]  # of the evidence's tokens
    flags: list[str] = field(default_factory=list)

    def joined(self, code: str, *others: "Finding") -> "Finding":
        """A code that rests on this finding and the others together."""
        parts = (self, *others)
        return Finding(
            code,
            min(part.score for part in parts),
            [mention for part in parts for mention in part.mentions],
            [mention for part in parts for mention in part.strongest],
            list(dict.fromkeys(extent for part in parts for extent in part.extents[:1])),
        )


def without_beaten(findings: list[Finding], is_beaten: Callable[[Finding, Finding], bool]) -> list[Finding]:
    """findings: likeliest first. is_beaten: whether one must give way to a likelier one that stays."""
    kept: list[Finding] = []
    for finding in findings:
        if not any(is_beaten(finding, other) for other in kept):
            kept.append(finding)
    return kept


def is_within(code: str, ranges: str) -> bool:
    """ranges: prefixes, or a first and a last one, as in "R05 J00-J06"."""
    return any(
        first <= code and code[: len(last or first)] <= (last or first)
        for first, _, last in (each.partition("-") for each in ranges.split())
    )
