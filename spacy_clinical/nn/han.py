"""The hierarchical attention network: a BiRNN and attention over words, then over sentences (Yang et al., 2016)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from .attention import AttentionPooling
from .dropout import drop_ids
from .rnn import BiRNN, Cell, length_mask

# Sequences are read in buckets of similar length. Small ones waste the least on padding; a GPU needs large ones.
_BUCKET_SIZE = {"cpu": 512, "cuda": 4096}


class NoteInputs(NamedTuple):
    words: Tensor  # (words,) ids, 0 for unknown
    word_features: Tensor  # (words, features)
    lengths: Tensor  # (sentences,)
    sentence_features: Tensor  # (sentences, features)


class EncodedNote(NamedTuple):
    words: Tensor  # (words, width)
    sentences: Tensor  # (sentences, width)
    sentence_attention: Tensor  # (sentences,)
    note: Tensor  # (width + word_width,): the attended sentences, joined with the mean embedding


class HierarchicalEncoder(nn.Module):
    def __init__(
        self,
        *,
        n_words: int,
        n_word_features: int = 0,
        n_sentence_features: int = 0,
        cell: str | Cell,
        word_width: int,
        hidden_width: int,
        dropout: float,
        attention: str = "plain",
    ) -> None:
        super().__init__()
        self.width = 2 * hidden_width
        self.embedding = nn.Embedding(n_words, word_width)
        nn.init.normal_(self.embedding.weight, std=0.1)
        self.dropout = nn.Dropout(dropout)
        self.word_rnn = BiRNN(cell=cell, input_width=word_width + n_word_features, hidden_width=hidden_width)
        self.word_attention = AttentionPooling(self.width, attention, word_width)
        self.sentence_rnn = BiRNN(cell=cell, input_width=self.width + n_sentence_features, hidden_width=hidden_width)
        self.sentence_attention = AttentionPooling(self.width, attention, word_width)

    def embed(self, ids: Tensor) -> Tensor:
        return self.dropout(self.embedding(drop_ids(ids, self.dropout)))

    def forward(self, notes: list[NoteInputs]) -> list[EncodedNote]:
        """The inputs may be on any device."""
        device = self.embedding.weight.device
        joined = NoteInputs(*(torch.cat(parts) for parts in zip(*notes, strict=True)))
        n_words = [len(note.words) for note in notes]
        n_sentences = torch.tensor([len(note.lengths) for note in notes])

        embedded = self.embed(joined.words.to(device))
        means = torch.stack([vectors.mean(dim=0) for vectors in embedded.split(n_words)])
        inputs = torch.cat([embedded, joined.word_features.to(device)], dim=-1)
        owners = torch.repeat_interleave(n_sentences).to(device)
        words, _, pooled = _encode(self.word_rnn, self.word_attention, inputs, joined.lengths.cpu(), means[owners])
        inputs = torch.cat([self.dropout(pooled), joined.sentence_features.to(device)], dim=-1)
        sentences, weights, wholes = _encode(self.sentence_rnn, self.sentence_attention, inputs, n_sentences, means)

        counts = n_sentences.tolist()
        parts = words.split(n_words), sentences.split(counts), weights.split(counts), torch.cat([wholes, means], dim=-1)
        return [EncodedNote(*note) for note in zip(*parts, strict=True)]


def _encode(
    rnn: BiRNN, attention: AttentionPooling, inputs: Tensor, lengths: Tensor, means: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Sequences laid end to end -> their states and attention weights laid end to end, and a pooled vector for each.

    lengths: on the CPU, where the indices are worked out without waiting for a GPU.
    """
    device = inputs.device
    starts = lengths.cumsum(dim=0) - lengths
    order = lengths.argsort(stable=True)
    buckets = order.split(_BUCKET_SIZE.get(device.type, _BUCKET_SIZE["cpu"]))
    masks = [length_mask(lengths[rows], int(lengths[rows[-1]])) for rows in buckets]
    # Padding reads input 0, and is masked out.
    sources = [
        ((starts[rows, None] + torch.arange(mask.shape[1])) * mask) for rows, mask in zip(buckets, masks, strict=True)
    ]
    sources = [source.flatten() for source in sources]
    all_sources = torch.cat(sources)
    padded = inputs.index_select(0, all_sources.to(device)).split([len(source) for source in sources])

    states, weights, pooled = [], [], []
    for rows, mask, bucket in zip(buckets, masks, padded, strict=True):
        bucket_states = rnn(bucket.unflatten(0, mask.shape), lengths[rows].to(device))
        bucket_pooled, bucket_weights = attention(bucket_states, mask.to(device), means[rows.to(device)])
        states.append(bucket_states.flatten(0, 1))
        weights.append(bucket_weights.flatten())
        pooled.append(bucket_pooled)

    real = torch.cat([mask.flatten() for mask in masks]).nonzero().squeeze(1)
    places = real[all_sources[real].argsort()].to(device)
    return (
        torch.cat(states).index_select(0, places),
        torch.cat(weights).index_select(0, places),
        torch.cat(pooled).index_select(0, order.argsort().to(device)),
    )
