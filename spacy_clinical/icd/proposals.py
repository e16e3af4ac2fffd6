"""Proposes the codes worth scoring for a note, each with the places where a term for it occurs."""

from collections import defaultdict
from collections.abc import Container, Iterator
from typing import NamedTuple

import numpy

from ..text.sections import SECTIONS
from .note import MaskedNote
from .stems import stem_words
from .terms import Source, TermIndex

MAX_MENTIONS = 6
_MAX_CODES = 1500
_WHOLE = 0.999
_WHOLE_TERMS_A_SENTENCE = 60
_PARTIAL_TERMS_A_SENTENCE = 16
_CODES_A_TERM = 6
_ASSESSMENT = SECTIONS.index("assessment")


class Mention(NamedTuple):
    sentence: int
    positions: tuple[int, ...]  # of the matched tokens, in the term's order
    anchor: int  # the position of the rarest of them
    source: Source
    weight: float  # of the matched stems
    share: float  # of the term's weight that is in this sentence
    share_in_note: float
    missing: tuple[str, ...]  # the term's stems that are not in this sentence
    lacks_rarest: bool
    quality: float

    @property
    def extent(self) -> range:
        return range(min(self.positions), max(self.positions) + 1)


class Proposals(NamedTuple):
    stems: list[str]  # one a token
    mentions: dict[str, list[Mention]]  # for each code, best first
    counts: dict[str, int]  # for each code, the sentences that mention it


def _best(terms: numpy.ndarray, merits: numpy.ndarray, most: int) -> list[int]:
    return terms[numpy.argsort(-merits, kind="stable")[:most]].tolist()


def _locate(term: tuple[str, ...], places: dict[str, list[int]], index: TermIndex) -> tuple[tuple[int, ...], int]:
    """The tightest placing of the term's stems around its rarest one."""
    present = [word for word in term if word in places]
    placings = [
        (tuple(min(places[word], key=lambda place: abs(place - anchor)) for word in present), anchor)
        for anchor in places[max(present, key=index.weights.__getitem__)][:4]
    ]
    return min(placings, key=lambda placing: max(placing[0]) - min(placing[0]))


def _match(
    number: int, sentence: range, stems: list[str], in_note: numpy.ndarray, index: TermIndex
) -> Iterator[tuple[str, Mention]]:
    places = defaultdict(list)
    for position in sentence:
        if stems[position] in index.weights:
            places[stems[position]].append(position)
    if not places:
        return
    weights = index.weigh(places)
    terms = numpy.flatnonzero(weights >= 0.45 * index.totals)
    shares = weights[terms] / index.totals[terms]
    # A side or a stage stated elsewhere in the note counts for half.
    qualities = (shares + in_note[terms]) / 2
    merits = qualities**4 * weights[terms] * (1 + index.is_phrased[terms])
    whole, partial = shares >= _WHOLE, (shares < _WHOLE) & (qualities >= 0.62)
    for term in [
        *_best(terms[whole], merits[whole], _WHOLE_TERMS_A_SENTENCE),
        *_best(terms[partial], merits[partial], _PARTIAL_TERMS_A_SENTENCE),
    ]:
        positions, anchor = _locate(index.terms[term], places, index)
        weight, share_in_note = float(weights[term]), float(in_note[term])
        share = weight / float(index.totals[term])
        missing = tuple(word for word in index.terms[term] if word not in places)
        lacks_rarest = any(index.weights[word] > index.weights[stems[anchor]] for word in missing)
        strays = max(positions) - min(positions) + 1 - len(positions)
        for code, source in list(index.codes[term].items())[:_CODES_A_TERM]:
            quality = (share + share_in_note) / 2 - 0.015 * min(strays, 15) - 0.02 * source + 0.002 * weight
            yield (
                code,
                Mention(
                    number, positions, anchor, source, weight, share, share_in_note, missing, lacks_rarest, quality
                ),
            )


def propose(note: MaskedNote, index: TermIndex, known_words: Container[str]) -> Proposals:
    """known_words: ordinary words, which are never taken for misspellings."""
    stems = stem_words([word if word in known_words else index.respell(word) for word in note.words])
    in_note = index.weigh(stems) / index.totals

    def promise(mention: Mention) -> float:
        in_assessment = note.sections[mention.sentence] == _ASSESSMENT
        return mention.quality + 0.1 * in_assessment - 0.1 * float(note.statuses[mention.anchor].max())

    found: dict[str, list[Mention]] = defaultdict(list)
    for number, sentence in enumerate(note.sentences):
        # A sentence mentions a code once, by its best term.
        matches = sorted(_match(number, sentence, stems, in_note, index), key=lambda match: match[1].quality)
        for code, mention in dict(matches).items():
            found[code].append(mention)
    mentions = {code: sorted(each, key=promise, reverse=True)[:MAX_MENTIONS] for code, each in found.items()}
    codes = sorted(mentions, key=lambda code: promise(mentions[code][0]), reverse=True)[:_MAX_CODES]
    return Proposals(stems, {code: mentions[code] for code in codes}, {code: len(found[code]) for code in codes})
