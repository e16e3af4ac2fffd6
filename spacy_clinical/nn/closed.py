"""The coding paper's network: the hierarchical encoder under one output for each code."""

from typing import Any

import torch
from torch import Tensor, nn

from .han import HierarchicalEncoder, NoteInputs


class ClosedHan(nn.Module):
    def __init__(self, *, n_codes: int, **encoder: Any) -> None:
        super().__init__()
        self.encoder = HierarchicalEncoder(**encoder)
        self.output = nn.Linear(self.encoder.width + self.encoder.embedding.embedding_dim, n_codes)

    def forward(self, notes: list[NoteInputs]) -> tuple[Tensor, Tensor]:
        """RETURNS: the logits (notes, codes), and each note's most attended sentence."""
        encoded = self.encoder(notes)
        logits = self.output(self.encoder.dropout(torch.stack([note.note for note in encoded])))
        return logits.float(), torch.stack([note.sentence_attention.argmax() for note in encoded])
