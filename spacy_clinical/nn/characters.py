"""Word vectors from spelling (Lample et al., 2016)."""

import torch
from torch import Tensor, nn

from .rnn import BiRNN

N_CHARACTERS = 256


class CharacterEncoder(nn.Module):
    def __init__(self, *, cell: str, width: int) -> None:
        super().__init__()
        self.width = width
        self.embed = nn.Embedding(N_CHARACTERS, width, padding_idx=0)
        self.rnn = BiRNN(cell=cell, input_width=width, hidden_width=width)

    def forward(self, characters: Tensor) -> Tensor:
        """(words, characters), padded with 0 -> (words, 2 * width): each direction's last state."""
        lengths = (characters > 0).sum(dim=1).clamp(min=1)
        states = self.rnn(self.embed(characters), lengths)
        last = states[torch.arange(len(states), device=states.device), lengths - 1]
        return torch.cat([last[:, : self.width], states[:, 0, self.width :]], dim=-1)
