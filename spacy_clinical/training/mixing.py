"""New training notes, each made of two that share a code."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import partial

from spacy.util import registry

from ..corpora.coded import CodedNote
from ..corpora.coded_files import Augmenter
from ..text.sentences import sentence_texts


def _sentences(text: str) -> list[str]:
    """Each with the white space after it, so that lines and paragraphs stay as they were."""
    sentences = sentence_texts(f"{text.strip()}\n\n")
    return [sentence if sentence[-1].isspace() else f"{sentence} " for sentence in sentences]


def _mix(first: CodedNote, second: CodedNote, rng: random.Random) -> CodedNote:
    sentences = _sentences(first.text) + _sentences(second.text)
    order = in_place = list(range(len(sentences)))
    # Moves can undo each other.
    while order == in_place and len(order) > 1:
        order = in_place.copy()
        for moved in rng.sample(in_place, min(rng.randint(2, 4), len(order) - 1)):
            place = order.index(moved)
            elsewhere = (place + rng.randrange(1, len(order))) % len(order)
            order.insert(elsewhere, order.pop(place))
    text = "".join(sentences[index] for index in order).rstrip()
    return CodedNote(f"{first.id}+{second.id}", text, tuple(dict.fromkeys([*first.codes, *second.codes])))


def _interleave(new_per_real: Fraction, notes: Sequence[CodedNote], rng: random.Random) -> Iterator[CodedNote]:
    notes_with = defaultdict(list)
    for note in notes:
        for code in note.codes:
            notes_with[code].append(note)
    groups = [group for group in notes_with.values() if len(group) > 1]
    if notes and new_per_real and not groups:
        raise ValueError(f"Cannot mix notes: no two of the {len(notes)} training notes share a code.")
    for index, note in enumerate(notes):
        yield note
        for _ in range(int((index + 1) * new_per_real) - int(index * new_per_real)):
            first, second = rng.sample(rng.choice(groups), 2)
            yield _mix(first, second, rng)


@registry.misc("spacy_clinical.MixNotes.v1")
def make_note_mixer(share: float = 0.25) -> Augmenter:
    """Spreads new notes evenly among the real ones, which keep their order. `share` of the result is new."""
    if not 0 <= share < 1:
        raise ValueError(f"The share of mixed notes must be at least 0 and below 1, not {share}.")
    return partial(_interleave, Fraction(share / (1 - share)).limit_denominator())
