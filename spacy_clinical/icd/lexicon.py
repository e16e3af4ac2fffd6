"""The coding paper's preprocessing: a note as sentences of word ids."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from itertools import islice
from math import ceil

import numpy
import torch

from ..nn.han import NoteInputs
from ..text.nearest import NearestWord
from .note import MaskedNote

UNKNOWN, SENTENCE_START, SENTENCE_END = range(3)
_FIRST_WORD = 3


def _words(note: MaskedNote, sentence: range) -> list[str]:
    """Our tokenizer cuts "B12" and "250mg" in two. The paper's does not, so their parts are joined again."""
    words: list[str] = []
    end = -1
    for index in sentence:
        token, word = note.tokens[index], note.words[index]
        if word[0].isalnum():
            words.append(words.pop() + word if token.start == end else word)
            end = token.end
    return [word for word in words if not word.isdigit()]


def sentence_words(note: MaskedNote) -> dict[int, list[str]]:
    """The words with letters, by the number of their sentence. Identifiers are left out."""
    return {number: words for number, sentence in enumerate(note.sentences) if (words := _words(note, sentence))}


def percentile(counts: Counter[int], share: float) -> int:
    """The least value that `share` of the counted values do not exceed."""
    values = sorted(counts)
    return values[numpy.searchsorted(numpy.cumsum([counts[value] for value in values]), ceil(share * counts.total()))]


class Lexicon:
    def __init__(self, words: list[str], max_sentences: int, max_words: int) -> None:
        self._words = words
        self._ids = {word: index for index, word in enumerate(words, start=_FIRST_WORD)}
        self._max_sentences = max_sentences
        self._max_words = max_words

    def __len__(self) -> int:
        return _FIRST_WORD + len(self._words)

    @cached_property
    def _nearest(self) -> NearestWord:
        return NearestWord(self._words)

    def _substitute(self, word: str) -> int:
        index = self._nearest(word)
        return UNKNOWN if index is None else _FIRST_WORD + index

    def known_ids(self, words: Iterable[str]) -> numpy.ndarray:
        return numpy.array([self._ids.get(word, UNKNOWN) for word in words], dtype="int32")

    def encode(self, note: MaskedNote) -> tuple[list[int], NoteInputs] | None:
        """The numbers of the sentences that are read, and their ids. An unknown word passes as the most similar one."""
        sentences = dict(islice(sentence_words(note).items(), self._max_sentences))
        if not sentences:
            return None
        rows = [
            [SENTENCE_START, *(self._ids.get(w) or self._substitute(w) for w in words[: self._max_words]), SENTENCE_END]
            for words in sentences.values()
        ]
        ids = torch.tensor([word for row in rows for word in row])
        lengths = torch.tensor([len(row) for row in rows])
        return list(sentences), NoteInputs(ids, torch.empty(len(ids), 0), lengths, torch.empty(len(rows), 0))
