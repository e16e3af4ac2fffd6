"""A terminology-grounded output for the hierarchical encoder.

A code's vector comes from its title, so a code unseen in training can be predicted. Each code attends to the
words around its mentions, to those mentions, and to the whole note. Then rival codes see one another's scores.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from .attention import masked_softmax
from .dropout import drop_ids
from .han import EncodedNote, HierarchicalEncoder, NoteInputs

_N_ROLES = 4
_N_RIVALRIES = 3


class CodeInputs(NamedTuple):
    titles: Tensor  # (codes, words) ids, padded with -1
    ids: Tensor  # (codes,) 0 for a code too rare to have a vector of its own
    categories: Tensor  # (codes,) equal within a category
    features: Tensor  # (codes, features)
    overlaps: Tensor  # (codes, codes) true where two rest on the same word
    slots: Tensor  # (codes, slots) rows of the mention tensors, padded with -1
    mention_codes: Tensor  # (mentions,)
    mention_sentences: Tensor  # (mentions,)
    mention_positions: Tensor  # (mentions, words) the words around each
    mention_roles: Tensor  # (mentions, words) 0 for padding
    mention_features: Tensor  # (mentions, features)


class CodeOutputs(NamedTuple):
    logits: Tensor  # (codes,)
    mention_attention: Tensor  # (codes, slots)
    best_sentences: Tensor  # (codes,)
    word_attention: Tensor  # (codes, slots, words) over the words around each mention


def _mlp(input_width: int, hidden_width: int, output_width: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(input_width, hidden_width), nn.GELU(), nn.Linear(hidden_width, output_width))


class GroundedHan(nn.Module):
    def __init__(
        self, *, n_codes: int, n_code_features: int, n_mention_features: int, **encoder: int | float | str
    ) -> None:
        super().__init__()
        self.encoder = HierarchicalEncoder(**encoder)  # type: ignore[arg-type]
        width, word_width = self.encoder.width, self.encoder.embedding.embedding_dim
        self.own_vectors = nn.Embedding(n_codes, width, padding_idx=0)
        nn.init.zeros_(self.own_vectors.weight)
        self.code = nn.Linear(word_width + n_code_features, width)
        self.roles = nn.Embedding(_N_ROLES, width)
        nn.init.normal_(self.roles.weight, std=0.1)
        self.mention = _mlp(3 * width + n_mention_features + n_code_features, 2 * width, width + 1)
        self.note = nn.Linear(width + word_width, width)
        self.score = _mlp(4 * width + n_code_features, 2 * width, width + 1)
        self.rescore = _mlp(2 * width + 2 * _N_RIVALRIES + 1, width, 1)
        # Few of the proposed codes are right.
        nn.init.constant_(self.score[-1].bias[:1], -3.0)  # type: ignore[index]

    def forward(self, notes: list[NoteInputs], codes: list[CodeInputs]) -> list[CodeOutputs]:
        return [self.score_note(*pair) for pair in zip(self.encoder(notes), codes, strict=True)]

    def _code_vectors(self, codes: CodeInputs) -> Tensor:
        present = (codes.titles >= 0)[:, :, None]
        title = (self.encoder.embed(codes.titles.clamp(min=0)) * present).sum(dim=1) / present.sum(dim=1).sqrt()
        own = self.own_vectors(drop_ids(codes.ids, self.encoder.dropout))
        return torch.tanh(self.code(torch.cat([title, codes.features], dim=-1)) + own)

    def _read_mentions(self, note: EncodedNote, codes: CodeInputs, vectors: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """RETURNS: each code's attended mention (codes, width), and its attention to mentions and to their words."""
        queries = vectors[codes.mention_codes]
        words = nn.functional.embedding(codes.mention_positions, note.words) + self.roles(codes.mention_roles)
        weights = masked_softmax((words * queries[:, None]).sum(dim=-1), codes.mention_roles > 0)
        read = torch.cat([(weights[:, :, None] * words).sum(dim=1), note.sentences[codes.mention_sentences]], dim=-1)
        features = [codes.mention_features, codes.features[codes.mention_codes]]
        mentions = self.mention(torch.cat([self.encoder.dropout(read), queries, *features], dim=-1))
        # Padding, at -1, picks the added row.
        slots = nn.functional.pad(mentions, (0, 0, 0, 1))[codes.slots]
        attention = masked_softmax(slots[:, :, 0], codes.slots >= 0)
        word_attention = nn.functional.pad(weights.detach(), (0, 0, 0, 1))[codes.slots]
        return (attention[:, :, None] * slots[:, :, 1:]).sum(dim=1), attention, word_attention

    def score_note(self, note: EncodedNote, codes: CodeInputs) -> CodeOutputs:
        dropout = self.encoder.dropout
        vectors = self._code_vectors(codes)
        mentioned, attention, word_attention = self._read_mentions(note, codes, vectors)
        sentence_attention = (vectors @ note.sentences.T).softmax(dim=-1)
        whole = torch.cat([sentence_attention @ note.sentences * vectors, self.note(note.note) * vectors], dim=-1)
        scored = self.score(torch.cat([mentioned, dropout(whole), vectors, codes.features], dim=-1))
        logits, states = scored[:, 0], scored[:, 1:]

        others = ~torch.eye(len(logits), dtype=torch.bool, device=logits.device)
        siblings = (codes.categories[:, None] == codes.categories[None, :]) & others
        rivalries = torch.stack([siblings, codes.overlaps & others, siblings & codes.overlaps])
        rivals = torch.where(rivalries, logits, -8.0).amax(dim=-1).T
        company = (logits.sigmoid().detach() * others) @ vectors
        seen = [rivals.sigmoid(), torch.tanh((logits[:, None] - rivals) / 2), logits.sigmoid()[:, None]]
        change = self.rescore(torch.cat([states, dropout(torch.tanh(company) * vectors), *seen], dim=-1)).squeeze(-1)
        return CodeOutputs((logits + change).float(), attention, sentence_attention.argmax(dim=-1), word_attention)


