"""The nearest of many unit vectors."""

import torch
from torch import Tensor

from .int8 import Int8Linear, has_int8

_LANES = 16
# Beyond those wanted, since the first pass may be rough.
_SPARE_LANES = 2
_QUERIES_AT_ONCE = 96


class Neighbours:
    """It finds the best lanes, of every so many vectors, and then the best in those: far less to sort."""

    def __init__(self, vectors: Tensor) -> None:
        self._count = len(vectors)
        self._lane_count = -(-len(vectors) // _LANES)
        self._vectors = torch.nn.functional.pad(vectors, (0, 0, 0, self._lane_count * _LANES - len(vectors)))
        self._rough = Int8Linear(self._vectors) if has_int8() else None

    def __reduce__(self) -> tuple[type, tuple[Tensor]]:
        return Neighbours, (self._vectors[: self._count],)

    def _best_lanes(self, queries: Tensor, count: int) -> Tensor:
        similarities = self._rough(queries) if self._rough else queries @ self._vectors.T
        return similarities.unflatten(1, (_LANES, self._lane_count)).amax(dim=1).topk(count, sorted=False).indices

    def nearest(self, queries: Tensor, count: int) -> tuple[Tensor, Tensor]:
        """(queries, count) similarities and rows, best first."""
        if self._lane_count <= count + _SPARE_LANES or not len(queries):
            return (queries @ self._vectors[: self._count].T).topk(min(count, self._count))
        lanes = torch.cat([self._best_lanes(part, count + _SPARE_LANES) for part in queries.split(_QUERIES_AT_ONCE)])
        rows = (lanes[:, :, None] + torch.arange(_LANES) * self._lane_count).flatten(1)
        similarities = torch.bmm(torch.nn.functional.embedding(rows, self._vectors), queries[:, :, None]).squeeze(2)
        best = similarities.masked_fill(rows >= self._count, -1).topk(count)
        return best.values, rows.gather(1, best.indices)
