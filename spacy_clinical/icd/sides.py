"""Which side of the body a note puts a condition on."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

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
_LEAST_MAJORITY = 0.7


class Sides:
    def __init__(self, note: MaskedNote, stems: list[str]) -> None:
        self._note = note
        self._stems = stems
        self._at = {position: side for position in range(len(stems)) if (side := self._read(position))}

    def _read(self, position: int) -> str | None:
        words = self._note.words
        after = [word for word in words[position + 1 : position + 5] if word != "-"]
        if words[position : position + 3] == ["b", "/", "l"]:
            return "bilateral"
        if after[:1] and after[0] in _NO_SIDE_BEFORE or after[:2] == ["hand", "dominant"]:
            return None
        if words[position] in "rl" and position and words[position - 1] == "/":
            return None
        if words[position] in ("right", "left") and after[:2] in (["and", "left"], ["and", "right"]):
            return "bilateral"
        if words[position] in ("right", "left") and words[max(0, position - 2) : position] in (
            ["left", "and"],
            ["right", "and"],
        ):
            return "bilateral"
        return _STEMS.get(self._stems[position]) or _SIDE_OF.get(words[position])

    @cached_property
    def _by_stem(self) -> dict[str, Counter[str]]:
        """How often each stem follows each side."""
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for position, side in self._at.items():
            for following in filter(None, self._stems[position + 1 : position + 4]):
                counts[following][side] += 1
        return counts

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
        of_site = sum((self._by_stem[stem] for stem in sorted({*own, *site_stems}) if stem in self._by_stem), Counter())
        if of_site:
            return [of_site.most_common(1)[0][0]]
        everywhere = Counter(self._at.values())
        return [side for side, count in everywhere.items() if guesses and count >= _LEAST_MAJORITY * len(self._at)]
