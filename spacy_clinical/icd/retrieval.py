"""Proposes the concepts whose vectors lie nearest to short runs of a note's words."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import torch
from torch import Tensor

from ..nn.phrases import bags, pool
from ..text.sections import SECTIONS
from .assertion import STATUSES
from .catalogue import Catalogue
from .note import MaskedNote
from .proposals import Mention
from .terms import Source

LONGEST_SPAN = 5
# Turns similarities into the logits of a softmax.
SHARPNESS = 20.0
_LONGEST_CLAUSE = 10
_BREAKS = frozenset([*",;:()", "<id>"])
_SELDOM_BILLED = ("systems", "examination", "instructions")
_LEAST_GATE = 0.0
_LEAST_SIMILARITY = 0.42
_LEAST_CHANCE = 0.04
_CONCEPTS_A_SPAN = 5
_CONCEPTS_A_SENTENCE = 14
_SPANS_AT_ONCE = 1024


class NoteVectors(NamedTuple):
    words: Tensor  # (distinct words, width)
    rows: list[int]  # each token's

    def sum_at(self, places: list[tuple[int, ...]]) -> Tensor:
        return pool(self.words, bags([[self.rows[position] for position in positions] for positions in places]))


class Hit(NamedTuple):
    positions: tuple[int, ...]
    similarity: float
    chance: float  # that the words mean this concept and no other
    gap: float  # in similarity, to the nearest concept

    @property
    def merit(self) -> float:
        return self.similarity + 0.15 * self.chance - 0.004 * len(self.positions)


def embed_note(words: list[str], stems: list[str], catalogue: Catalogue) -> NoteVectors:
    """Row 0, all zeros, is for tokens with no stem."""
    vectors, (rows,) = catalogue.encoders.embed([[word for word, stem in zip(words, stems, strict=True) if stem]])
    following = iter(rows)
    return NoteVectors(torch.nn.functional.pad(vectors, (0, 0, 1, 0)), [next(following) + 1 if s else 0 for s in stems])


def _spans(sentence: range, words: list[str], stems: list[str]) -> Iterator[tuple[int, ...]]:
    clauses: list[list[int]] = [[]]
    for position in sentence:
        if words[position] in _BREAKS:
            clauses.append([])
        elif stems[position]:
            clauses[-1].append(position)
    for number, clause in enumerate(clauses):
        for end in range(1, len(clause) + 1):
            yield from (tuple(clause[start:end]) for start in range(max(0, end - LONGEST_SPAN), end))
        # "Fracture of the radius, displaced, distal" is one statement.
        for last in range(number, min(number + 3, len(clauses))):
            if 0 < len(joined := tuple(chain(*clauses[number : last + 1]))) <= _LONGEST_CLAUSE:
                yield joined


def _worth_retrieving(note: MaskedNote, stems: list[str]) -> list[str]:
    """Blanks the words from which a bill gains nothing that matching would not find. Retrieval is the dearest step."""
    if note.visit.mode != "billing":
        return stems
    stems, negated = list(stems), note.statuses[:, STATUSES.index("negated")].tolist()
    for sentence, section in zip(note.sentences, note.sections, strict=True):
        for position in () if SECTIONS[section] == "assessment" else sentence:
            if negated[position] or SECTIONS[section] in _SELDOM_BILLED:
                stems[position] = ""
    return stems


def retrieve(note: MaskedNote, stems: list[str], vectors: NoteVectors, catalogue: Catalogue) -> list[dict[str, Hit]]:
    """For each sentence, its likeliest concepts, each with the words that come nearest to it."""
    places: dict[tuple[int, ...], list[tuple[int, tuple[int, ...]]]] = defaultdict(list)
    stems = _worth_retrieving(note, stems)
    wordy = {position for position, each in enumerate(stems) if len(each) > 1 and each.isalpha()}
    for number, sentence in enumerate(note.sentences):
        for positions in dict.fromkeys(_spans(sentence, note.words, stems)):
            if not wordy.isdisjoint(positions):
                places[tuple(map(vectors.rows.__getitem__, positions))].append((number, positions))
    found: list[dict[str, Hit]] = [{} for _ in note.sentences]
    spans = list(places)
    for first in range(0, len(spans), _SPANS_AT_ONCE):
        batch = spans[first : first + _SPANS_AT_ONCE]
        phrases, gates = catalogue.encoders.network.phrases(pool(vectors.words, bags(batch)))
        passed = (gates > _LEAST_GATE).nonzero().squeeze(1)
        similarities, rows = catalogue.neighbours.nearest(phrases[passed], _CONCEPTS_A_SPAN)
        chances = (SHARPNESS * similarities).softmax(dim=1)
        kept = (similarities >= _LEAST_SIMILARITY) & (chances >= _LEAST_CHANCE)
        columns = (passed[:, None].expand_as(rows), rows, similarities, chances, similarities[:, :1] - similarities)
        for span, row, *scores in zip(*(column[kept].tolist() for column in columns), strict=True):
            for number, positions in places[batch[span]]:
                hit, code = Hit(positions, *scores), catalogue.codes[row]
                if code not in found[number] or hit.merit > found[number][code].merit:
                    found[number][code] = hit
    return [dict(sorted(hits.items(), key=lambda pair: -pair[1].merit)) for hits in found]


def merge(matched: list[dict[str, Mention]], hits: list[dict[str, Hit]], vectors: NoteVectors) -> None:
    """Add the best hits to each sentence's matches. A hit places a concept better than part of a term does."""
    weights = vectors.words.norm(dim=1).tolist()
    for number, (mentions, of_sentence) in enumerate(zip(matched, hits, strict=True)):
        for code, hit in list(of_sentence.items())[:_CONCEPTS_A_SENTENCE]:
            known = mentions.get(code)
            if known and not known.missing:
                continue
            anchor = max(hit.positions, key=lambda position: weights[vectors.rows[position]])
            known = known or Mention(number, (), anchor, Source.SYNONYM, 0.0, 0.0, 0.0, ("?",), False, 0.0)
            quality = max(known.quality, min(hit.merit, 0.97))
            mentions[code] = known._replace(positions=hit.positions, anchor=anchor, quality=quality)
