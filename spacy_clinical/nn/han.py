"""The hierarchical attention network: a BiRNN and attention over words, then over sentences (Yang et al., 2016)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from .attention import AttentionPooling
from .dropout import drop_ids
from .rnn import BiRNN, length_mask

# Bounds the memory that padding takes in a very long note.
_SENTENCES_AT_ONCE = 512


class NoteInputs(NamedTuple):
    words: Tensor  # (words,) ids, 0 for unknown
    word_features: Tensor  # (words, features)
    lengths: Tensor  # (sentences,)
    sentence_features: Tensor  # (sentences, features)


class EncodedNote(NamedTuple):
    words: Tensor  # (words, width)
    sentences: Tensor  # (sentences, width)
    note: Tensor  # (width + word_width,): the attended sentences, joined with the mean embedding


class HierarchicalEncoder(nn.Module):
    def __init__(
        self,
        *,
        n_words: int,
        n_word_features: int,
        n_sentence_features: int,
        cell: str,
        word_width: int,
        hidden_width: int,
        dropout: float,
    ) -> None:
        super().__init__()
        self.width = 2 * hidden_width
        self.embedding = nn.Embedding(n_words, word_width)
        nn.init.normal_(self.embedding.weight, std=0.1)
        self.dropout = nn.Dropout(dropout)
        self.word_rnn = BiRNN(cell=cell, input_width=word_width + n_word_features, hidden_width=hidden_width)
        self.word_attention = AttentionPooling(self.width)
        self.sentence_rnn = BiRNN(cell=cell, input_width=self.width + n_sentence_features, hidden_width=hidden_width)
        self.sentence_attention = AttentionPooling(self.width)

    def embed(self, ids: Tensor) -> Tensor:
        return self.dropout(self.embedding(drop_ids(ids, self.dropout)))

    def forward(self, notes: list[NoteInputs]) -> list[EncodedNote]:
        embedded = [self.embed(note.words) for note in notes]
        inputs = torch.cat([torch.cat(embedded), torch.cat([note.word_features for note in notes])], dim=-1)
        groups = torch.cat([note.lengths for note in notes]).split(_SENTENCES_AT_ONCE)
        parts = inputs.split([int(lengths.sum()) for lengths in groups])
        levels = [_encode(self.word_rnn, self.word_attention, *group) for group in zip(parts, groups, strict=True)]
        words, pooled = (torch.cat(level) for level in zip(*levels, strict=True))

        counts = [len(note.lengths) for note in notes]
        inputs = torch.cat([self.dropout(pooled), torch.cat([note.sentence_features for note in notes])], dim=-1)
        sentences, wholes = _encode(
            self.sentence_rnn, self.sentence_attention, inputs, inputs.new_tensor(counts).long()
        )
        return [
            EncodedNote(note_words, note_sentences, torch.cat([whole, vectors.mean(dim=0)]))
            for note_words, note_sentences, whole, vectors in zip(
                words.split([len(vectors) for vectors in embedded]),
                sentences.split(counts),
                wholes,
                embedded,
                strict=True,
            )
        ]


def _encode(rnn: BiRNN, attention: AttentionPooling, inputs: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """Sequences laid end to end -> their states laid end to end, and one pooled vector for each."""
    mask = length_mask(lengths, int(lengths.max()))
    padded = inputs.new_zeros(*mask.shape, inputs.shape[-1]).index_put((mask,), inputs)
    states = rnn(padded, lengths)
    return states[mask], attention(states, mask)
