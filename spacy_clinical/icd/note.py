"""A note as the coder reads it: in sentences, with its identifiers masked."""

from collections.abc import Iterable
from functools import cached_property
from itertools import groupby

import numpy
from spacy.tokens import Doc

from ..text.sections import find_sections
from ..text.sentences import split_sentences
from ..text.spans import Identifier, get_identifiers, merge_overlaps
from ..text.tokenizer import Token, find_tokens, plain
from .assertion import STATUSES, find_statuses
from .shorthand import Shorthand
from .visit import Visit

# The tokenizer never makes this token, and it has no stem.
MASK = "<id>"


class MaskedNote:
    """Its `text` has a NUL for each character of an identifier."""

    def __init__(self, text: str, identifiers: Iterable[Identifier], shorthand: Shorthand | None = None) -> None:
        self.tokens: list[Token] = []
        masked = []
        position = 0
        for start, end, *_ in merge_overlaps(identifiers):
            self._add_tokens(text, position, start)
            self.tokens.append(Token(MASK, start, end))
            masked += [text[position:start], "\0" * (end - start)]
            position = end
        self._add_tokens(text, position, len(text))
        text = "".join([*masked, text[position:]])
        self.has_mixed_case = text not in (text.lower(), text.upper())
        if shorthand:
            self.tokens = list(shorthand.expand(text, self.tokens))
        self.words = [plain(token.text).lower() for token in self.tokens]
        self.sentences = split_sentences(text, self.tokens)
        self.text = text
        self.visit = Visit()
        # Whether training will meet this very text again.
        self.recurs = False

    @cached_property
    def sections(self) -> list[int]:
        return find_sections(self.text, self.tokens, self.sentences)

    @cached_property
    def statuses(self) -> numpy.ndarray:
        statuses = numpy.zeros((len(self.words), len(STATUSES)), dtype="float32")
        for sentence in self.sentences:
            statuses[sentence.start : sentence.stop] = find_statuses(self.words[sentence.start : sentence.stop])
        return statuses

    def _add_tokens(self, text: str, start: int, end: int) -> None:
        self.tokens += [Token(word, start + left, start + right) for word, left, right in find_tokens(text[start:end])]

    def offsets(self, indices: range) -> list[tuple[int, int]]:
        """The character offsets of those tokens, in pieces that leave out identifiers."""
        runs = [
            list(run) for _, run in groupby(self.tokens[indices.start : indices.stop], lambda token: token.text == MASK)
        ]
        return [(run[0].start, run[-1].end) for run in runs if any(token.text[0].isalnum() for token in run)]


def mask_identifiers(*versions: Doc, shorthand: Shorthand | None = None) -> MaskedNote:
    """Hide what any of these versions of one note marks as an identifier."""
    return MaskedNote(
        versions[0].text, [identifier for doc in versions for identifier in get_identifiers(doc)], shorthand
    )
