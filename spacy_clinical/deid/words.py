"""What the tagger's network is told of each distinct word: its spelling, its id and its pretrained vector."""

import numpy
from spacy.strings import hash_string  # type: ignore[attr-defined]
from spacy.vectors import Vectors
from thinc.api import xp2torch
from torch import Tensor

_MAX_SPELLING = 16


def spell(words: list[str]) -> numpy.ndarray:
    """Character ids of both ends of each word. Letters outside Latin-1 share ids, which keeps the table fixed."""
    half = _MAX_SPELLING // 2
    spellings = numpy.zeros((len(words), _MAX_SPELLING), dtype="int64")
    for row, word in enumerate(words):
        ends = word if len(word) <= _MAX_SPELLING else word[:half] + word[-half:]
        spellings[row, : len(ends)] = [ord(c) if "\0" < c <= "\xff" else 1 + c.isalpha() + c.isupper() for c in ends]
    return spellings


def bucket(word: str, n_buckets: int) -> int:
    """From 1, since id 0 is the unknown word."""
    return 1 + hash_string(word.lower()) % n_buckets


def look_up(words: list[str], vectors: Vectors) -> Tensor:
    """(words, width), each of length 1. A word with no vector, as written or in lower case, gets zeros."""
    if vectors.mode == "floret":
        found = xp2torch(vectors.get_batch(words))
    else:
        known = vectors.key2row
        rows = [known.get(hash_string(word), known.get(hash_string(word.lower()), -1)) for word in words]
        table = xp2torch(vectors.data)
        found = table[rows] * table.new_tensor([row >= 0 for row in rows])[:, None]
    return found / found.norm(dim=1, keepdim=True).clamp(min=1e-9)
