"""The 7th character of an injury: which phase of its care a note describes."""

import re
from collections.abc import Mapping
from functools import cache

from .note import MaskedNote
from .proposals import Mention

_SEQUELA = re.compile(
    r"\bsequelae?\b|\blate (?:effect|result)s?\b|\b(?:from|due to|after|of) (?:an? |his |her |the )?(?:old|remote)\b"
)
_HEALING = re.compile(
    r"\bsubsequent encounter|\bheal(?:ing|ed)\b|\bs / p\b|\bstatus post\b|\bpost ?-? ?op\b|\bpostoperative\b|"
    r"\b(?:weeks?|months?|wks?|days?) (?:out|after|post)\b|\bimproving\b|\bresolving\b|\brecovering\b|\bfollow - up\b|"
    r"\brecheck\b|\brehab"
)
_OF_A_LATER_VISIT = re.compile(
    r"\b(?:suture|staple|cast|pin)s? (?:removal|(?:were |was )?removed)|\b(?:wound|cast|fracture) (?:re)?check\b|"
    r"\bremoval of (?:\w+ )?(?:suture|staple|cast|pin)|"
    r"\bpost ?-? ?op(?:erative)? (?:visit|check|follow)|\b(?:bridging|interval|abundant|early|good) callus|"
    r"\bhealing (?:well|nicely|appropriately|as expected)|\b(?:routine|interval) healing|"
    r"\b(?:physical|occupational|hand) therapy (?:progress|daily|visit|note|eval)|\b(?:pt|ot) (?:progress|daily|note)"
)
_OF_ACTIVE_CARE = re.compile(
    r"\binitial encounter|\bemergency (?:department|room) (?:note|visit)|\boperative (?:report|note)"
)
_TROUBLES = {
    "nonunion": re.compile(r"\bnon ?-? ?union|\bununited|\b(?:has not|failed to) unite"),
    "malunion": re.compile(r"\bmal ?-? ?uni(?:on|ted)"),
    "delayed healing": re.compile(r"\bdelayed (?:union|healing)"),
}
_OPEN = re.compile(r"\b(?:open|compound)\b(?! reduction| wound| treatment)")
_OPEN_FRACTURE = re.compile(r"\b(?:open|compound) (?:fracture|fx)|\bgustilo\b")
_SEVERELY_OPEN = re.compile(r"\b(?:type|grade|gustilo) (?:iii|3)[abc]?\b")


def _affirmed(cue: re.Pattern[str], note: MaskedNote, sentences: list[range]) -> bool:
    for sentence in sentences:
        text = " ".join(note.words[sentence.start : sentence.stop])
        for match in cue.finditer(text):
            negated, _, hypothetical, *_ = note.statuses[sentence.start + text.count(" ", 0, match.start())]
            if not negated and not hypothetical and not re.search(r"\b(?:will|in \S+ (?:days|weeks))\b", text):
                return True
    return False


class Encounters:
    def __init__(self, note: MaskedNote, titles: Mapping[str, str]) -> None:
        self._note = note
        self._titles = titles
        self._anywhere = cache(lambda cue: _affirmed(cue, note, note.sentences))

    def extend(self, code: str, mentions: list[Mention]) -> str:
        """code: of the initial encounter, if it has encounters at all. Active treatment is the default."""
        if len(code) < 8 or "initial encounter" not in self._titles.get(code, ""):
            return code
        note = self._note
        sentences = [note.sentences[mention.sentence] for mention in mentions]

        def says(cue: re.Pattern[str]) -> bool:
            return _affirmed(cue, note, sentences)

        is_fracture = "fracture" in self._titles[code].lower()
        trouble = next((name for name, cue in _TROUBLES.items() if is_fracture and self._anywhere(cue)), None)
        if says(_SEQUELA) and not trouble:
            wanted = ["sequela"]
        elif trouble or (
            not note.visit.is_inpatient
            and not says(_OF_ACTIVE_CARE)
            and (says(_HEALING) or self._anywhere(_OF_A_LATER_VISIT))
        ):
            wanted = ["subsequent encounter", trouble or "routine healing"]
        else:
            wanted = ["initial encounter"]
        if says(_OPEN) or self._anywhere(_OPEN_FRACTURE):
            wanted += ["for open fracture", *["type III"] * self._anywhere(_SEVERELY_OPEN)]
        variants = [variant for last in "ABCDEFGHJKMNPQRS" if (variant := code[:-1] + last) in self._titles]
        # The earliest character is the default: closed before open, routine before delayed.
        return max(variants, key=lambda variant: [words in self._titles[variant] for words in wanted])
