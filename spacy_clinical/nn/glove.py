"""GloVe vectors (Pennington, Socher and Manning, 2014) for words or codes."""

from collections.abc import Iterable, Iterator

import numpy
import torch
from scipy import sparse

_X_MAX = 100
_ALPHA = 0.75
# The authors' program has 0.05 and 1, with which a small corpus is far from converged after ten epochs.
_LEARNING_RATE = 0.15
_FIRST_SQUARES = 0.01
_CHUNK_ITEMS = 2_000_000
_MAX_BATCH = 16_384
_MIN_STEPS_PER_EPOCH = 200


def train_glove(
    sequences: Iterable[numpy.ndarray],
    n_items: int,
    width: int,
    *,
    window: int | None,
    epochs: int,
    seed: int = 0,
    device: torch.device | None = None,
) -> torch.Tensor:
    """Vectors of shape (n_items, width), on the CPU, from sequences of item indices, which are read once.

    Items up to `window` apart co-occur with weight 1/distance. Without a window, each pair in a sequence has weight 1.
    """
    if width < 1 or epochs < 0 or (window is not None and window < 1):
        raise ValueError(f"GloVe cannot train with width {width}, window {window} and {epochs} epochs.")
    pairs = _count_pairs(sequences, n_items, window).tocoo()
    rows, columns, counts = (torch.as_tensor(part, device=device) for part in (pairs.row, pairs.col, pairs.data))
    generator = torch.Generator().manual_seed(seed)
    # Items, then their contexts. The last column is the bias.
    table = ((torch.rand(2 * n_items, width + 1, generator=generator) - 0.5) / width).to(device)
    squares = torch.full_like(table, _FIRST_SQUARES)
    # Few pairs get small batches, so that an epoch still takes enough steps.
    batch_size = min(len(counts) // _MIN_STEPS_PER_EPOCH + 1, _MAX_BATCH)
    for _ in range(epochs):
        order = torch.randperm(len(counts), generator=generator).to(device)
        for start in range(0, len(order), batch_size):
            batch = order[start : start + batch_size]
            _adagrad_step(table, squares, torch.cat([rows[batch], columns[batch] + n_items]).long(), counts[batch])
    return (table[:n_items, :-1] + table[n_items:, :-1]).cpu()


def _adagrad_step(table: torch.Tensor, squares: torch.Tensor, indices: torch.Tensor, counts: torch.Tensor) -> None:
    """Changes only the rows in `indices`: the pairs' items, then their contexts."""
    items, contexts = table.index_select(0, indices).chunk(2)
    errors = torch.linalg.vecdot(items[:, :-1], contexts[:, :-1]) + items[:, -1] + contexts[:, -1] - counts.log()
    errors *= (counts / _X_MAX).clamp(max=1) ** _ALPHA
    items[:, -1] = contexts[:, -1] = 1
    touched, places = indices.unique(return_inverse=True)
    gradients = table.new_zeros(len(touched), table.shape[1])
    for place, partners in zip(places.chunk(2), (contexts, items), strict=True):
        gradients.index_add_(0, place, partners.mul_(errors[:, None]))
    sums = squares.index_select(0, touched).addcmul_(gradients, gradients)
    squares.index_copy_(0, touched, sums)
    table.index_add_(0, touched, gradients.mul_(sums.rsqrt_()).mul_(-_LEARNING_RATE))


def _count_pairs(sequences: Iterable[numpy.ndarray], n_items: int, window: int | None) -> sparse.csr_array:
    """The symmetric co-occurrence matrix."""
    shape = (n_items, n_items)
    total = sparse.csr_array(shape, dtype=numpy.float32)
    for chunk in _chunks(sequences, n_items):
        items = numpy.concatenate(chunk)
        owners = numpy.repeat(numpy.arange(len(chunk), dtype=numpy.int32), [len(sequence) for sequence in chunk])
        if window is None:
            bags = sparse.csr_array((numpy.ones(len(items)), (owners, items)), (len(chunk), n_items))
            counts = (bags.T @ bags - sparse.diags_array(bags.sum(0))) / 2
        else:
            counts = sparse.csr_array(shape)
            for distance in range(1, window + 1):
                together = owners[:-distance] == owners[distance:]
                earlier, later = items[:-distance][together], items[distance:][together]
                counts += sparse.csr_array((numpy.full(len(earlier), 1 / distance), (earlier, later)), shape)
        total += counts.astype(numpy.float32)
    return total + total.T


def _chunks(sequences: Iterable[numpy.ndarray], n_items: int) -> Iterator[list[numpy.ndarray]]:
    chunk: list[numpy.ndarray] = []
    size = 0
    for number, sequence in enumerate(sequences, 1):
        if not len(sequence):
            continue
        if sequence.ndim != 1 or sequence.dtype.kind not in "iu" or sequence.min() < 0 or sequence.max() >= n_items:
            raise ValueError(f"Sequence {number} is not a row of integers from 0 to {n_items - 1}.")
        chunk.append(sequence.astype(numpy.int32))
        size += len(sequence)
        if size >= _CHUNK_ITEMS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
