"""The fast de-identification network. All that it knows of a word is computed once for each distinct word."""

import torch
from torch import Tensor, nn

from .crf import constrain
from .dropout import QuickDropout, drop_ids
from .rnn import BiRNN
from .tagger import N_GAPS

_FEATURE_WIDTH = 48
_SHAPE_WIDTH = 32


class FastTaggerNetwork(nn.Module):
    def __init__(
        self,
        *,
        n_tags: int,
        piece_width: int,
        buckets: int,
        width: int,
        hidden_width: int,
        depth: int,
        dropout: float,
        word_dropout: float,
    ) -> None:
        super().__init__()
        self.features = nn.EmbeddingBag(buckets, _FEATURE_WIDTH, mode="sum", padding_idx=0)
        nn.init.normal_(self.features.weight, std=0.03)
        self.piece_norm = nn.LayerNorm(piece_width, elementwise_affine=False)
        self.words = nn.Sequential(
            nn.Linear(2 * piece_width + _FEATURE_WIDTH, 2 * width),
            nn.GELU(),
            nn.Linear(2 * width, width),
            nn.LayerNorm(width),
        )
        self.shapes = nn.EmbeddingBag(buckets // 16, _SHAPE_WIDTH, mode="sum")
        nn.init.normal_(self.shapes.weight, std=0.3)
        self.gaps = nn.Embedding(N_GAPS, _SHAPE_WIDTH)
        self.dropout = QuickDropout(dropout)
        self.word_dropout = word_dropout
        widths = [width + _SHAPE_WIDTH, *[2 * hidden_width] * (depth - 1)]
        self.rnns = nn.ModuleList(BiRNN(cell="lstm", input_width=each, hidden_width=hidden_width) for each in widths)
        self.output = nn.Sequential(
            nn.Linear(2 * hidden_width + widths[0], hidden_width), nn.GELU(), nn.Linear(hidden_width, n_tags)
        )
        self.transitions = nn.Parameter(torch.zeros(n_tags, n_tags))

    def forward(
        self, pieces: Tensor, features: Tensor, shapes: Tensor, types: Tensor, gaps: Tensor, lengths: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Score every tag of every token.

        pieces (types, 2, piece_width): the vector of each distinct word's first piece, and the mean of its pieces'.
        features, shapes (types, n): hashes of its spelling, padded with 0, and of its form.
        types, gaps (batch, steps): each token's row in those, and the kind of white space before it.
        RETURNS: emissions (batch, steps, tags) and transitions (tags, tags).
        """
        parts = [self.dropout(self.piece_norm(pieces).flatten(1)), 3 * self.features(drop_ids(features, self.dropout))]
        words = nn.functional.embedding(types, self.words(torch.cat(parts, dim=-1)))
        if self.training:
            # With only its form left, a word has to be judged by its context, as a new one will be.
            words = words * torch.rand(*types.shape, 1, device=types.device).ge_(self.word_dropout)
        forms = nn.functional.embedding(types, self.shapes(shapes)) + self.gaps(gaps)
        embedded = self.dropout(torch.cat([words, forms], dim=-1))
        states = self.rnns[0](embedded, lengths)
        for rnn in self.rnns[1:]:
            states = states + rnn(self.dropout(states), lengths)
        emissions = self.output(torch.cat([self.dropout(states), embedded], dim=-1))
        return emissions.float(), constrain(self.transitions)
