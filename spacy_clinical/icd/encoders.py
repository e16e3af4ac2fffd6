"""Words, phrases and codes as vectors, through the pretrained encoders."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Self

import srsly
import torch
from torch import Tensor

from ..nn.phrases import Bags, PhraseEncoders, bags, pool
from ..nn.storage import dump_weights, load_weights
from .codes import category
from .stems import lower_words, stem, stem_words

_FORMAT_VERSION = 1
_RUNS = (3, 4, 5)


def content_words(text: str) -> list[str]:
    words = lower_words(text)
    return [word for word, its_stem in zip(words, stem_words(words), strict=True) if its_stem]


@lru_cache(maxsize=20_000)
def _parts(word: str, buckets: int) -> list[int]:
    """Its letter runs, and its stem with about the weight of them all, so that "hypo" and "hyper" stay apart."""
    marked = f"<{word}>"
    runs = [marked[start : start + size] for size in _RUNS for start in range(len(marked) - size + 1)]
    stems = [f"{salt}={stem(word)}" for salt in "12"] * (1 + len(runs) // 8)
    return [zlib.crc32(part.encode()) % buckets for part in (*runs, *stems)]


class Encoders:
    """They always run on the CPU, where proposing does."""

    def __init__(self, nodes: Sequence[str], buckets: int, width: int) -> None:
        """nodes: the codes and categories that get vectors of their own."""
        self._node_ids = {node: number for number, node in enumerate(nodes, start=1)}
        self._buckets = buckets
        self.width = width
        # What they were loaded from.
        self.stored = b""
        self.network = PhraseEncoders(buckets=buckets, width=width, n_nodes=len(nodes) + 1)

    def parts(self, words: Iterable[str]) -> Bags:
        return bags([_parts(word, self._buckets) for word in words])

    def nodes(self, codes: Iterable[str]) -> Tensor:
        ids = self._node_ids
        return torch.tensor([[ids.get(code, 0), ids.get(f"{category(code)}*", 0)] for code in codes])

    def embed(self, texts: Sequence[Sequence[str]]) -> tuple[Tensor, list[list[int]]]:
        """The vector of each distinct word, and each text as rows of those."""
        rows: dict[str, int] = {}
        numbered = [[rows.setdefault(word, len(rows)) for word in text] for text in texts]
        return self.network.words(self.parts(rows)), numbered

    def sum_words(self, texts: Iterable[str]) -> Tensor:
        words, numbered = self.embed([content_words(text) for text in texts])
        return pool(words, bags(numbered))

    def encode_codes(self, titles: Mapping[str, str]) -> Tensor:
        return self.network.codes(self.sum_words(titles.values()), self.nodes(titles))

    def to_bytes(self) -> bytes:
        sizes = {"nodes": list(self._node_ids), "buckets": self._buckets, "width": self.width}
        weights = dump_weights(self.network.state_dict(), int8=True)
        return srsly.msgpack_dumps({"format_version": _FORMAT_VERSION, "sizes": sizes, "weights": weights})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        stored = srsly.msgpack_loads(data)
        if stored["format_version"] > _FORMAT_VERSION:
            raise ValueError("A later release stored these encoders. Upgrade en_clinical_icd_deid.")
        # Loading must not move the seed of a training.
        with torch.random.fork_rng(devices=[]):
            encoders = cls(**stored["sizes"])
        encoders.network.load_state_dict(load_weights(stored["weights"]))
        encoders.network.eval().requires_grad_(False)
        encoders.stored = data
        return encoders


def node_names(codes: Sequence[str]) -> list[str]:
    return [*codes, *dict.fromkeys(f"{category(code)}*" for code in codes)]


def read_encoders(path: Path | None) -> bytes:
    """A file that pretraining wrote or, with no path, the encoders of the shipped coder."""
    if path:
        if not Path(path).is_file():
            raise ValueError(f"{path}: there is no such file. `spacy project run train-icd` writes one.")
        return Path(path).read_bytes()
    package = find_spec("en_clinical_icd_deid")
    model = Path(package.origin if package and package.origin else "").parent / "pipeline/icd_coder/model"
    return srsly.msgpack_loads(srsly.msgpack_loads(model.read_bytes())["attrs"][0]["encoders"])
