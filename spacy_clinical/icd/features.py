"""Turns a note and its proposed codes into the network's tensors."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import cache, lru_cache
from math import log1p
from typing import NamedTuple

import numpy
import torch

from ..nn.grounded import CodeInputs
from ..nn.han import NoteInputs
from ..text.sections import SECTIONS
from .assertion import STATUSES
from .note import MaskedNote
from .proposals import MAX_MENTIONS, Mention, Proposals
from .stems import lower_words, stem
from .terms import Source

N_WORD_FEATURES = len(STATUSES)
N_SENTENCE_FEATURES = len(SECTIONS) + 2
N_MENTION_FEATURES = 23 + len(Source) + len(STATUSES) + len(SECTIONS)
N_CODE_FEATURES = 16 + 26
_TITLE_WORDS = 16
_CONTEXT_WORDS = 16
_SIDES = {stem(side): side for side in ("right", "left", "bilateral")}
# For each token, the positions, source and weight of some matches.
Rivals = dict[int, set[tuple[frozenset[int], Source, float]]]


@cache
def _one_hot(index: int, size: int) -> list[bool]:
    return [index == each for each in range(size)]


def _floats(rows: list[list[float]], width: int) -> torch.Tensor:
    return torch.from_numpy(numpy.array(rows, dtype="float32").reshape(len(rows), width))


def note_inputs(note: MaskedNote, word_ids: Mapping[str, int], respelled: list[str] | None = None) -> NoteInputs:
    count = len(note.sentences)
    sentences = [
        [*_one_hot(section, len(SECTIONS)), number / count, log1p(len(sentence)) / 3]
        for number, (sentence, section) in enumerate(zip(note.sentences, note.sections, strict=True))
    ]
    return NoteInputs(
        words=torch.tensor([word_ids.get(word, 0) for word in respelled or note.words]),
        word_features=torch.from_numpy(note.statuses),
        lengths=torch.tensor([len(sentence) for sentence in note.sentences]),
        sentence_features=_floats(sentences, N_SENTENCE_FEATURES),
    )


class _Surroundings(NamedTuple):
    nearby: set[str]  # the stems of a sentence and its neighbours
    sides: list[int]  # the positions of its words for a side
    n_stems: int


def _surroundings(number: int, note: MaskedNote, stems: list[str]) -> _Surroundings:
    sentence, neighbours = note.sentences[number], note.sentences[max(0, number - 1) : number + 2]
    return _Surroundings(
        set(stems[neighbours[0].start : neighbours[-1].stop]),
        [position for position in sentence if stems[position] in _SIDES],
        sum(bool(stems[position]) for position in sentence),
    )


def _mention_features(
    mention: Mention, side: str | None, note: MaskedNote, stems: list[str], rivals: Rivals, around: _Surroundings
) -> list[float]:
    """side: the code's. rivals: the whole, compact matches of any code that use each token."""
    extent, matched = mention.extent, set(mention.positions)
    between = [position for position in extent if position not in matched]
    strays = sum(bool(stems[position]) for position in between)
    others = rivals.get(mention.anchor, ())
    trust = min(mention.source, Source.TITLE)
    nearby, sides, n_stems = around
    nearest_side = stems[min(sides, key=lambda position: abs(position - mention.anchor))] if sides else None
    return [
        mention.share,
        not mention.missing,
        mention.lacks_rarest,
        all(word in _SIDES for word in mention.missing),
        nearby.issuperset(mention.missing),
        any(word.isdigit() for word in mention.missing),
        side is not None and _SIDES.get(nearest_side or "") == side,
        nearest_side is not None and _SIDES[nearest_side] != side,
        mention.share_in_note,
        mention.share_in_note > 0.999,
        mention.weight / 20,
        len(matched) == 1,
        log1p(strays),
        strays == 0,
        any(note.words[position] in ",;:." for position in between),
        list(mention.positions) == sorted(matched),
        # Part of a longer term, as "hypertension" is of "pulmonary hypertension".
        any(matched < positions for positions, _, _ in others),
        any(source < trust and matched <= positions for positions, source, _ in others),
        max((weight - mention.weight for _, _, weight in others), default=0.0) / 10,
        # "all" and "aids" are no diagnoses in a note that has capitals.
        mention.source == Source.ABBREVIATION
        and note.has_mixed_case
        and not note.tokens[mention.anchor].text.isupper(),
        len(note.words[mention.anchor]) < 3,
        len(matched) / max(1, n_stems),
        mention.sentence / len(note.sentences),
        *_one_hot(mention.source, len(Source)),
        *note.statuses[mention.anchor].tolist(),
        *_one_hot(note.sections[mention.sentence], len(SECTIONS)),
    ]