class PretrainedInputs(NamedTuple):
    words: Tensor  # (words, width)
    codes: Tensor  # (codes, width)


class PretrainedGroundedHan(nn.Module):
    """Also reads each word's and each code's vector from the pretrained encoders."""

    def __init__(
        self,
        *,
        pretrained_width: int,
        projected_width: int,
        reads_context: bool,
        n_word_features: int,
        n_code_features: int,
        **grounded: Any,
    ) -> None:
        super().__init__()
        self.reads_context = reads_context
        self.words = nn.Linear(pretrained_width, projected_width)
        self.codes = nn.Linear(pretrained_width, projected_width)
        self.grounded = GroundedHan(
            n_word_features=n_word_features + projected_width,
            n_code_features=n_code_features + projected_width,
            **grounded,
        )

    def _join(self, features: Tensor, project: nn.Linear, vectors: Tensor) -> Tensor:
        projected = self.grounded.encoder.dropout(project(vectors * vectors.shape[1] ** 0.5 / 2))
        return torch.cat([features.to(projected.device), projected], dim=-1)

    def _unread(self, note: NoteInputs) -> EncodedNote:
        encoder = self.grounded.encoder
        zeros, n_sentences = encoder.embedding.weight.new_zeros, len(note.lengths)
        whole = zeros(encoder.width + encoder.embedding.embedding_dim)
        return EncodedNote(zeros(len(note.words), encoder.width), zeros(n_sentences, encoder.width), zeros(0), whole)

    def forward(
        self, notes: list[NoteInputs], codes: list[CodeInputs], pretrained: list[PretrainedInputs]
    ) -> list[CodeOutputs]:
        codes = [
            each._replace(features=self._join(each.features, self.codes, vectors.codes))
            for each, vectors in zip(codes, pretrained, strict=True)
        ]
        if not self.reads_context:
            return [self.grounded.score_note(self._unread(note), each) for note, each in zip(notes, codes, strict=True)]
        notes = [
            note._replace(word_features=self._join(note.word_features, self.words, vectors.words))
            for note, vectors in zip(notes, pretrained, strict=True)
        ]
        return self.grounded(notes, codes)
