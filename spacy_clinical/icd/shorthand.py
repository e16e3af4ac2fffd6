"""A site's own words for conditions, which the coder reads as the usual ones."""

from collections.abc import Iterator, Mapping

from ..text.tokenizer import Token, find_tokens, plain
from .stems import lower_words


def is_whole(text: str, start: int, end: int) -> bool:
    """Whether neither edge is inside a run of letters and digits, which the tokenizer may cut."""
    return not any(0 < edge < len(text) and text[edge - 1 : edge + 1].isalnum() for edge in (start, end))


class Shorthand:
    def __init__(self, meanings: Mapping[str, str]) -> None:
        """meanings: by phrase, the words to read in its place. Case and white space do not count."""
        self.meanings = dict(meanings)
        self._words = {tuple(lower_words(phrase)): find_tokens(meaning) for phrase, meaning in meanings.items()}
        self._lengths = sorted({len(phrase) for phrase in self._words if phrase}, reverse=True)

    def __bool__(self) -> bool:
        return bool(self._lengths)

    def expand(self, text: str, tokens: list[Token]) -> Iterator[Token]:
        """The longest phrase wins. Each new token has the whole phrase's offsets, so evidence points at that."""
        words, first = [plain(token.text).lower() for token in tokens], 0
        while first < len(tokens):
            for length in self._lengths:
                phrase = tuple(words[first : first + length])
                start, end = tokens[first].start, tokens[first + len(phrase) - 1].end
                if phrase in self._words and is_whole(text, start, end):
                    yield from (Token(token.text, start, end) for token in self._words[phrase])
                    first += len(phrase)
                    break
            else:
                yield tokens[first]
                first += 1
