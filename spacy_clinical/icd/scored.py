"""What the `icd_coder` component asks of a model."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from spacy.tokens import Doc
from thinc.api import Model

from ..nn.grounded import CodeOutputs
from .concepts import Concepts
from .note import MaskedNote
from .proposals import Mention
from .terminology import Terminology
from .visit import MODES

_MAX_EVIDENCE = 3


class ScoredNote(NamedTuple):
    note: MaskedNote
    codes: list[str]
    mentions: dict[str, list[Mention]]
    outputs: CodeOutputs
    # Of the note's edition, from a model that scores concepts.
    concepts: Concepts | None = None


def attended(mentions: list[Mention], weights: list[float]) -> list[Mention]:
    """The few that a code attended to most, strongest first."""
    ranked = sorted(zip(weights, mentions, strict=False), key=lambda pair: -pair[0])[:_MAX_EVIDENCE]
    return [mention for weight, mention in ranked if weight >= ranked[0][0] / 2]


class CodingModel(Model[list[MaskedNote], list[ScoredNote | None]]):
    """Gives None for a note with nothing to score. Its gradient is a list: that of each other note's logits."""

    terminology: Terminology
    # Of the scores in `doc.cats`.
    decimals = 4
    modes: tuple[str, ...] = MODES[:1]
    reads_visit = False

    def build(
        self,
        read_gold: Callable[[], Iterable[Doc]],
        *,
        codes_of: Callable[[Doc], set[str]],
        labels: Sequence[str],
        phrasings: dict[str, list[str]],
    ) -> list[str]:
        """Make fresh weights for these notes, and for `labels` beside their codes. RETURNS: the component's labels."""
        raise NotImplementedError

    def positives(self, scored: ScoredNote, gold: set[str]) -> set[str]:
        """The codes that training should raise."""
        return gold
