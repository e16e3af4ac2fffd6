"""Contextual embeddings: one vector a token from a spacy-transformers encoder.

The encoder gets word pieces made token by token, so every token has a piece and none can go unaligned.
"""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from spacy.util import registry
from spacy_transformers.data_classes import HFObjects, WordpieceBatch
from spacy_transformers.layers.transformer_model import TransformerModel
from spacy_transformers.span_getters import get_doc_spans
from thinc.api import Model, torch2xp, xp2torch
from thinc.types import Floats2d
from transformers.utils.generic import ModelOutput

from .encoder_shim import EncoderShim
from .windows import Gap, TokenizedNote, Window

MAX_TOKEN_PIECES = 8
# Encoders drop white space, so a line break is shown as this sign.
_LINE_BREAK = "\xb6"
_MAX_CACHED_WORDS = 50_000
_MAX_BATCH_PIECES = 2048


class ContextualEmbedding(Model[list[Window], list[Floats2d]]):
    is_trained = True

    def __init__(self, transformer: TransformerModel) -> None:
        super().__init__("contextual", _forward, init=_initialize, layers=[transformer], dims={"nO": None})
        self.encoder = transformer
        self._pieces: dict[str, list[int]] = {}

    @property
    def marks_capitals(self) -> bool:
        """Whether the encoder has a second segment vector, which we use to show an uncased encoder the capitals."""
        return bool(getattr(self.encoder.transformer.config, "type_vocab_size", 0) > 1)

    def pieces(self, word: str, gap: Gap) -> list[int]:
        key = word if gap == Gap.NONE else f" {word}"
        if key not in self._pieces:
            if len(self._pieces) >= _MAX_CACHED_WORDS:
                self._pieces = {}
            tokenizer = self.encoder.tokenizer
            backend = tokenizer.backend_tokenizer
            backend.no_padding()
            # A rule of dashes says no more than two do.
            ids = backend.encode(key if word[0].isalnum() else key[:3], add_special_tokens=False).ids
            self._pieces[key] = ids[:MAX_TOKEN_PIECES] or [tokenizer.unk_token_id]
        return self._pieces[key]

    def words(self, note: TokenizedNote) -> list[str]:
        return note.words

    def states(self, output: Any) -> torch.Tensor:
        return output.last_hidden_state

    def prepare_encoder(self) -> None:
        """Called once, on the pretrained weights."""
        if self.marks_capitals:
            segments = self.encoder.transformer.embeddings.token_type_embeddings.weight.data
            segments[1] = segments[0]

    def count_pieces(self, note: TokenizedNote, stretch: range) -> list[int]:
        part = slice(stretch.start, stretch.stop)
        pairs = zip(self.words(note)[part], note.gaps[part], strict=True)
        return [len(self.pieces(word, gap)) + (gap >= Gap.LINE) for word, gap in pairs]

    def encode(self, window: Window) -> tuple[list[int], list[int], list[int]]:
        """RETURNS: the piece ids, whether each piece is of a capitalised word, and each token's first piece."""
        tokenizer = self.encoder.tokenizer
        line_break = self.pieces(_LINE_BREAK, Gap.NONE)[0]
        ids, capitals, firsts = [tokenizer.cls_token_id], [0], []
        for word, gap in zip(self.words(window.note)[window.start : window.end], window.gaps, strict=True):
            if gap >= Gap.LINE:
                ids.append(line_break)
                capitals.append(0)
            pieces = self.pieces(word, gap)
            firsts.append(len(ids))
            ids += pieces
            capitals += [word[0].isupper()] * len(pieces)
        return [*ids, tokenizer.sep_token_id], [*capitals, 0], firsts

    def _pad(self, rows: list[list[int]], filler: int = 0) -> Any:
        width = max(map(len, rows))
        return self.ops.asarray([row + [filler] * (width - len(row)) for row in rows], dtype="int64")

    def embed(self, windows: list[Window], is_train: bool) -> tuple[list[Floats2d], Callable[..., list[Window]]]:
        ids, capitals, firsts = zip(*map(self.encode, windows), strict=True)
        vectors: dict[int, Any] = {}
        steps = []
        for batch in _batch_by_length([len(row) for row in ids]):
            pieces = WordpieceBatch(
                strings=[],
                input_ids=self._pad([ids[index] for index in batch], self.encoder.tokenizer.pad_token_id),
                attention_mask=self._pad([[1] * len(ids[index]) for index in batch]),
                lengths=[len(ids[index]) for index in batch],
                token_type_ids=self._pad([capitals[index] for index in batch]) if self.marks_capitals else None,
            )
            output, backprop_encoder = self.encoder.layers[0](pieces, is_train)
            states = self.states(output)
            vectors |= {index: torch2xp(states[row, firsts[index]].float()) for row, index in enumerate(batch)}
            if is_train:
                steps.append((batch, torch.zeros_like(states), backprop_encoder))

        def backprop(d_vectors: list[Floats2d]) -> list[Window]:
            for batch, d_states, backprop_encoder in steps:
                for row, index in enumerate(batch):
                    d_states[row, firsts[index]] = xp2torch(d_vectors[index]).to(d_states)
                backprop_encoder(ModelOutput(last_hidden_state=d_states))
            return []

        return [vectors[index] for index in range(len(windows))], backprop


def make_encoder(name: str, settings: dict[str, Any], *, learn_rate_scale: float, bfloat16: bool) -> TransformerModel:
    transformer = TransformerModel(name, get_doc_spans, grad_scaler_config={})
    # On a CPU in bfloat16, the fused attention kernel loses to the plain one.
    objects = HFObjects(None, None, None, {}, {**settings, "attn_implementation": "eager"})
    transformer.layers[0].shims[0] = EncoderShim(objects, learn_rate_scale=learn_rate_scale, bfloat16=bfloat16)
    return transformer


@registry.architectures("spacy_clinical.ContextualEmbedding.v1")
def build_contextual_embedding(
    name: str, learn_rate_scale: float = 0.1, dropout: float = 0.1, bfloat16: bool = True
) -> Model:
    """A fine-tuned BERT-like encoder, stored in 8 bits.

    name: a Hugging Face model's name or folder. Only initialising reads it.
    learn_rate_scale: the encoder's learning rate, as a share of the optimizer's.
    bfloat16: compute in 16 bits where the CPU has the instructions. A GPU that has them uses them to train.
    """
    # On a CPU, dropout on attention is slow.
    settings = {"hidden_dropout_prob": dropout, "attention_probs_dropout_prob": 0.0}
    return ContextualEmbedding(make_encoder(name, settings, learn_rate_scale=learn_rate_scale, bfloat16=bfloat16))


def _initialize(model: ContextualEmbedding, X: Any = None, Y: Any = None) -> None:
    if not model.has_dim("nO"):
        model.encoder.initialize()
        model.set_dim("nO", model.encoder.get_dim("nO"))
        model.prepare_encoder()


def _forward(model: ContextualEmbedding, windows: list[Window], is_train: bool) -> tuple[list[Floats2d], Callable]:
    return model.embed(windows, is_train)


def _batch_by_length(lengths: list[int]) -> Iterator[list[int]]:
    """Indices in batches that need little padding and bounded memory."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lambda index: -lengths[index]):
        width = lengths[batch[0]] if batch else 0
        if batch and (width * (len(batch) + 1) > _MAX_BATCH_PIECES or lengths[index] < 0.75 * width):
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch
