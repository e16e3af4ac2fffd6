"""Conditions that the classification joins in one code, even when a note states them apart."""

import re
from collections.abc import Container, Iterator
from functools import cache
from typing import NamedTuple

from ..finding import Finding, is_within
from ..note import MaskedNote


class _Combination(NamedTuple):
    base: str
    partners: str  # as ranges
    code: str
    # Where the partner is reported too, the code to add if none is. Otherwise the combination replaces it.
    additional: str | None = None
    keeps_partner: bool = False
    # If the partner's words must say more than its code does.
    wording: str = ""


def _diabetes() -> Iterator[_Combination]:
    for kind in ("E08", "E09", "E10", "E11", "E13"):
        base = f"{kind}.9"
        yield _Combination(base, "N18", f"{kind}.22", "N18.9", True)
        yield _Combination(base, "G62.9", f"{kind}.42", wording="poly|periph")
        yield _Combination(base, "G62.9", f"{kind}.40")
        yield _Combination(base, "K31.84", f"{kind}.43", keeps_partner=True)
        yield _Combination(base, "H35.00", f"{kind}.319")
        yield _Combination(base, "H26.9", f"{kind}.36")
        yield _Combination(base, "I73.9", f"{kind}.51")
        yield _Combination(base, "L97.4 L97.5", f"{kind}.621", keeps_partner=True)
        yield _Combination(base, "L97.1-L97.3 L97.8 L97.9", f"{kind}.622", keeps_partner=True)
        yield _Combination(base, "R73.9", f"{kind}.65")
        yield _Combination(base, "E16.2", f"{kind}.649")


_LATE_KIDNEY = "N18.5 N18.6"
_EARLIER_KIDNEY = "N18.1-N18.4 N18.9"
# In order: a result may be the base of a later one.
_COMBINATIONS = (
    _Combination("I10", "I50", "I11.0", "I50.9", True),
    _Combination("I10", "I51.7", "I11.9"),
    _Combination("I11.9", "I50", "I11.0", "I50.9", True),
    _Combination("I10", _LATE_KIDNEY, "I12.0", keeps_partner=True),
    _Combination("I10", _EARLIER_KIDNEY, "I12.9", "N18.9", True),
    _Combination("I12.9", _LATE_KIDNEY, "I12.0", keeps_partner=True),
    _Combination("I11.0", _LATE_KIDNEY, "I13.2", keeps_partner=True),
    _Combination("I11.0", _EARLIER_KIDNEY, "I13.0", "N18.9", True),
    _Combination("I11.9", _LATE_KIDNEY, "I13.11", keeps_partner=True),
    _Combination("I11.9", _EARLIER_KIDNEY, "I13.10", "N18.9", True),
    _Combination("I12.0", "I50", "I13.2", "I50.9", True),
    _Combination("I12.9", "I50", "I13.0", "I50.9", True),
    _Combination("I13.0", _LATE_KIDNEY, "I13.2", keeps_partner=True),
    *_diabetes(),
    _Combination("I25.10", "I20.0", "I25.110"),
    _Combination("I25.10", "I20.89", "I25.118"),
    _Combination("I25.10", "I20.9", "I25.119"),
    _Combination("J44.9", "J12-J18 J20 J22", "J44.0", keeps_partner=True),
    _Combination("J18.9", "U07.1", "J12.82", "U07.1", True, wording="pneumonia|pna"),
    _Combination("J11.1", "J18.9", "J11.00"),
    _Combination("K21.9", "K20.90", "K21.00"),
    _Combination("K80.20", "K81.0", "K80.00"),
    _Combination("K80.20", "K81.1 K81.9", "K80.10"),
    *(_Combination("M54.50", f"M54.3{side}", f"M54.4{side}") for side in "012"),
    _Combination("N20.0", "N20.1", "N20.2"),
    _Combination("N13.30", "N20.0-N20.2", "N13.2"),
    _Combination("N40.0", "R33.8 R35.0 R35.1 R39.1", "N40.1", keeps_partner=True),
    _Combination("R11.0", "R11.10", "R11.2"),
)
_PRESUMED_CAUSES = {"I1": re.compile(r"hypertens|\bhtn\b"), "E": re.compile(r"diabet|dm\b")}
_HYPERTENSIVE = "I11-I13"
_HYPERTENSION = re.compile(r"hyperten|(?:htn|hbp|hcvd|hhd)\b|high (?:blood|bp)|nephrosclero")
_HAS_A_CAUSE = re.compile(r"\b(?:due to|secondary to|caused by|2 / 2|induced|attributed to)\b")
_IS_UNRELATED = re.compile(r"\bunrelated\b|\bnot (?:\w+ )?(?:due|related|secondary|caused|from)\b")


