"""Runs, fine-tunes and stores a spacy-transformers encoder."""

import json
from contextlib import nullcontext
from functools import partial
from typing import Any, Self, cast

import srsly
import torch
from spacy_transformers.data_classes import HFObjects
from spacy_transformers.layers.hf_shim import HFShim
from thinc.api import ArgsKwargs, Optimizer
from tokenizers import Tokenizer
from transformers import AutoConfig, AutoModel, PreTrainedTokenizerFast

from ..base.device import current_device, has_bfloat16
from ..base.shim import predict_quickly
from ..nn.bert import Bert, is_plain_bert
from ..nn.dropout import QuickDropout
from ..nn.storage import dump_weights, load_weights

_SPECIAL_TOKENS = ("cls_token", "sep_token", "pad_token", "unk_token")


def _use_quick_dropout(encoder: torch.nn.Module) -> None:
    for module in encoder.modules():
        if type(dropout := getattr(module, "dropout", None)) is torch.nn.Dropout:
            module.dropout = QuickDropout(dropout.p)


class EncoderShim(HFShim):
    """Adds bfloat16 arithmetic, a learning rate of the encoder's own, and 8-bit storage."""

    def __init__(self, objects: HFObjects, *, learn_rate_scale: float, bfloat16: bool) -> None:
        super().__init__(objects, grad_scaler_config={})
        self._learn_rate_scale = learn_rate_scale
        self._bfloat16 = bfloat16

    def __call__(self, inputs: ArgsKwargs, is_train: bool) -> Any:
        # Piece vectors stay fixed: training meets few of them, and would pull those away from the rest.
        self._model.get_input_embeddings().requires_grad_(False)
        if is_train:
            _use_quick_dropout(self._model)
        device = self.device.type
        is_wanted = self._bfloat16 and (is_train or device == "cpu")
        # Thinc opens a CUDA autocast of its own, which takes its type from ours. bfloat16 needs no gradient scaling.
        self._mixed_precision = is_wanted and device == "cuda" and has_bfloat16(device)
        with torch.autocast(device, dtype=torch.bfloat16) if is_wanted and has_bfloat16(device) else nullcontext():
            return super().__call__(inputs, is_train)

    def predict(self, inputs: ArgsKwargs) -> Any:
        return predict_quickly(self._model, inputs)

    def finish_update(self, optimizer: Optimizer) -> None:
        super().finish_update(cast(Optimizer, partial(optimizer, lr_scale=self._learn_rate_scale)))

    def to_bytes(self) -> bytes:
        if self._model is None:
            return b""
        tokenizer = self._hfmodel.tokenizer
        config = json.loads(self._model.config.to_json_string(use_diff=False))
        config.pop("_name_or_path", None)
        return srsly.msgpack_dumps(
            {
                "config": json.dumps(config),
                "tokenizer": tokenizer.backend_tokenizer.to_str(),
                "special_tokens": {name: getattr(tokenizer, name) for name in _SPECIAL_TOKENS},
                "weights": dump_weights(self._model.state_dict(), int8=True),
            }
        )

    def from_bytes(self, bytes_data: bytes) -> Self:
        if bytes_data:
            stored = srsly.msgpack_loads(bytes_data)
            tokenizer = PreTrainedTokenizerFast(
                tokenizer_object=Tokenizer.from_str(stored["tokenizer"]), **stored["special_tokens"]
            )
            config = AutoConfig.for_model(**json.loads(stored["config"]))
            build = Bert if is_plain_bert(config) else partial(AutoModel.from_config, attn_implementation="eager")
            self._model = build(config)
            self._model.load_state_dict(load_weights(stored["weights"]), assign=True)
            self._model.to(current_device())
            self._hfmodel = HFObjects(tokenizer, self._model, None)
        return self
