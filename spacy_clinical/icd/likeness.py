"""Features that say, through the pretrained encoders, how well a note's words support each proposed concept."""

from collections.abc import Iterable
from functools import reduce
from itertools import chain
from math import log1p

import numpy
import torch
from torch import Tensor

from ..nn.phrases import unit
from ..text.sections import SECTIONS
from .catalogue import Catalogue
from .note import MaskedNote
from .proposals import Mention, Proposals
from .retrieval import Hit, NoteVectors

N_MENTION_FEATURES = 19
N_CODE_FEATURES = 21
_TITLE_WORDS = 10
_WORDS_AT_ONCE = 2048
_ASSESSMENT = SECTIONS.index("assessment")
_NO_HIT = Hit((), 0.0, 0.0, 0.3)


class _Titles:
    """Some words of each proposed concept's title."""

    def __init__(self, titles: list[list[str]], catalogue: Catalogue) -> None:
        # Column 0 pads, with no weight.
        columns = {"code": 0}
        self.columns = numpy.zeros((len(titles), _TITLE_WORDS), dtype="int64")
        present = numpy.zeros(self.columns.shape, dtype="float32")
        for row, said in enumerate(title[:_TITLE_WORDS] for title in titles):
            self.columns[row, : len(said)] = [columns.setdefault(word, len(columns)) for word in said]
            present[row, : len(said)] = 1
        vectors = catalogue.title_vectors(list(columns))
        self._vectors = unit(vectors).T
        weights = vectors.norm(dim=1).numpy()[self.columns] * present
        self.totals = weights.sum(axis=1)
        self._weights = weights / weights.sum(axis=1, keepdims=True).clip(1e-6)

    def nearness(self, words: numpy.ndarray) -> numpy.ndarray:
        """For each word of a title, the similarity of the nearest of these unit vectors."""
        parts = (words[start : start + _WORDS_AT_ONCE] for start in range(0, len(words), _WORDS_AT_ONCE))
        # NumPy's own product would wake a second pool of threads, which would fight torch's for the cores.
        return reduce(numpy.maximum, ((torch.from_numpy(part) @ self._vectors).numpy().max(axis=0) for part in parts))

    def support(self, nearness: numpy.ndarray, rows: numpy.ndarray | slice) -> list[numpy.ndarray]:
        """nearness: (rows, title words). RETURNS: its weighted mean, and the weight of the least supported word."""
        weights = self._weights[rows]
        return [(nearness * weights).sum(axis=1), ((1 - nearness) * weights).max(axis=1)]


def _heads_item(mention: Mention, note: MaskedNote) -> tuple[bool, bool, bool]:
    """Whether it opens its sentence, whether that opens a line, and whether it closes its clause."""
    sentence, extent = note.sentences[mention.sentence], mention.extent
    before = note.tokens[sentence.start - 1].end if sentence.start else 0
    return (
        not any(word.isalpha() and len(word) > 1 for word in note.words[sentence.start : extent.start]),
        not before or "\n" in note.text[before : note.tokens[sentence.start].start],
        extent.stop == sentence.stop or not note.words[extent.stop].isalnum(),
    )


def _best_around(hits: list[dict[str, Hit]]) -> tuple[dict[int, float], dict[int, int]]:
    """For each token, the best similarity of any hit on it, and the length of the longest sure one."""
    best: dict[int, float] = {}
    longest: dict[int, int] = {}
    for hit in (hit for of_sentence in hits for hit in of_sentence.values() if not hit.gap):
        for position in hit.positions:
            best[position] = max(best.get(position, 0.0), hit.similarity)
            if hit.chance > 0.6 and hit.similarity > 0.6:
                longest[position] = max(longest.get(position, 0), len(hit.positions))
    return best, longest


def likeness_features(
    note: MaskedNote,
    proposals: Proposals,
    codes: list[str],
    hits: list[dict[str, Hit]],
    vectors: NoteVectors,
    catalogue: Catalogue,
) -> tuple[Tensor, Tensor]:
    """RETURNS: (codes, features), and (mentions, features) in the order of the codes."""
    titles, denials = (_Titles(list(each), catalogue) for each in zip(*map(catalogue.claims, codes), strict=True))
    concepts = catalogue.vectors[[catalogue.rows[code] for code in codes]]
    owned = [(row, mention) for row, code in enumerate(codes) for mention in proposals.mentions.get(code, ())]
    owners = numpy.array([row for row, _ in owned], dtype="int64")
    encode, words = catalogue.encoders.network.phrases, unit(vectors.words).numpy()

    def nearness(positions: Iterable[int], of: _Titles = titles) -> numpy.ndarray:
        return of.nearness(words[sorted({0, *map(vectors.rows.__getitem__, positions)})])

    def support(positions: Iterable[int], of: _Titles = titles) -> list[numpy.ndarray]:
        return of.support(nearness(positions, of)[of.columns], slice(None))

    numbers = {number: row for row, number in enumerate(dict.fromkeys(mention.sentence for _, mention in owned))}
    places = numpy.array([numbers[mention.sentence] for _, mention in owned], dtype="int64")
    by_sentence = numpy.array([nearness(note.sentences[number]) for number in numbers], dtype="float32", ndmin=2)
    phrases, gates = encode(vectors.sum_at([mention.positions for _, mention in owned]))
    sentences, _ = encode(vectors.sum_at([tuple(note.sentences[number]) for number in numbers]))
    likeness = (phrases * concepts[owners]).sum(dim=1).numpy()
    best, longest = _best_around(hits)
    listed = [
        [
            *(hit is not _NO_HIT, hit.similarity, hit.chance, 4 * hit.gap, not hit.gap),
            2 * max(0.0, best.get(mention.anchor, 0.0) - similarity),
            longest.get(mention.anchor, 0) > len(mention.positions),
            log1p(len(mention.positions)),
            not mention.weight,
            *_heads_item(mention, note),
        ]
        for (row, mention), similarity in zip(owned, likeness.tolist(), strict=True)
        for hit in [hits[mention.sentence].get(codes[row], _NO_HIT)]
    ]
    measured = [
        likeness,
        gates.sigmoid().numpy(),
        (sentences[places] * concepts[owners]).sum(dim=1).numpy(),
        *titles.support(by_sentence[places[:, None], titles.columns[owners]], owners),
    ]
    flags = [note.visit.mode == "mentions", note.visit.is_inpatient]
    of_mentions = [numpy.array(listed).reshape(len(owned), 12), *measured, numpy.tile(flags, (len(owned), 1))]

    assessment = [each for each, section in zip(note.sentences, note.sections, strict=True) if section == _ASSESSMENT]
    assessed = [note.sections[mention.sentence] == _ASSESSMENT for _, mention in owned]
    best_likeness, in_assessment = numpy.zeros((2, len(codes)))
    numpy.maximum.at(best_likeness, owners, likeness)
    numpy.maximum.at(in_assessment, owners, likeness * assessed)
    categories = numpy.unique([code[:3] for code in codes], return_inverse=True)[1]

    def best_of_category(values: numpy.ndarray) -> numpy.ndarray:
        best = numpy.full(len(codes), -numpy.inf)
        numpy.maximum.at(best, categories, values)
        return best[categories]

    negated, _, hypothetical, *_ = note.statuses.T
    affirmed, denied = numpy.flatnonzero(negated + hypothetical == 0).tolist(), numpy.flatnonzero(negated).tolist()
    in_note, in_affirmed = support(range(len(note.words))), support(affirmed)
    # Of rival readings, the right one tends to say the most that the note bears out.
    merit = titles.totals / titles.totals.mean() * (in_affirmed[0] - 0.6 - in_affirmed[1])
    of_codes = [
        *in_note,
        *in_affirmed,
        *support(chain(*assessment)),
        denials.totals > 0,
        support(affirmed, denials)[0],
        support(denied, denials)[0],
        merit,
        merit - best_of_category(merit),
        merit == best_of_category(merit),
        best_likeness,
        in_assessment,
        best_of_category(in_assessment),
        numpy.log1p([catalogue.n_phrasings.get(code, 0) for code in codes]) / 2,
        [code in catalogue.concepts.sides for code in codes],
        numpy.tile([*flags, bool(assessment), log1p(len(assessment)) / 3], (len(codes), 1)),
    ]
    return tuple(torch.from_numpy(numpy.column_stack(each).astype("float32")) for each in (of_codes, of_mentions))  # type: ignore[return-value]