@cache
def _bases(code: str) -> set[str]:
    """What the code says too, and so replaces."""
    bases = {each.base for each in _COMBINATIONS if each.code == code}
    if is_within(code, "E08-E13") and not code.endswith(".9"):
        bases.add(f"{code[:3]}.9")
    return bases.union(*map(_bases, bases))


@cache
def parts_of(code: str) -> set[str]:
    """The codes that a note may state apart, and that this one replaces."""
    replaced = (each.partners for each in _COMBINATIONS if each.code == code and not each.keeps_partner)
    return _bases(code) | {partners for partners in replaced if re.fullmatch(r"[\w.]+", partners)}


def _is_linked(combination: _Combination, partner: Finding, note: MaskedNote) -> bool:
    """The classification presumes the link, unless the note denies it or names another cause."""
    sentences = [(note.sentences[mention.sentence], mention) for mention in partner.strongest]
    whole = " ".join(word for sentence, _ in sentences for word in note.words[sentence.start : sentence.stop])
    for prefix, cause in _PRESUMED_CAUSES.items():
        for sentence, mention in sentences if combination.base.startswith(prefix) else ():
            after = " ".join(note.words[mention.anchor : min(sentence.stop, mention.extent.stop + 10)])
            other = _HAS_A_CAUSE.search(after)
            names_another = other and not any(each.search(after, other.end()) for each in _PRESUMED_CAUSES.values())
            if (names_another and combination.partners != "I50") or (
                _IS_UNRELATED.search(after) and cause.search(after)
            ):
                return False
    return re.search(combination.wording, whole) is not None


def _states_hypertension(note: MaskedNote) -> bool:
    """Most heart failure in training notes is hypertensive, so a network leans to that code unprompted."""
    negated, *_, relative = note.statuses.T
    pairs = (" ".join(note.words[at : at + 2]) for at in range(len(note.words)))
    return any(_HYPERTENSION.match(pair) and not negated[at] and not relative[at] for at, pair in enumerate(pairs))


def prefer_wholes(findings: list[Finding]) -> list[Finding]:
    """The network learns to raise a part along with its whole, so the whole wins if it has over half of that score."""
    scores = {finding.code: finding.score for finding in findings}
    kept = [each for each in findings if all(each.score >= scores.get(base, 0) / 2 for base in _bases(each.code))]
    replaced = set().union(*(parts_of(finding.code) for finding in kept))
    return [finding for finding in kept if finding.code not in replaced]


def combine(findings: list[Finding], note: MaskedNote, billable: Container[str]) -> list[Finding]:
    found = {finding.code: finding for finding in findings}
    for combination in _COMBINATIONS:
        whole, additional = found.get(combination.code), combination.additional
        if whole and additional and not any(code[:3] == additional[:3] for code in found):
            found[additional] = whole.joined(additional)
    if any(is_within(code, _HYPERTENSIVE) for code in found) and not _states_hypertension(note):
        found = {code: finding for code, finding in found.items() if not is_within(code, _HYPERTENSIVE)}
    for combination in _COMBINATIONS:
        # One complication of diabetes does not use the diabetes up.
        kin = (each for code, each in found.items() if combination.base[0] == "E" and code[:3] == combination.base[:3])
        base = found.get(combination.base) or next(kin, None)
        partners = (each for code, each in found.items() if is_within(code, combination.partners))
        partner = next((each for each in partners if base and _is_linked(combination, each, note)), None)
        if base and partner and combination.code in billable:
            # Diabetic eye or nerve disease that is already coded stays as precise as it is.
            is_coded = combination.base[0] == "E" and combination.code[4] in "34" and not combination.keeps_partner
            if not (is_coded and any(code[:5] == combination.code[:5] for code in found)):
                found.setdefault(combination.code, base.joined(combination.code, partner))
            if not combination.keeps_partner:
                del found[partner.code]
    replaced = set().union(*map(parts_of, found))
    found = {code: finding for code, finding in found.items() if code not in replaced}
    return sorted(found.values(), key=lambda finding: -finding.score)
