"""The de-identification network: character, word and contextual embeddings, a BiRNN, and a CRF's scores."""

import torch
from torch import Tensor, nn

from .characters import CharacterEncoder
from .crf import constrain
from .dropout import QuickDropout, drop_ids
from .rnn import BiRNN

N_GAPS = 5
_GAP_WIDTH = 8


class TaggerNetwork(nn.Module):
    """A width of 0 leaves that embedding out."""

    def __init__(
        self,
        *,
        n_tags: int,
        n_words: int,
        cell: str,
        character_width: int,
        word_width: int,
        contextual_width: int,
        hidden_width: int,
        dropout: float,
        word_dropout: float,
        vector_width: int = 0,
    ) -> None:
        super().__init__()
        self.characters = CharacterEncoder(cell=cell, width=character_width) if character_width else None
        self.words = nn.Embedding(n_words, word_width) if word_width else None
        if self.words is not None:
            nn.init.normal_(self.words.weight, std=0.1)
        self.vectors = nn.Linear(vector_width, word_width, bias=False) if vector_width else None
        if self.vectors is not None:
            nn.init.normal_(self.vectors.weight, std=0.5)
        self.word_dropout = nn.Dropout(word_dropout)
        self.gaps = nn.Embedding(N_GAPS, _GAP_WIDTH)
        self.dropout = QuickDropout(dropout)
        input_width = 2 * character_width + word_width + contextual_width + _GAP_WIDTH
        self.rnn = BiRNN(cell=cell, input_width=input_width, hidden_width=hidden_width)
        # The output also sees the embeddings, which gives the encoder a short path to the loss.
        self.output = nn.Linear(2 * hidden_width + input_width, n_tags)
        self.transitions = nn.Parameter(torch.zeros(n_tags, n_tags))

    def forward(
        self,
        spellings: Tensor,
        word_ids: Tensor,
        types: Tensor,
        gaps: Tensor,
        contextual: Tensor,
        lengths: Tensor,
        vectors: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        """Score every tag of every token.

        spellings (types, characters), word_ids (types,), vectors (types, vector_width): the batch's distinct words.
        types, gaps (batch, steps): each token's row in those, and the kind of white space before it.
        contextual (batch, steps, contextual_width), lengths (batch,).
        RETURNS: emissions (batch, steps, tags) and transitions (tags, tags).
        """
        parts = [contextual, self.gaps(gaps)]
        if self.characters is not None:
            parts.append(nn.functional.embedding(types, self.characters(spellings)))
        if self.words is not None:
            # Known words sometimes pass as unknown, or "unknown" would come to mean "identifier".
            words = self.words(drop_ids(word_ids[types], self.word_dropout))
            parts.append(words + nn.functional.embedding(types, self.vectors(vectors)) if self.vectors else words)
        embedded = self.dropout(torch.cat(parts, dim=-1))
        states = self.dropout(self.rnn(embedded, lengths))
        return self.output(torch.cat([states, embedded], dim=-1)).float(), constrain(self.transitions)
