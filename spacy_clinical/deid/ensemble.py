"""Two taggers as one: the mean of their CRFs' scores."""

from collections.abc import Callable
from typing import Any

from spacy.util import registry
from thinc.api import Model

from .model import CrfScores, TaggerModel
from .windows import TokenizedNote, Window


class TaggerEnsemble(Model[list[Window], CrfScores]):
    def __init__(self, first: Any, second: Any) -> None:
        super().__init__("tagger_ensemble", _forward, layers=[first, second])
        self.members: tuple[TaggerModel, TaggerModel] = (first, second)

    def build(self, *, n_labels: int, words: list[str]) -> None:
        for member in self.members:
            member.build(n_labels=n_labels, words=words)

    def windows(self, note: TokenizedNote) -> list[Window]:
        """Both read the same windows: those of a member with an encoder, whose length is limited."""
        return max(self.members, key=lambda member: member.contextual is not None).windows(note)


@registry.architectures("spacy_clinical.TaggerEnsemble.v1")
def build_tagger_ensemble(first: Model, second: Model) -> Model:
    """Averages two `spacy_clinical.BiRnnCrfTagger`s, such as a GRU and an LSTM, before decoding."""
    return TaggerEnsemble(first, second)


def _forward(model: TaggerEnsemble, windows: list[Window], is_train: bool) -> tuple[CrfScores, Callable[..., Any]]:
    scores, backprops = zip(*(member(windows, is_train) for member in model.members), strict=True)

    def backprop(d_scores: CrfScores) -> list[Window]:
        for backprop_member in backprops:
            backprop_member(CrfScores(*(tensor / 2 for tensor in d_scores)))
        return []

    return CrfScores(*((first + second) / 2 for first, second in zip(*scores, strict=True))), backprop
