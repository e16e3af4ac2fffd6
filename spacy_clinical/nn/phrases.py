"""The pretrained encoders of phrases and of codes, which share one space and one table of hashed word parts."""

from collections.abc import Sequence
from itertools import chain

import numpy
import torch
from torch import Tensor, nn

from .dropout import drop_ids

# A bag is its members laid end to end, and where each bag starts.
Bags = tuple[Tensor, Tensor]


def bags(members: Sequence[Sequence[int]]) -> Bags:
    lengths = numpy.fromiter(map(len, members), "int64")
    joined = numpy.fromiter(chain.from_iterable(members), "int64")
    return torch.from_numpy(joined), torch.from_numpy(lengths.cumsum() - lengths)


def pool(vectors: Tensor, of: Bags) -> Tensor:
    """(bags, width): the sum of each bag's rows."""
    return nn.functional.embedding_bag(of[0], vectors, of[1], mode="sum")


def unit(vectors: Tensor) -> Tensor:
    return nn.functional.normalize(vectors, dim=-1)


class PhraseEncoders(nn.Module):
    def __init__(self, *, buckets: int, width: int, n_nodes: int) -> None:
        """n_nodes: the codes and categories with vectors of their own, and one more for the rest."""
        super().__init__()
        self.parts = nn.EmbeddingBag(buckets, width, mode="mean")
        nn.init.normal_(self.parts.weight, std=0.1)
        self.nodes = nn.Embedding(n_nodes, width, padding_idx=0)
        nn.init.zeros_(self.nodes.weight)
        self.hidden = nn.Sequential(nn.Linear(width, 2 * width), nn.GELU())
        self.change = nn.Linear(2 * width, width)
        nn.init.zeros_(self.change.weight)
        self.gate = nn.Linear(2 * width, 1)
        # A code of a later edition has only its title.
        self.node_dropout = nn.Dropout(0.3)

    def words(self, parts: Bags) -> Tensor:
        return self.parts(*parts)

    def phrases(self, summed_words: Tensor) -> tuple[Tensor, Tensor]:
        """RETURNS: unit vectors (phrases, width), and the log odds that each names something to code (phrases,)."""
        vectors = unit(summed_words)
        hidden = self.hidden(vectors * vectors.shape[-1] ** 0.5)
        return unit(vectors + 0.1 * self.change(hidden)), self.gate(hidden).squeeze(-1)

    def codes(self, summed_titles: Tensor, nodes: Tensor) -> Tensor:
        """nodes: (codes, 2), the ids of each code and of its category. RETURNS: unit vectors."""
        return unit(self.phrases(summed_titles)[0] + self.nodes(drop_ids(nodes, self.node_dropout)).sum(dim=1))
