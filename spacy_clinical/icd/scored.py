"""What the `icd_coder` component asks of a model."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from spacy.tokens import Doc
from thinc.api import Model

from ..nn.grounded import CodeOutputs
from .note import MaskedNote
from .proposals import Mention
from .terminology import Terminology


class ScoredNote(NamedTuple):
    note: MaskedNote
    codes: list[str]
    mentions: dict[str, list[Mention]]
    outputs: CodeOutputs


class CodingModel(Model[list[MaskedNote], list[ScoredNote | None]]):
    """Gives None for a note with nothing to score. Its gradient is a list: that of each other note's logits."""

    terminology: Terminology
    # Of the scores in `doc.cats`.
    decimals = 4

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