@lru_cache(maxsize=50_000)
def _title_words(description: str) -> list[str]:
    return [word for word in lower_words(description) if word.isalnum()]


def _side_of(title: list[str]) -> str | None:
    return next((word for word in title if word in _SIDES.values()), None)


def _code_features(code: str, title: list[str], sides: Counter[str], note: MaskedNote, *given: float) -> list[float]:
    side = _side_of(title)
    return [
        *given,
        side is not None,
        sides[side] / (sides.total() + 0.5) if side else 0.0,
        side is not None and not sides[side],
        sides.total() > 0,
        *(word in title for word in ("unspecified", "other", "history", "family", "subsequent", "sequela")),
        len(title) / 10,
        log1p(len(note.words)) / 5,
        *_one_hot(ord(code[0]) - ord("A"), 26),
    ]


def context_words(mention: Mention, sentence: range) -> tuple[list[int], list[int]]:
    """The positions around a mention, and what each is: 0 padding, 1 before, 2 matched, 3 after."""
    start = max(sentence.start, min(mention.anchor - _CONTEXT_WORDS * 5 // 8, sentence.stop - _CONTEXT_WORDS))
    positions = range(start, min(start + _CONTEXT_WORDS, sentence.stop))
    roles = [2 if position in mention.positions else 1 if position < mention.anchor else 3 for position in positions]
    padding = [0] * (_CONTEXT_WORDS - len(positions))
    return [*positions, *padding], [*roles, *padding]


def _overlaps(codes: list[str], proposals: Proposals) -> torch.Tensor:
    """(codes, codes): whether two codes rest on the same word of the note."""
    users = defaultdict(set)
    for row, code in enumerate(codes):
        for mention in proposals.mentions.get(code, ())[:2]:
            for position in mention.positions:
                if proposals.stems[position] not in _SIDES:
                    users[position].add(row)
    overlaps = numpy.zeros((len(codes), len(codes)), dtype=bool)
    for rows in map(numpy.array, {tuple(rows) for rows in users.values()}):
        overlaps[rows[:, None], rows] = True
    return torch.from_numpy(overlaps)


def code_inputs(
    note: MaskedNote,
    proposals: Proposals,
    titles: dict[str, str],
    *,
    word_ids: Mapping[str, int],
    code_ids: Mapping[str, int],
    phrased_codes: set[str],
) -> CodeInputs:
    """titles: the codes to score, with their descriptions."""
    rivals: Rivals = defaultdict(set)
    around = cache(lambda number: _surroundings(number, note, proposals.stems))
    for mentions in proposals.mentions.values():
        for mention in mentions:
            if not mention.missing and len(mention.extent) <= 2 * len(mention.positions):
                for position in mention.positions:
                    rivals[position].add((frozenset(mention.positions), mention.source, mention.weight))
    sides = Counter(_SIDES[word] for word in proposals.stems if word in _SIDES)

    title_ids = numpy.full((len(titles), _TITLE_WORDS), -1)
    slots = numpy.full((len(titles), MAX_MENTIONS), -1)
    code_features, features = [], []
    owned: list[tuple[int, Mention]] = []
    for row, (code, description) in enumerate(titles.items()):
        title = _title_words(description)
        title_ids[row, : len(title)] = [word_ids.get(word, 0) for word in title[:_TITLE_WORDS]]
        count, side = proposals.counts.get(code, 0), _side_of(title)
        given = (log1p(count), count > 0, code in phrased_codes, code in code_ids)
        code_features.append(_code_features(code, title, sides, note, *given))
        for slot, mention in enumerate(proposals.mentions.get(code, ())):
            slots[row, slot] = len(owned)
            owned.append((row, mention))
            features.append(_mention_features(mention, side, note, proposals.stems, rivals, around(mention.sentence)))

    contexts = numpy.array(
        [context_words(mention, note.sentences[mention.sentence]) for _, mention in owned], dtype="int64"
    )
    positions, roles = torch.from_numpy(contexts.reshape(len(owned), 2, _CONTEXT_WORDS)).unbind(dim=1)
    return CodeInputs(
        titles=torch.from_numpy(title_ids),
        ids=torch.tensor([code_ids.get(code, 0) for code in titles]),
        categories=torch.from_numpy(numpy.unique([code[:3] for code in titles], return_inverse=True)[1]),
        features=_floats(code_features, N_CODE_FEATURES),
        overlaps=_overlaps(list(titles), proposals),
        slots=torch.from_numpy(slots),
        mention_codes=torch.tensor([row for row, _ in owned], dtype=torch.long),
        mention_sentences=torch.tensor([mention.sentence for _, mention in owned], dtype=torch.long),
        mention_positions=positions,
        mention_roles=roles,
        mention_features=_floats(features, N_MENTION_FEATURES),
    )
