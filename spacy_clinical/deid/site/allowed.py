"""Words and phrases that a site wants kept."""

from collections import defaultdict
from collections.abc import Iterable

from ...text.spans import Identifier
from ..windows import TokenizedNote
from .vocabulary import follows_name_cue


def _lower_words(note: TokenizedNote) -> list[str]:
    return [word.casefold() for word in note.words]


class AllowList:
    def __init__(self, phrases: Iterable[str]) -> None:
        self._by_first_word: dict[str, list[list[str]]] = defaultdict(list)
        for phrase in phrases:
            if words := _lower_words(TokenizedNote(phrase)):
                self._by_first_word[words[0]].append(words)

    def filter(self, note: TokenizedNote, found: list[Identifier]) -> list[Identifier]:
        """Less those wholly inside an allowed phrase. Allowing Foley frees neither Mary Foley nor Dr. Foley."""
        if not self._by_first_word:
            return found
        words = _lower_words(note)
        # What the tagger found after "daughter" is a name in any case.
        titled = [word.title() for word in words]
        # For each token in a phrase, where the longest such phrase ends.
        ends: dict[int, int] = {}
        for index, word in enumerate(words):
            for phrase in self._by_first_word.get(word, ()) if not follows_name_cue(titled, index) else ():
                if words[index : index + len(phrase)] == phrase:
                    tokens = note.tokens[index : index + len(phrase)]
                    ends |= {token.start: max(tokens[-1].end, ends.get(token.start, 0)) for token in tokens}
        return [identifier for identifier in found if ends.get(identifier.start, 0) < identifier.end]
