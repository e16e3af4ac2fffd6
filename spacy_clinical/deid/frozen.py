"""A contextual embedding that is never trained, so its vectors can be computed once."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numpy
import torch
from spacy.util import registry
from thinc.api import Model, to_numpy, torch2xp
from thinc.types import Floats2d

from ..base.files import all_or_nothing
from ..nn.storage import dump_weights, load_weights
from .contextual import ContextualEmbedding, make_encoder
from .windows import TokenizedNote, Window


class FrozenEmbedding(ContextualEmbedding):
    is_trained = False
    # It is never saved, so a loaded pipeline writes nothing about the notes that it reads.
    _cache: Path | None = None

    @property
    def marks_capitals(self) -> bool:
        return False

    def words(self, note: TokenizedNote) -> list[str]:
        """An encoder that cannot adapt needs the accents that it was trained with."""
        return note.written_words

    def states(self, output: Any) -> torch.Tensor:
        """The mean of all layers, which is where ELMo's mix starts."""
        return torch.stack([layer.float() for layer in output.hidden_states]).mean(dim=0)

    def prepare_encoder(self) -> None:
        """Round the weights as saving will, so that the tagger learns from the vectors that it will later get."""
        transformer = self.encoder.transformer.requires_grad_(False)
        transformer.load_state_dict(load_weights(dump_weights(transformer.state_dict(), int8=True)))

    def use_cache(self, folder: Path) -> None:
        """Each encoder has a folder of its own in there."""
        digest = hashlib.sha256()
        for weights in self.encoder.transformer.parameters():
            digest.update(weights.detach().cpu().contiguous().numpy().data)
        Path(folder).mkdir(mode=0o700, parents=True, exist_ok=True)
        self._cache = Path(folder, digest.hexdigest()[:16])
        self._cache.mkdir(mode=0o700, exist_ok=True)

    def embed(self, windows: list[Window], is_train: bool) -> tuple[list[Floats2d], Callable[..., list[Window]]]:
        vectors = self._embed_cached(windows, self._cache) if self._cache else super().embed(windows, False)[0]
        return vectors, lambda d_vectors: []

    def _embed_cached(self, windows: list[Window], cache: Path) -> list[Floats2d]:
        keys = (repr(self.encode(window)).encode() for window in windows)
        paths = [cache / f"{hashlib.sha256(key).hexdigest()}.npy" for key in keys]
        if missing := {path: window for path, window in zip(paths, windows, strict=True) if not path.exists()}:
            for path, vectors in zip(missing, super().embed(list(missing.values()), False)[0], strict=True):
                with all_or_nothing(path) as unfinished:
                    numpy.save(unfinished, to_numpy(vectors).astype("float16"))
        joined = torch.from_numpy(numpy.concatenate([numpy.load(path) for path in paths]))
        parts = joined.to(self.encoder.transformer.device).float().split([len(window) for window in windows])
        return [cast(Floats2d, torch2xp(part)) for part in parts]


def cache_frozen_vectors(model: Model, folder: Path) -> None:
    for layer in model.walk():
        if isinstance(layer, FrozenEmbedding):
            layer.use_cache(folder)


@registry.architectures("spacy_clinical.FrozenEmbedding.v1")
def build_frozen_embedding(name: str, bfloat16: bool = True) -> Model:
    """A BERT-like encoder that stays as it is, as ELMo does in the paper. It is stored in 8 bits.

    name: a Hugging Face model's name or folder. Only initialising reads it.
    bfloat16: compute in 16 bits where the CPU has the instructions.
    """
    return FrozenEmbedding(make_encoder(name, {"output_hidden_states": True}, learn_rate_scale=0.0, bfloat16=bfloat16))
