"""Proposes the codes worth scoring for a note, each with the places where a term for it occurs."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy

from ..text.sections import SECTIONS
from .note import MaskedNote
from .stems import stem_words
from .terms import Source, TermIndex

MAX_MENTIONS = 6
_MAX_CODES = 1500
_WHOLE = 0.999
_ASSESSMENT = SECTIONS.index("assessment")


class Limits(NamedTuple):
    """The most terms that a sentence may match, and the most codes that a term may name."""

    whole_terms: int = 60
    partial_terms: int = 16
    codes: int = 6
    # Of a term's weight that must be in the sentence. The rest may be elsewhere in the note.
    least_share: float = 0.45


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


def _locate(term: list[str], places: dict[str, list[int]], index: TermIndex) -> tuple[tuple[int, ...], int]:
    """The tightest placing of the term's stems around its rarest one."""
    present = [word for word in term if word in places]
    placings = [
        (tuple(min(places[word], key=lambda place: abs(place - anchor)) for word in present), anchor)
        for anchor in places[max(present, key=index.weights.__getitem__)][:4]
    ]
    return min(placings, key=lambda placing: max(placing[0]) - min(placing[0]))


def _match(
    number: int, sentence: range, stems: list[str], in_note: numpy.ndarray, index: TermIndex, limits: Limits
) -> Iterator[tuple[str, Mention]]:
    places = defaultdict(list)
    for position in sentence:
        if stems[position] in index.weights:
            places[stems[position]].append(position)
    if not places:
        return
    weights = index.weigh(places)
    terms = numpy.flatnonzero(weights >= limits.least_share * index.totals)
    shares = weights[terms] / index.totals[terms]
    # A side or a stage stated elsewhere in the note counts for half.
    qualities = (shares + in_note[terms]) / 2
    merits = qualities**4 * weights[terms] * (1 + index.is_phrased[terms])
    whole, in_part = shares >= _WHOLE, (shares < _WHOLE) & (qualities >= 0.62)
    for term in [
        *_best(terms[whole], merits[whole], limits.whole_terms),
        *_best(terms[in_part], merits[in_part], limits.partial_terms),
    ]:
        words = index.term(term)
        positions, anchor = _locate(words, places, index)
        weight, share_in_note = float(weights[term]), float(in_note[term])
        share = weight / float(index.totals[term])
        missing = tuple(word for word in words if word not in places)
        lacks_rarest = any(index.weights[word] > index.weights[stems[anchor]] for word in missing)
        strays = max(positions) - min(positions) + 1 - len(positions)
        for code, source in list(index.codes[term].items())[: limits.codes]:
            quality = (share + share_in_note) / 2 - 0.015 * min(strays, 15) - 0.02 * source + 0.002 * weight
            yield (
                code,
                Mention(
                    number, positions, anchor, source, weight, share, share_in_note, missing, lacks_rarest, quality
                ),
            )


def respell(note: MaskedNote, index: TermIndex, known_words: Container[str]) -> list[str]:
    """known_words: ordinary words, which are never taken for misspellings."""
    return [word if word in known_words else index.respell(word) for word in note.words]


def match_terms(note: MaskedNote, stems: list[str], index: TermIndex, limits: Limits) -> list[dict[str, Mention]]:
    """For each sentence, the codes that it mentions, each by its best term."""
    in_note = index.weigh(stems) / index.totals
    return [
        dict(sorted(_match(number, sentence, stems, in_note, index, limits), key=lambda match: match[1].quality))
        for number, sentence in enumerate(note.sentences)
    ]


def promise(note: MaskedNote, mention: Mention) -> float:
    in_assessment = note.sections[mention.sentence] == _ASSESSMENT
    return mention.quality + 0.1 * in_assessment - 0.1 * max(note.statuses[mention.anchor].tolist())


def gather(note: MaskedNote, stems: list[str], by_sentence: Iterable[dict[str, Mention]]) -> Proposals:
    """The most promising codes, with their most promising mentions."""
    merit = partial(promise, note)
    found: dict[str, list[Mention]] = defaultdict(list)
    for mentioned in by_sentence:
        for code, mention in mentioned.items():
            found[code].append(mention)
    mentions = {code: sorted(each, key=merit, reverse=True)[:MAX_MENTIONS] for code, each in found.items()}
    codes = sorted(mentions, key=lambda code: merit(mentions[code][0]), reverse=True)[:_MAX_CODES]
    return Proposals(stems, {code: mentions[code] for code in codes}, {code: len(found[code]) for code in codes})


def propose(note: MaskedNote, index: TermIndex, known_words: Container[str]) -> Proposals:
    """By matching alone."""
    stems = stem_words(respell(note, index, known_words))
    return gather(note, stems, match_terms(note, stems, index, Limits()))
