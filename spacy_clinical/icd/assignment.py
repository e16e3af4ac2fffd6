"""From scores to the list of assigned codes, each with its evidence."""

from typing import Any

from .scored import ScoredNote
from .terminology import Terminology, source_of

_MAX_EVIDENCE = 3


def _evidence(scored: ScoredNote, row: int) -> list[dict[str, int]]:
    """The mentions that the code attended to most, or else the sentence."""
    mentions = scored.mentions.get(scored.codes[row], [])
    weights = scored.outputs.mention_attention[row].tolist()
    ranked = sorted(zip(weights, mentions, strict=False), key=lambda pair: -pair[0])[:_MAX_EVIDENCE]
    extents = [mention.extent for weight, mention in ranked if weight >= ranked[0][0] / 2]
    extents = extents or [scored.note.sentences[int(scored.outputs.best_sentences[row])]]
    return [{"start": start, "end": end} for extent in extents for start, end in scored.note.offsets(extent)]


def _says_the_same(code: str, other: str, scored: ScoredNote) -> bool:
    """Whether two codes of a category are readings of the same words, such as two stages of one disease."""
    if code[:3] != other[:3] or code not in scored.mentions or other not in scored.mentions:
        return False
    words, other_words = (set(scored.mentions[each][0].positions) for each in (code, other))
    return words <= other_words or other_words <= words


def assign_codes(
    scored: ScoredNote, scores: dict[str, float], threshold: float, terminology: Terminology
) -> list[dict[str, Any]]:
    """Likeliest first. A code with no evidence outside the identifiers is not assigned."""
    assigned: list[dict[str, Any]] = []
    for row, code in sorted(enumerate(scored.codes), key=lambda pair: -scores[pair[1]]):
        if scores[code] < threshold:
            break
        if any(_says_the_same(code, earlier["code"], scored) for earlier in assigned):
            continue
        if evidence := _evidence(scored, row):
            source = source_of(code, terminology)
            assigned.append(
                {
                    "code": code,
                    "system": source.system,
                    "edition": source.edition,
                    "description": terminology.descriptions.get(code, ""),
                    "score": scores[code],
                    "flags": [] if code in scored.mentions else ["not-named"],
                    "evidence": evidence,
                }
            )
    return assigned
