"""From scores to the list of assigned codes, each with its evidence."""

from typing import Any

from .editions import Edition
from .finding import Finding, without_beaten
from .note import MaskedNote
from .rules.certainty import is_established, without_what_is_denied
from .rules.combinations import combine, prefer_wholes
from .rules.patient import conflicts
from .rules.redundancy import drop_aftercare, drop_lookalikes, drop_symptoms, drop_vague, settle_exclusions
from .rules.sequence import sequence
from .scored import ScoredNote, attended
from .terminology import Terminology, source_of


def find(scored: ScoredNote, scores: dict[str, float], threshold: float) -> list[Finding]:
    """Likeliest first. The evidence is the most attended mentions, or else sentence, and is never only identifiers."""
    findings = []
    for row, code in sorted(enumerate(scored.codes), key=lambda pair: -scores[pair[1]]):
        if scores[code] < threshold:
            break
        mentions = scored.mentions.get(code, [])
        strongest = attended(mentions, scored.outputs.mention_attention[row].tolist())
        extents = [mention.extent for mention in strongest]
        extents = extents or [scored.note.sentences[int(scored.outputs.best_sentences[row])]]
        if any(map(scored.note.offsets, extents)):
            findings.append(
                Finding(code, scores[code], mentions, strongest, extents, [] if mentions else ["not-named"])
            )
    return findings


def _says_the_same(finding: Finding, other: Finding) -> bool:
    """Whether two codes of a category are readings of the same words, such as two stages of one disease."""
    is_other_side = finding.mentions is other.mentions and finding.code != other.code
    if finding.code[:3] != other.code[:3] or not finding.mentions or not other.mentions or is_other_side:
        return False
    words, other_words = (set(each.mentions[0].positions) for each in (finding, other))
    return words <= other_words or other_words <= words


def distinct(findings: list[Finding]) -> list[Finding]:
    return without_beaten(findings, lambda one, other: one.code == other.code or _says_the_same(one, other))


def reconcile(findings: list[Finding], note: MaskedNote, edition: Edition) -> list[Finding]:
    """What a US coder would report, in coding order. Procedures, and labels of the user's own, follow as they are."""
    titles = edition.tables["descriptions"]
    others = distinct([finding for finding in findings if finding.code not in titles])
    kept = [finding for finding in findings if finding.code in titles and is_established(finding, note)]
    kept = [without_what_is_denied(finding, note, titles) for finding in kept]
    kept = combine(drop_lookalikes(distinct(prefer_wholes(kept))), note, titles)
    for drop in (drop_vague, drop_symptoms, drop_aftercare):
        kept = drop(kept, titles)
    kept = settle_exclusions(kept, note, edition)
    for finding in kept:
        finding.flags += conflicts(finding.code, note.visit)
    return [*sequence(kept, note, edition), *others]


def likeliest(findings: list[Finding], most: int | None) -> list[Finding]:
    """In the order that they had."""
    chosen = set(sorted(findings, key=lambda finding: -finding.score)[:most])
    return [finding for finding in findings if finding in chosen]


def describe(finding: Finding, note: MaskedNote, terminology: Terminology) -> dict[str, Any]:
    source = source_of(finding.code, terminology)
    return {
        "code": finding.code,
        "system": source.system,
        "edition": source.edition,
        "description": terminology.descriptions.get(finding.code, ""),
        "score": finding.score,
        "flags": finding.flags,
        "evidence": [{"start": start, "end": end} for extent in finding.extents for start, end in note.offsets(extent)],
    }
