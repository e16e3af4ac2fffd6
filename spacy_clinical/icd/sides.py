"""Which side of the body a note puts a condition on."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from .assertion import STATUSES
from .note import MaskedNote
from .proposals import Mention

_ABBREVIATIONS = {
    "right": "rle rue rlq ruq rll rul rml od",
    "left": "lle lue llq luq lll lul os",
    "bilateral": "ble bue ou",
}
_SIDE_OF = {word: side for side, words in _ABBREVIATIONS.items() for word in words.split()}
_STEMS = {"right": "right", "left": "left", "bilater": "bilateral"}
# "left untreated", "right away", "right-handed".
_NO_SIDE_BEFORE = frozenset(
    "away now after before handed dominant the a an his her ama against untreated without message voicemail work "
    "home ventricle ventricular atrium atrial heart bundle shift".split()
)
_REACH_BEFORE, _REACH_AFTER = 4, 7
_CLAUSE_ENDS = frozenset(", ; : and but with".split())
_NOT_PAIRED = frozenset("of are were have parents , . medications drugs".split())
_BOTH = re.compile(r"(?:and|(?:is )?(?:worse|greater|more) than|>) (?:the )?(?:left|right|l|r)\b")
_ASIDE = frozenset("normal unremarkable nontender contralateral comparison asymptomatic unaffected fine clear".split())
_PAST = STATUSES.index("past")
_LEAST_MAJORITY = 0.55


class Sides:
    def __init__(self, note: MaskedNote, stems: list[str]) -> None:
        self._note = note
        self._stems = stems
        self._at = {position: side for position in range(len(stems)) if (side := self._read(position))}

    def _read(self, position: int) -> str | None:
        words = self._note.words
        word, before = words[position], words[max(0, position - 2) : position]
        if words[position : position + 3] == ["b", "/", "l"]:
            return "bilateral"
        if not (side := _STEMS.get(self._stems[position]) or _SIDE_OF.get(word)):
            return None
        after = [each for each in words[position + 1 : position + 5] if each != "-"]
        if len(word) == 1 and before[-1:] == ["/"]:
            return None
        if side != "bilateral" and (_NO_SIDE_BEFORE.intersection(after[:1]) or after[:2] == ["hand", "dominant"]):
            return None
        if word == "both" and _NOT_PAIRED.intersection(after[:1]):
            return None
        return "bilateral" if _BOTH.match(" ".join(after)) or " ".join(before) in ("left and", "right and") else side

    @cached_property
    def _votes(self) -> dict[str, Counter[str]]:
        """For each stem, the sides that stand before it, and under "" all sides. The sound limb hardly counts."""
        note = self._note
        votes: dict[str, Counter[str]] = defaultdict(Counter)
        first = min(self._at, default=None)
        for sentence in note.sentences:
            places = [position for position in sentence if position in self._at]
            is_aside = places and not _ASIDE.isdisjoint(note.words[sentence.start : sentence.stop])
            for position in places:
                weight = 1 if is_aside or note.statuses[position, _PAST] else 8 if position == first else 4
                for stem in {"", *self._stems[position + 1 : min(position + 4, sentence.stop)]}:
                    votes[stem][self._at[position]] += weight
        return votes

    def _beside(self, mention: Mention) -> str | None:
        sentence, extent = self._note.sentences[mention.sentence], mention.extent
        before = range(extent.start - 1, max(sentence.start, extent.start - _REACH_BEFORE) - 1, -1)
        after = range(extent.stop, min(sentence.stop, extent.stop + _REACH_AFTER))
        inside = sorted(extent, key=lambda position: abs(position - mention.anchor))
        places = (*inside, *self._until_clause_end(before), *self._until_clause_end(after, skip_comma=True))
        return next((self._at[position] for position in places if position in self._at), None)

    def _until_clause_end(self, positions: range, *, skip_comma: bool = False) -> Iterator[int]:
        words = self._note.words
        for position in positions:
            # "Otitis media, left ear".
            if words[position] in _CLAUSE_ENDS and not (
                skip_comma and words[position] in ",:" and position + 1 in self._at
            ):
                return
            yield position

    def of(
        self, strongest: list[Mention], mentions: list[Mention], site_stems: Iterable[str], *, guesses: bool
    ) -> list[str]:
        """The sides of a condition, likeliest first.

        guesses: whether a note that is about one side throughout puts the condition there too.
        """
        if stated := list(dict.fromkeys(filter(None, map(self._beside, strongest)))):
            return stated
        if elsewhere := Counter(filter(None, map(self._beside, mentions))):
            return [elsewhere.most_common(1)[0][0]]
        own = {self._stems[position] for mention in mentions for position in mention.positions}
        named = ({*own, *site_stems} | {""} if guesses else {*own, *site_stems} - {""}) & self._votes.keys()
        votes: Counter[str] = Counter()
        for stem in sorted(named):
            votes.update({side: count * (3 if stem else 1) for side, count in self._votes[stem].items()})
        return [side for side, count in votes.most_common(1) if count >= _LEAST_MAJORITY * votes.total()]
